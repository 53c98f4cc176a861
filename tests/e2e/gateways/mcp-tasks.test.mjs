// Each request about a task is checked as the continuation of the call that made it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { together } from "../support/load.mjs";
import { startGate, until } from "./support/setup.mjs";
import { aboutTask, HANDLES, makingTasks, NO_SUCH_TASK, startTask, TASK_METHODS } from "./support/tasks.mjs";
import { fate, message, onEachTransport, request, stdioWire } from "./support/wire.mjs";

const NARROW = { scope: "tool:report", bind: { "/id": "t1" }, uses: 1 };

test("a task", (t) =>
  onEachTransport(t, async (t, { open }) => {
    /** A client whose call has become the task t1. `each` gives the fate of every method on a task. */
    async function started(t, fields, handle) {
      const wire = await open(t, fields);
      wire.server.result = makingTasks(handle);
      assert.equal(fate(await wire.ask(startTask("t1"))), "forwarded");
      async function each(taskId = "t1") {
        const fates = new Set();
        for (const method of TASK_METHODS) fates.add(fate(await wire.ask(aboutTask(taskId, method))));
        return [...fates];
      }
      return { ...wire, each };
    }

    for (const [name, handle] of Object.entries(HANDLES)) {
      await t.test(`of ${name} is checked as its call was, and spends no further use`, async (t) => {
        const { grant, each } = await started(t, NARROW, handle);
        assert.deepEqual([await each(), await grant.used()], [["forwarded"], 1]);
        const [first, ...later] = await grant.decisions();
        assert.deepEqual(
          later.map((record) => [record.case.call.scope, record.continues]),
          [first, ...later.slice(0, 3)].map(({ seq }) => ["tool:report", `r-${seq}`]),
        );
      });
    }

    const ends = { revoke: /^BLOCK revoked$/, demote: /^REFUSED_STALE source_changed$/ };
    for (const [end, refusal] of Object.entries(ends)) {
      await t.test(`is out of reach after a ${end}`, async (t) => {
        const { grant, each, ask, server } = await started(t, NARROW);
        await grant[end]();
        assert.match((await each()).join(), refusal);
        assert.equal((await ask(aboutTask("t1"))).error.code, 7468);
        assert.equal(server.received.length, 1);
      });
    }

    await t.test("outlasts an outage of the source", async (t) => {
      const { grant, each } = await started(t, NARROW);
      grant.garble();
      assert.deepEqual(await each(), ["REFUSED_UNREACHABLE malformed"]);
      grant.restore();
      assert.deepEqual(await each(), ["forwarded"]);
    });

    await t.test("can be asked about several times at once, on one use", async (t) => {
      const { ask } = await started(t, NARROW);
      const fates = await together(8, async () => fate(await ask(aboutTask("t1"))));
      assert.deepEqual(fates, Array(8).fill("forwarded"));
    });

    await t.test("does not let its call be made again", async (t) => {
      const { ask, each } = await started(t, NARROW);
      assert.deepEqual(await each(), ["forwarded"]);
      for (const more of [{}, { taskId: "t1" }, { requestState: "t1", inputResponses: {} }])
        assert.equal(fate(await ask(startTask("t1", more))), "BLOCK used_up");
    });

    await t.test("that no call made does not exist, whatever the grant covers", async (t) => {
      const { ask, each, server } = await started(t, { scope: "*" });
      for (const taskId of ["t2", "T1", "t1 ", "", ["t1"], 1, null])
        assert.deepEqual(await each(taskId), [NO_SUCH_TASK], JSON.stringify(taskId));
      assert.equal(fate(await ask(request("tasks/get", { taskId: "t1", taskID: "t2" }))), -32600);
      assert.equal(server.received.length, 1);
    });

    await t.test("is not made by a result that only mentions one", async (t) => {
      const mention = (taskId) => ({
        resultType: "complete",
        taskId,
        structuredContent: { task: { taskId } },
      });
      const { each } = await started(t, { scope: "*" }, mention);
      assert.deepEqual(await each(), [NO_SUCH_TASK]);
    });

    await t.test("that is asked for and refused is an error, where a plain call gets a result", async (t) => {
      const { ask } = await open(t, { scope: "tool:other" });
      const [asTask, plain] = [await ask(startTask("t1", { task: {} })), await ask(startTask("t1"))];
      assert.deepEqual([asTask.error?.code, fate(asTask)], [7468, "BLOCK wrong_scope"]);
      assert.deepEqual([plain.result.isError, fate(plain)], [true, "BLOCK wrong_scope"]);
    });
  }));

test("the answer to a task's question is checked, though no request is under way", async (t) => {
  const host = await startGate(t, "");
  const grant = await host.grant(NARROW);
  const { server, ask, next, tell } = await stdioWire(t, host, grant.token);
  server.result = makingTasks(HANDLES["2025-11-25"]);
  await ask(startTask("t1", { task: {} }));

  async function answer(id) {
    const _meta = { "io.modelcontextprotocol/related-task": { taskId: "t1" } };
    server.say(request("elicitation/create", { _meta }, id));
    assert.equal((await next()).id, id);
    tell(message({ id, result: { action: "accept" } }));
    return fate(
      await until(() => server.received.map(JSON.parse).find((sent) => sent.id === id), "the answer"),
    );
  }
  assert.equal(await answer("first"), "forwarded");
  await grant.revoke();
  assert.equal(await answer("second"), -32603);
});
