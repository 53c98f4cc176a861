// Tasks between the official clients and servers, through the proxy.
import assert from "node:assert/strict";
import { test } from "node:test";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onEveryPairing, outcome, refusedAs } from "./support/clients.mjs";
import * as server from "./support/task-server.mjs";

const NARROW = { scope: "tool:report", bind: { "/year": 2030 }, uses: 1 };
const REPORT = { name: "report", arguments: { year: 2030 } };

/** For each revision, a client whose `run(whenAsked)` makes a task, answers its question and gives its result. */
const CLIENTS = {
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

async function suite(t, { revision, open }) {
  const join = (t) => CLIENTS[revision]((options) => open(t, NARROW, options));

  await t.test("runs to its end on a bound, single-use grant, and only once", async (t) => {
    const { run, acts } = await join(t);
    assert.equal(outcome(await run()), "the report for 2030");
    if (revision === "2025-11-25") await assert.rejects(run, refusedAs("BLOCK used_up"));
    else assert.equal(outcome(await run()), "BLOCK used_up");
    assert.deepEqual(acts(), ["reported 2030"]);
  });

  const ends = { revoke: "BLOCK revoked", demote: "REFUSED_STALE source_changed" };
  for (const [end, refusal] of Object.entries(ends)) {
    await t.test(`does not go on after a ${end} while it waited for a person`, async (t) => {
      const { grant, client, run, acts } = await join(t);
      let asked = 0;
      await assert.rejects(
        run(() => ++asked && grant[end]()),
        refusedAs(refusal),
      );
      await client.listTools();
      assert.deepEqual([asked, acts()], [1, []]);
    });
  }
}

test("a task", (t) => onEveryPairing(t, suite, { server }));
