// `store_agent_role`, with a role that can read the store, and with a store that does not answer.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW, expect } from "../support/expect.mjs";
import { assertUnavailable, eventually, health, issue, pathOf } from "../support/grants.mjs";
import { defer, verdict } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, postgresStore } from "../support/stores.mjs";

const TABLES = [
  "meta",
  "grants",
  "tokens",
  "counters",
  "evidence",
  "checkpoints",
  "anchors",
  "sessions",
  "shared_values",
  "search_blocks",
  "search_buckets",
  "anchor_states",
  "key_changes",
  "subjects",
  "notices",
];
const VIEW = "CREATE VIEW public.$role AS SELECT body FROM shared_values";

/** How `$role` gets to read the store, and what the host must say. */
const READS = {
  ...Object.fromEntries(
    TABLES.map((name) => [
      `SELECT on ${name}`,
      [`GRANT SELECT ON ${name} TO $role`, new RegExp(`regrant.${name}`)],
    ]),
  ),
  "SELECT on a column": ["GRANT SELECT (body) ON grants TO $role", /regrant.grants/],
  "SELECT for PUBLIC": ["GRANT SELECT ON evidence TO PUBLIC", /PUBLIC/],
  "a role that it does not inherit": [
    "CREATE ROLE readers; GRANT SELECT ON evidence TO readers; ALTER ROLE $role NOINHERIT; GRANT readers TO $role",
    /readers/,
  ],
  "a view": [`${VIEW}; GRANT SELECT ON public.$role TO $role`, /public\.agent_/],
  "a view of a view": [
    `${VIEW}; CREATE VIEW public.outer_view AS TABLE public.$role; GRANT SELECT ON public.outer_view TO $role`,
    /outer_view/,
  ],
  "a materialized view": [
    "CREATE MATERIALIZED VIEW public.copied AS TABLE grants; GRANT SELECT ON public.copied TO $role",
    /copied/,
  ],
  pg_read_all_data: ["GRANT pg_read_all_data TO $role", /pg_read_all_data/],
  REPLICATION: ["ALTER ROLE $role REPLICATION", /REPLICATION/],
};

/** Passes connections on to `port`. While `silent`, it keeps them open and drops what they send. */
async function startRelay(t, port) {
  const [relay, sockets] = [{ silent: false }, new Set()];
  const server = createServer((client) => {
    const pair = [client, connect(port, "127.0.0.1")];
    for (const [from, to] of [pair, pair.toReversed()]) {
      sockets.add(from);
      from.on("data", (bytes) => relay.silent || to.write(bytes));
      from.on("error", () => {}).on("close", () => to.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return Object.assign(relay, { port: server.address().port });
}

async function setUp(t) {
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t)]);
  await cluster.sql("CREATE ROLE agent LOGIN");
  const serve = (t, store, role = "agent") =>
    store.host(t, registry.source(), { top: `store_agent_role = "${role}"` });
  return { cluster, serve, store: await postgresStore(cluster) };
}

describe("store_agent_role", { concurrency: true }, () => {
  test("fails a role that can read the store", { concurrency: false }, async (t) => {
    const { store, serve } = await setUp(t);
    const issued = await issue(await serve(t, store));

    await t.test("but not one that reads only other tables", async (t) => {
      await store.sql("CREATE TABLE public.grants (); GRANT SELECT ON public.grants TO agent");
      await expect(await issue(await serve(t, store)), ALLOW);
    });

    for (const [index, [name, [open, message]]] of Object.entries(READS).entries()) {
      await t.test(name, async (t) => {
        const role = `agent_${index}`;
        t.after(() => store.sql("REVOKE ALL ON evidence FROM PUBLIC"));
        await store.sql(
          `CREATE ROLE $role LOGIN; GRANT USAGE ON SCHEMA regrant TO $role; ${open}`.replaceAll(
            "$role",
            role,
          ),
        );
        await assertNoStart(serve(t, store, role), 2, message);
      });
    }

    await t.test("under a running host, for as long as it can", async () => {
      const becomes = (wanted) => eventually(wanted, async () => verdict(await issued.check()) === wanted);
      await becomes(ALLOW);
      await store.sql("GRANT SELECT ON evidence TO agent");
      await becomes("REFUSED_UNREACHABLE agent_writable");
      await store.sql("REVOKE ALL ON evidence FROM agent");
      await becomes(ALLOW);
    });
  });

  test("with a store that goes silent, every request gets 503 in time", { timeout: 180_000 }, async (t) => {
    const { cluster, store, serve } = await setUp(t);
    const relay = await startRelay(t, cluster.port);
    const host = await serve(t, store.through(relay.port));
    const [remembered, unseen] = [await issue(host), await issue(host)];
    await expect(remembered, ALLOW);
    relay.silent = true;
    // The last finding about the role is good for five seconds.
    await sleep(5100);

    const status = async (...request) => (await host.request(...request)).status;
    const wanted = { recipient: "agent:a", scope: "read:logs", source: "registry", ttl: "1h" };
    const answers = Promise.all([
      status("DELETE", pathOf(unseen)),
      status("POST", "/v1/grants", wanted),
      health(host),
      together(20, (index) => assertUnavailable(host, [remembered, unseen][index % 2].call)),
    ]);
    // Ten seconds for the finding, twenty for the write, and some for a busy machine.
    const inTime = await Promise.race([answers, sleep(45_000, ["too late"], { ref: false })]);
    assert.deepEqual(inTime.slice(0, 3), [503, 503, 503]);

    relay.silent = false;
    await eventually("the host to recover", async () => verdict(await remembered.check()) === ALLOW);
    await assertVerifies((await exportLog(host)).text);
  });
});
