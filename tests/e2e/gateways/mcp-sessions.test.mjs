// An MCP session over HTTP belongs to the recipient that opened it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { tempDir } from "../support/host.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { connect, outcome } from "./support/clients.mjs";
import { caller, frontTable, granted, sessionServer } from "./support/front.mjs";
import { httpHandler } from "./support/sdk-server.mjs";
import { listen, startGate, until } from "./support/setup.mjs";
import { fate, message, request } from "./support/wire.mjs";

const call = () => request("tools/call", { name: "t" });
/** Every kind of request that needs no check, as `[method, body]`. */
const UNCHECKED = [
  ["POST", request("ping")],
  ["POST", request("tools/list")],
  ["POST", request("initialize", {})],
  ["POST", message({ method: "notifications/cancelled", params: { requestId: 1 } })],
  ["POST", message({ id: 0, result: { action: "accept" } })],
  ["GET"],
  ["DELETE"],
];

/** Asserts that each request gets `status`, and that the server hears of none. */
async function assertKeptOut(server, client, requests, status = 403) {
  const before = server.hits;
  for (const sent of requests) assert.equal(await client.status(...sent), status, sent.join(" "));
  assert.equal(server.hits, before);
}
const everything = () => [["POST", call()], ...UNCHECKED];
const assertServed = async (client) => assert.equal(fate(await client.ask(call())), "forwarded");

test("a session between the official client and server", async (t) => {
  const [log, path] = ["log", "plan.txt"].map((name) => join(tempDir(t), name));
  writeFileSync(path, "the plan");
  const host = await startGate(t, frontTable(await listen(t, httpHandler(t, log))));
  const url = new URL(`${host.url}/mcp/shared`);
  const [a, b] = [await granted(host, "agent:a"), await granted(host, "agent:b")];
  const transport = ({ headers }, sessionId) =>
    new StreamableHTTPClientTransport(url, { requestInit: { headers }, sessionId });
  const read = { name: "read_text_file", arguments: { path } };

  async function open(t) {
    const [own, events] = [transport(a), []];
    const client = await connect(t, own, "legacy");
    const result = await client.callTool(read, { onresumptiontoken: (id) => events.push(id) });
    assert.equal(outcome(result), "the plan");
    writeFileSync(log, "");
    return { client, own, session: own.sessionId, lastEvent: events[0] };
  }

  await t.test("another recipient cannot call in it, even with a good grant", async (t) => {
    const { session } = await open(t);
    const intruder = await connect(t, transport(b, session), "legacy");
    await assert.rejects(intruder.callTool(read), { status: 403 });
    assert.equal(readFileSync(log, "utf8"), "");
  });

  await t.test("only its owner can resume a stream, and read the result in it", async (t) => {
    const { session, lastEvent } = await open(t);
    async function resume(client) {
      const response = await fetch(url, { headers: client.but({ session, lastEvent }).headers });
      let seen = "";
      for await (const chunk of response.body) {
        seen += Buffer.from(chunk);
        if (seen.includes("the plan")) return "the plan";
      }
      return response.status;
    }
    for (const other of [b.but({ token: undefined }), a.but({ token: undefined }), b])
      assert.equal(await resume(other), 403);
    assert.equal(await resume(a), "the plan");
  });

  await t.test("only its owner can end it", async (t) => {
    const { client, own, session } = await open(t);
    await assert.rejects(transport(b.but({ token: undefined }), session).terminateSession(), { status: 403 });
    assert.equal(outcome(await client.callTool(read)), "the plan");
    await own.terminateSession();
    assert.equal(await a.but({ session }).status("POST", call()), 404);
  });
});

