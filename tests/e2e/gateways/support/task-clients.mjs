// The official clients, running the tool of task-server.mjs as a task.
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const REPORT = { name: "report", arguments: { year: 2030 } };

/** For each revision, a client whose `run(whenAsked)` makes a task, answers its question and gives its result. */
export const CLIENTS = {
  async "2025-11-25"(open) {
    const opened = await open({ Kind: LegacyClient });
    const { client } = opened;
    async function run(whenAsked) {
      client.setRequestHandler(ElicitRequestSchema, () => answer(whenAsked));
      const steps = client.experimental.tasks.callToolStream(REPORT, CallToolResultSchema, { task: {} });
      for await (const { result, error } of steps) {
        if (error) throw error;
        if (result) return result;
      }
    }
    return { ...opened, run };
  },
  async "2026-07-28"(open) {
    const tasks = new TasksClientExtension();
    async function run(whenAsked) {
      const { task, result } = await tasks.callTool(REPORT);
      if (result) return result;
      const onUpdate = async ({ status }) =>
        status === "input_required" && tasks.update(task.taskId, { sure: await answer(whenAsked) });
      return (await tasks.waitFor(task.taskId, { onUpdate })).result;
    }
    return { ...(await open({ extensions: [tasks] })), run };
  },
};

async function answer(whenAsked) {
  await whenAsked?.();
  return { action: "accept", content: {} };
}
