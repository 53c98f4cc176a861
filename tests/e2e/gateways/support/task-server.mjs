// An MCP server whose tool `report` runs as a task: it asks a question, and acts on the answer. The tasks of
// 2025-11-25 are only in version 1 of the SDK. As a program it serves stdio; its arguments are its log and revision.
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as legacy from "@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js";
import { McpServer as LegacyServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { bothRevisions } from "./sdk-http.mjs";

export const program = fileURLToPath(import.meta.url);

const INFO = { name: "task-server", version: "1.0.0" };
const QUESTION = { mode: "form", message: "Sure?", requestedSchema: { type: "object", properties: {} } };
const store = new InMemoryTaskStore();

function report(log, year) {
  appendFileSync(log, `reported ${year}\n`);
  return { content: [{ type: "text", text: `the report for ${year}` }] };
}

function build(log) {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 20 });
  const server = new McpServer(INFO, { extensions: [tasks] });
  server.registerTool(
    "report",
    { inputSchema: z.object({ year: z.number() }) },
    async ({ year }, context) => {
      const created = await tasks.create(context);
      const task = store.handle(created.taskId);
      task.requireInput({ sure: { method: "elicitation/create", params: QUESTION } }).then(
        () => task.complete(report(log, year)),
        (error) => task.fail(error),
      );
      return created;
    },
  );
  return server;
}

function buildLegacy(log) {
  const taskStore = new legacy.InMemoryTaskStore();
  const server = new LegacyServer(INFO, {
    capabilities: { tasks: { requests: { tools: { call: {} } } } },
    taskStore,
    taskMessageQueue: new legacy.InMemoryTaskMessageQueue(),
  });
  async function createTask({ year }, context) {
    const task = await context.taskStore.createTask({ ttl: null, pollInterval: 20 });
    const { taskId } = task;
    await taskStore.updateTaskStatus(taskId, "input_required");
    server.server.elicitInput(QUESTION, { relatedTask: { taskId } }).then(
      () => taskStore.storeTaskResult(taskId, "completed", report(log, year)),
      () => taskStore.storeTaskResult(taskId, "failed", { content: [], isError: true }),
    );
    return { task };
  }
  server.experimental.tasks.registerToolTask("report", { inputSchema: { year: z.number() } }, { createTask });
  return server;
}

export const httpHandler = (t, log) =>
  bothRevisions(
    t,
    () => build(log),
    () => buildLegacy(log),
  );

if (process.argv[1] === program) {
  const [log, revision] = process.argv.slice(2);
  if (revision === "2025-11-25") await buildLegacy(log).connect(new StdioServerTransport());
  else serveStdio(() => build(log));
}
