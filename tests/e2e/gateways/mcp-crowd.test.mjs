// Clients with no grant cannot crowd out those that have one.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Agent } from "node:http";
import { test } from "node:test";
import { defer } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { caller, frontTable, granted, sessionServer } from "./support/front.mjs";
import { startGate } from "./support/setup.mjs";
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
