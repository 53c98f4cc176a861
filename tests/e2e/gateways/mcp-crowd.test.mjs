// Clients with no grant cannot crowd out those that have one.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Agent } from "node:http";
import { test } from "node:test";
import { defer } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { caller, frontTable, granted, sessionServer } from "./support/front.mjs";
import { listen, startGate, until } from "./support/setup.mjs";
import { fate, request } from "./support/wire.mjs";

/** A few more requests in all than any of the proxy's tables has room for. */
const [CONNECTIONS, EACH] = [16, 630];
const pingInSomeSession = (client) => client.but({ session: randomUUID() }).status("POST", request("ping"));
const CROWDS = {
  "pings with made-up session ids": pingInSomeSession,
  "pings with made-up session ids and tokens": (client) =>
    pingInSomeSession(client.but({ token: `rg_${randomUUID()}` })),
  "sessions, each with a request that is never answered": async (client) =>
    (await client.initialize()).status("POST", request("ping")),
};

for (const [name, intrude] of Object.entries(CROWDS)) {
  test(`10,000 ${name}`, async (t) => {
    const server = await sessionServer(t);
    server.result = ({ method }) => (method === "ping" ? undefined : {});
    const host = await startGate(t, frontTable(server.address));
    const honest = await granted(host, "agent:a");
    const earlier = await honest.initialize();

    const pool = new Agent({ keepAlive: true });
    defer(t, () => pool.destroy());
    await together(CONNECTIONS, async () => {
      for (let sent = 0; sent < EACH; sent++) await intrude(caller(host, { pool }));
    });

    for (const client of [earlier, await honest.initialize(), honest])
      assert.equal(fate(await client.ask(request("tools/call", { name: "t" }))), "forwarded");
    assert.equal(await earlier.but({ token: undefined }).status("GET"), 403);
  });
}

test("clients with no grant hold at most 32 streams of each server", async (t) => {
  const upstream = await listen(t, (_request, response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n"),
  );
  const host = await startGate(t, frontTable(upstream) + frontTable(upstream, "other"));
  const [keyless, streams] = [caller(host, {}), []];
  async function open({ name = "shared", headers }) {
    const { status, body, headers: given } = await fetch(`${host.url}/mcp/${name}`, { headers });
    assert.equal(given.has("retry-after"), status === 503);
    streams.push(body);
    return status;
  }
  defer(t, () => Promise.allSettled(streams.map((stream) => stream.cancel())));

  assert.deepEqual(await together(32, () => open(keyless)), Array(32).fill(200));
  for (const token of [undefined, "rg_unknown"]) assert.equal(await open(keyless.but({ token })), 503);
  for (const client of [await granted(host, "agent:a"), keyless.but({ name: "other" })])
    assert.equal(await open(client), 200);

  await streams[0].cancel();
  await until(async () => (await open(keyless)) === 200, "the closed stream's place");
  assert.equal(await open(keyless), 503);
});
