// Of the clients that share a server, only the one whose call made a task can reach it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { frontTable, granted, sessionServer } from "./support/front.mjs";
import { startGate } from "./support/setup.mjs";
import { aboutTask, makingTasks, NO_SUCH_TASK, startTask, TASK_METHODS } from "./support/tasks.mjs";
import { fate, request } from "./support/wire.mjs";

test("a task on a shared server", async (t) => {
  const server = await sessionServer(t);
  const host = await startGate(t, frontTable(server.address) + frontTable(server.address, "other"));
  t.beforeEach(() => Object.assign(server, { result: makingTasks(), streams: false }));
  const polled = async (client, taskId) => fate(await client.ask(aboutTask(taskId)));
  async function owner(agent, taskId, scope = "*") {
    const client = await granted(host, agent, { scope });
    assert.equal(fate(await client.ask(startTask(taskId))), "forwarded");
    return client;
  }
  async function assertHidden(client, taskId) {
    const before = server.hits;
    const listen = request("subscriptions/listen", { notifications: { taskIds: [taskId] } });
    for (const sent of TASK_METHODS.map((method) => aboutTask(taskId, method)))
      assert.equal(fate(await client.ask(sent)), NO_SUCH_TASK, sent);
    assert.notEqual(fate(await client.ask(listen)), "forwarded");
    assert.equal(server.hits, before);
  }

  await t.test("is not another recipient's to go on with, before or after its grant is revoked", async () => {
    const [a, b] = [await owner("agent:a", "a1"), await owner("agent:b", "b1")];
    await assertHidden(b, "a1");
    assert.deepEqual([await polled(a, "a1"), await polled(b, "b1")], ["forwarded", "forwarded"]);
    await a.grant.revoke();
    await assertHidden(b, "a1");
    assert.equal(await polled(a, "a1"), "BLOCK revoked");
  });

  await t.test("needs both the token and the recipient of its call, on the same server", async () => {
    const a = await owner("agent:a", "a2");
    const { token: newer } = await granted(host, "agent:a", { scope: "*" });
    for (const change of [{ token: newer }, { token: undefined }, { agent: "agent:b" }, { name: "other" }])
      await assertHidden(a.but(change), "a2");
  });

  await t.test("cannot be named in the _meta of another client's request", async () => {
    const [a, b] = [await owner("agent:a", "a6"), await granted(host, "agent:b")];
    const _meta = { "io.modelcontextprotocol/related-task": { taskId: "a6" } };
    for (const sent of [request("ping", { _meta }), startTask("b6", { _meta })]) {
      for (const other of [b, a.but({ token: undefined })])
        assert.equal(fate(await other.ask(sent)), NO_SUCH_TASK);
      assert.equal(fate(await a.ask(sent)), "forwarded");
    }
  });

  await t.test("looks to others like one that does not exist", async () => {
    await owner("agent:a", "a3");
    const b = await granted(host, "agent:b", { scope: "*" });
    const [theirs, absent] = [await b.ask(aboutTask("a3")), await b.ask(aboutTask("a4"))];
    assert.equal(fate(theirs), NO_SUCH_TASK);
    assert.deepEqual(theirs.error, absent.error);
  });

  await t.test("keeps its own call when another session's task has the same id", async () => {
    const clients = [];
    for (const agent of ["agent:a", "agent:b"]) {
      const client = await (await granted(host, agent)).initialize();
      await client.ask(startTask("1"));
      clients.push(client);
    }
    const [a, b] = clients;
    assert.deepEqual([await polled(a, "1"), await polled(b, "1")], ["forwarded", "forwarded"]);
    await a.grant.revoke();
    assert.deepEqual([await polled(a, "1"), await polled(b, "1")], ["BLOCK revoked", "forwarded"]);
  });

  for (const streams of [false, true]) {
    await t.test(`is listed only for its owner, in ${streams ? "an event stream" : "JSON"}`, async () => {
      server.streams = streams;
      const ids = ["a", "b", "c"].map((name) => `${name}-${streams}`);
      const clients = [
        await owner("agent:a", ids[0]),
        await owner("agent:b", ids[1]),
        await owner("agent:a", ids[2], "tool:report"),
      ];
      const tasks = [...ids, "made-elsewhere"].map((taskId) => ({ taskId, status: "working" }));
      server.result = () => ({ tasks, nextCursor: "2" });
      const [a, b, unscoped] = await Promise.all(
        clients.map((client) => client.ask(request("tasks/list", {}))),
      );
      assert.deepEqual(a.result, { tasks: [tasks[0]], nextCursor: "2" });
      assert.deepEqual(b.result, { tasks: [tasks[1]], nextCursor: "2" });
      assert.equal(fate(unscoped), "BLOCK wrong_scope");
    });
  }

  await t.test("is unknown after a restart", async (t) => {
    const a = await owner("agent:a", "a5");
    await assertHidden(a.but({}, await host.restart(t)), "a5");
  });
});
