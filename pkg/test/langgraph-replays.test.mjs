// A call under a standing grant runs once, whichever processes resume its checkpoint.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { tool } from "@langchain/core/tools";
import { Command, entrypoint, interrupt, MemorySaver, task } from "@langchain/langgraph";
import { guardTools } from "regrant/langchain";
import { z } from "zod";
import { THREAD } from "./drivers/graph.mjs";
import { FORMS, graphOf } from "./drivers/graph-replays.mjs";
import { localGate } from "./support/local.mjs";
import { sharingProcesses } from "./support/processes.mjs";

const threadOf = (...names) => ({ configurable: { thread_id: names.join() } });

test("processes that share only a checkpointer", async (t) => {
  const processes = sharingProcesses(t, 2, new MemorySaver());
  for (const library of ["@langchain/langgraph", "langgraph-v1.0"]) {
    for (const form of Object.keys(FORMS)) {
      const start = (name) =>
        processes[0]({ library, form, step: "start", config: threadOf(library, form, name) });
      const resume = async (ask, config) => (await ask({ library, form, step: "resume", config })).runs;

      await t.test(`${library}, ${form}: a replay does not run`, async () => {
        const { result } = await start("replay");
        assert.deepEqual([await resume(processes[0], result), await resume(processes[1], result)], [1, 0]);
      });

      await t.test(`${library}, ${form}: one of two that race runs`, async () => {
        const { result } = await start("race");
        assert.deepEqual((await Promise.all(processes.map((ask) => resume(ask, result)))).sort(), [0, 1]);
      });
    }
  }
});

/** A graph that waits before its tools. */
async function paused(checkpointer = new MemorySaver()) {
  const gate = await localGate();
  const execute = mock.fn(() => "refunded");
  const graph = await graphOf("interruptBefore", { checkpointer, execute, options: gate.standing });
  const config = await graph.start();
  return { ...gate, execute, resume: async () => (await graph.resume(config)).messages.at(-1).content };
}

const isClaims = ({ configurable }) => configurable.checkpoint_ns?.startsWith("regrant:");

test("of two that both claim before either reads, one runs", async () => {
  class Slow extends MemorySaver {
    async putWrites(config, ...rest) {
      if (isClaims(config)) await setTimeout(30);
      await super.putWrites(config, ...rest);
      if (isClaims(config)) await setTimeout(30);
    }
  }
  const { resume, execute, reasons } = await paused(new Slow());
  await Promise.all([resume(), resume(), resume()]);
  assert.deepEqual([execute.mock.callCount(), reasons().length], [1, 1]);
});

test("a call that was refused, or that failed, can be resumed, once", async () => {
  const { resume, execute, user } = await paused();
  user.role = undefined;
  assert.match(await resume(), /REFUSED_UNREACHABLE/);
  user.role = "admin";
  execute.mock.mockImplementationOnce(() => Promise.reject(new Error("card declined")));
  assert.match(await resume(), /card declined/);
  assert.equal(await resume(), "refunded");
  assert.match(await resume(), /already run once/);
});

test("nothing runs while the checkpointer cannot be read, and the call can be resumed later", async () => {
  let reads = 0;
  class Failing extends MemorySaver {
    async getTuple(config) {
      if (isClaims(config) && ++reads <= 3 && reads !== 2) throw new Error("connection lost");
      return super.getTuple(config);
    }
  }
  const { resume, execute } = await paused(new Failing());
  for (const _ of ["before the claim", "after it"]) assert.match(await resume(), /connection lost/);
  assert.equal(execute.mock.callCount(), 0);
  assert.equal(await resume(), "refunded");
});

test("a checkpointer that drops writes runs nothing, and the error names the safe way", async () => {
  class Forgetful extends MemorySaver {
    async putWrites() {}
  }
  const { resume, execute } = await paused(new Forgetful());
  assert.match(await resume(), /approval: \{ source \} in place of token/);
  assert.equal(execute.mock.callCount(), 0);
});

test("a rerun node does not repeat its own call, a task or a later run is no replay, and history shows no claim", async () => {
  const execute = mock.fn(() => "paid");
  const schema = z.object({ amount: z.number() });
  const [pay] = guardTools([tool(execute, { name: "pay", schema })], (await localGate()).standing);
  const checkpointer = new MemorySaver();
  const inTask = task("pay", () => pay.invoke({ amount: 1 }));
  let reached = 0;
  const flow = entrypoint({ name: "flow", checkpointer }, async () => {
    await inTask();
    reached++;
    await pay.invoke({ amount: 2 });
    interrupt("Done?");
  });
  await flow.invoke({}, THREAD);
  await flow.invoke({}, THREAD);
  await assert.rejects(flow.invoke(new Command({ resume: true }), THREAD), /already run once/);
  assert.deepEqual(
    execute.mock.calls.map((call) => call.arguments[0].amount),
    [1, 2, 1, 2],
  );
  assert.equal(reached, 3);
  for await (const { config } of flow.getStateHistory(THREAD)) assert.ok(!isClaims(config));
});
