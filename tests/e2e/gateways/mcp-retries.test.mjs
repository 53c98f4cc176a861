// A client's word that a call was paused, or that it was asked something, is never enough.
import assert from "node:assert/strict";
import { test } from "node:test";
import { holdReads } from "../support/load.mjs";
import { startGate, until } from "./support/setup.mjs";
import { fate, message, onEachTransport, request, stdioWire } from "./support/wire.mjs";

const deploy = (more, id) =>
  request("tools/call", { name: "deploy", arguments: { to: "test" }, ...more }, id);
const retry = (more) => deploy({ requestState: "s1", inputResponses: {}, ...more });
const cancel = (requestId) => message({ method: "notifications/cancelled", params: { requestId } });
const ONCE = { scope: "tool:* prompt:*", uses: 1 };

test("retries", (t) =>
  onEachTransport(t, async (t, { host, open }) => {
    async function paused(t) {
      const wire = await open(t, ONCE);
      wire.server.result = ({ params }) =>
        params.inputResponses ? {} : { resultType: "input_required", requestState: "s1" };
      assert.equal((await wire.ask(deploy())).result.resultType, "input_required");
      return wire;
    }

    await t.test("a call that the server finished cannot be retried on its use", async (t) => {
      const { ask, server } = await open(t, ONCE);
      server.result = () => ({ resultType: "complete", requestState: "s1" });
      assert.equal(fate(await ask(deploy())), "forwarded");
      assert.equal(fate(await ask(retry())), "BLOCK used_up");
      assert.equal(fate(await ask(deploy({ inputResponses: {} }))), "BLOCK used_up");
    });

    await t.test("a retry with no pause before it spends a use", async (t) => {
      const { ask, grant } = await open(t, ONCE);
      assert.equal(fate(await ask(retry())), "forwarded");
      assert.equal(await grant.used(), 1);
    });

    await t.test("only the same call with the server's state continues, and only once", async (t) => {
      const { ask, server } = await paused(t);
      const others = [
        deploy(),
        retry({ requestState: "s2" }),
        retry({ requestState: undefined }),
        retry({ arguments: { to: "production" } }),
        retry({ name: "destroy" }),
        retry().replace("tools/call", "prompts/get"),
      ];
      for (const other of others) assert.equal(fate(await ask(other)), "BLOCK used_up", other);

      const fates = await Promise.all([retry(), retry(), retry()].map(async (sent) => fate(await ask(sent))));
      assert.deepEqual(fates.sort(), ["BLOCK used_up", "BLOCK used_up", "forwarded"]);
      assert.equal(fate(await ask(retry())), "BLOCK used_up");
      assert.equal(server.received.length, 2);
    });

    await t.test("a pause outlasts an outage of the source", async (t) => {
      const { ask, grant } = await paused(t);
      grant.garble();
      assert.equal(fate(await ask(retry())), "REFUSED_UNREACHABLE malformed");
      grant.restore();
      assert.equal(fate(await ask(retry())), "forwarded");
    });

    await t.test("an answer to a question that was never asked is dropped", async (t) => {
      const { ask, tell, server } = await open(t, ONCE);
      await tell(message({ id: 0, result: { action: "accept" } }));
      await ask(request("ping"));
      assert.equal(server.received.length, 1);
    });

    await t.test("a call that is cancelled during its check never runs", async (t) => {
      const { ask, tell, server, grant } = await open(t, { scope: "tool:*" });
      const read = holdReads(host.registry);
      const sent = tell(deploy({}, "slow"));
      await read.arrived;
      assert.equal(fate(await ask(request("ping", {}, "slow"))), -32600);
      await tell(cancel("slow"));
      await ask(request("ping"));
      read.release();
      await sent;
      await until(async () => (await grant.decisions()).length, "the check");

      await ask(deploy({}, "later"));
      const calls = server.received
        .map((line) => JSON.parse(line))
        .filter(({ method }) => method === "tools/call");
      assert.deepEqual(
        calls.map(({ id }) => id),
        ["later"],
      );
    });
  }));

test("an answer under 2025-11-25 is checked, whatever the client did before the question", async (t) => {
  const host = await startGate(t, "");
  const startCall = async ({ tell, server }, id) => {
    const sent = deploy({}, id);
    tell(sent);
    await until(() => server.received.includes(sent), "the call");
  };
  const preludes = {
    "it waited": (wire) => startCall(wire, 5),
    async "it cancelled the call"(wire) {
      await startCall(wire, 5);
      wire.tell(cancel(5));
    },
    async "it cancelled the call, and a hundred after it"(wire) {
      await startCall(wire, 5);
      wire.tell(cancel(5));
      for (let id = 100; id < 200; id++) {
        await startCall(wire, id);
        wire.tell(cancel(id));
      }
      await wire.ask(request("ping"));
      for (let id = 100; id < 200; id++) {
        wire.server.say(message({ id, result: {} }));
        await wire.next();
      }
    },
  };
  for (const [name, prelude] of Object.entries(preludes)) {
    await t.test(name, async (t) => {
      const grant = await host.grant({ scope: "tool:deploy" });
      const wire = await stdioWire(t, host, grant.token);
      wire.server.result = ({ method }) => (method === "ping" ? {} : undefined);
      await prelude(wire);
      await wire.ask(request("ping"));
      wire.server.say(request("elicitation/create", {}, "q"));
      assert.equal((await wire.next()).id, "q");

      grant.demote();
      wire.tell(message({ id: "q", result: { action: "accept" } }));
      const isAnswer = (line) => JSON.parse(line).id === "q";
      assert.equal(
        fate(JSON.parse(await until(() => wire.server.received.find(isAnswer), "the answer"))),
        -32603,
      );
    });
  }

  await t.test("the id of a cancelled request stays in use until the server answers it", async (t) => {
    const wire = await stdioWire(t, host, (await host.grant({ scope: "tool:deploy" })).token);
    wire.server.result = ({ method }) => (method === "tools/list" ? undefined : {});
    wire.tell(request("tools/list", {}, 5));
    await until(() => wire.server.received.length, "the request");
    wire.tell(cancel(5));
    assert.equal(fate(await wire.ask(deploy({}, 5))), -32600);
  });
});