test("a session", async (t) => {
  const [server, otherServer] = [await sessionServer(t), await sessionServer(t)];
  const host = await startGate(t, frontTable(server.address) + frontTable(otherServer.address, "other"));
  const [a, b] = [await granted(host, "agent:a"), await granted(host, "agent:b")];
  const keyless = caller(host, {});
  const fixId = (t, id, servers = [server]) => {
    for (const each of servers) t.mock.method(each, "nextId", () => id);
  };

  await t.test("keeps the server's id, and is closed to another recipient, whatever it shows", async () => {
    const own = await a.initialize();
    assert.ok(server.sessions.has(own.session));
    for (const token of [b.token, a.token, "rg_unknown", undefined])
      await assertKeptOut(server, own.but({ agent: "agent:b", token }), everything());
    await assertServed(own);
  });

  await t.test("is closed to its recipient's name without its grant, but a call is told why", async () => {
    const own = await a.initialize();
    const tokens = [
      [undefined, "BLOCK no_grant"],
      ["rg_unknown", "BLOCK no_grant"],
      [b.token, "BLOCK wrong_recipient"],
    ];
    for (const [token, refusal] of tokens) {
      await assertKeptOut(server, own.but({ token }), UNCHECKED);
      const before = server.hits;
      assert.deepEqual([fate(await own.but({ token }).ask(call())), server.hits], [refusal, before]);
    }
  });

  await t.test("goes on under a new grant, and can be ended with an expired one", async () => {
    const own = await a.initialize();
    await assertServed(own.but({ token: (await granted(host, "agent:a")).token }));

    const late = own.but({ token: (await granted(host, "agent:a", { ttl: "1s" })).token });
    await until(async () => fate(await late.ask(call())).endsWith("expired"), "the grant to expire");
    assert.equal(await late.but({ agent: "agent:b" }).status("DELETE"), 403);
    assert.deepEqual([await late.status("GET"), await late.status("DELETE")], [200, 200]);
    assert.equal(server.sessions.has(own.session), false);
  });

  await t.test("opens no stream to a grant that is pending or revoked", async () => {
    const own = await a.initialize();
    const [pending, revoked] = [
      await granted(host, "agent:a", { pending: true }),
      await granted(host, "agent:a"),
    ];
    await revoked.grant.revoke();
    for (const { token } of [pending, revoked]) await assertKeptOut(server, own.but({ token }), [["GET"]]);
    assert.equal(await own.status("GET"), 200);
  });

  await t.test("that was opened with no grant is its recipient's, and closes once it shows one", async () => {
    const own = await keyless.initialize();
    assert.equal(fate(await own.ask(request("tools/list"))), "forwarded");
    for (const token of [b.token, undefined])
      await assertKeptOut(server, own.but({ agent: "agent:b", token }), everything());
    assert.equal(await own.status("GET"), 200);

    await assertServed(own.but({ token: a.token }));
    await assertKeptOut(server, own, UNCHECKED);
  });

  await t.test("that the proxy does not know is 404 with no grant, and the sender's with one", async () => {
    server.sessions.add("unseen");
    for (const token of [undefined, "rg_unknown", b.token])
      await assertKeptOut(server, keyless.but({ session: "unseen", token }), UNCHECKED, 404);
    await assertServed(a.but({ session: "unseen" }));
    await assertKeptOut(server, b.but({ session: "unseen" }), everything());
  });

  await t.test("has one owner when two claim it at once", async () => {
    for (const session of ["first", "second", "third", "fourth", "fifth"]) {
      server.sessions.add(session);
      const claims = [a, b].map((client) => client.but({ session }).status("POST", request("ping")));
      assert.deepEqual((await Promise.all(claims)).sort(), [200, 403]);
    }
  });

  await t.test("cannot be claimed before the server gives out its id", async (t) => {
    fixId(t, "next");
    assert.equal(await b.but({ session: "next" }).status("POST", request("ping")), 404);
    const own = await a.initialize();
    await assertKeptOut(server, b.but({ session: "next" }), everything());
    await assertServed(own);
  });

  await t.test("is not confused with one that has the same id on another server", async (t) => {
    fixId(t, "1", [server, otherServer]);
    const [mine, theirs] = [await a.initialize(), await b.but({ name: "other" }).initialize()];
    for (const client of [mine, theirs]) await assertServed(client);
    await assertKeptOut(server, theirs.but({ name: "shared" }), everything());
  });

  await t.test("is needed to resume a stream", async () => {
    for (const client of [a, keyless]) {
      for (const lastEvent of ["7", ["7", "7"]])
        await assertKeptOut(server, client.but({ lastEvent }), [["GET"]], 400);
    }
  });

  await t.test("cannot resume a stream of another session", async () => {
    const [mine, theirs, open] = [await a.initialize(), await b.initialize(), await keyless.initialize()];
    server.streams = true;
    await assertServed(mine);
    const lastEvent = String(server.hits);
    for (const other of [theirs, open]) await assertKeptOut(server, other.but({ lastEvent }), [["GET"]]);
    assert.equal(await mine.but({ lastEvent }).status("GET"), 200);
  });
});

eachStore("a session's owner is known to other hosts, and after a restart", async (t, store) => {
  const [server, registry] = [await sessionServer(t), await startRegistry(t)];
  registry.entries["agent:b"] = registry.entries["agent:a"];
  const startOne = () => store.host(t, registry.source('timeout = "30s"') + frontTable(server.address));
  const first = await startOne();
  const issue = async (recipient) =>
    (await first.issue({ source: "registry", recipient, scope: "tool:*" })).token;
  const [token, theirs] = [await issue("agent:a"), await issue("agent:b")];

  const shownAtOnce = await caller(first, { token }).initialize();
  const shownLater = (await caller(first, {}).initialize()).but({ token });
  await assertServed(shownLater);
  const neverShown = await caller(first, {}).initialize();

  // Only PostgreSQL is shared by hosts that run at the same time.
  if (!store.cluster) await first.stop("SIGKILL");
  const second = await startOne();
  for (const own of [shownAtOnce, shownLater]) {
    await assertKeptOut(server, own.but({ agent: "agent:b", token: theirs }, second), everything());
    await assertKeptOut(server, own.but({ token: undefined }, second), UNCHECKED);
    await assertServed(own.but({}, second));
  }
  await assertKeptOut(server, neverShown.but({}, second), UNCHECKED, 404);
});
