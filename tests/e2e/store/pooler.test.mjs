// A PostgreSQL source and a PostgreSQL store behind PgBouncer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { eventually, expectOn, health, issue, REVOKED, revoke } from "../support/grants.mjs";
import { succeed } from "../support/host.mjs";
import { checkOn, tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPgBouncer } from "../support/pgbouncer.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { hostWith, tables } from "../support/settings.mjs";
import { assertNoStart, postgresStore } from "../support/stores.mjs";

const SCHEMA = `CREATE ROLE gate LOGIN; CREATE ROLE agent; GRANT pg_read_all_data TO gate;
  REVOKE CREATE ON SCHEMA public FROM PUBLIC;
  CREATE TABLE agents AS SELECT 'agent:a' AS id, 'decoy' AS role;
  CREATE SCHEMA hr; CREATE TABLE hr.agents AS SELECT 'agent:a' AS id, 'admin' AS role;
  CREATE TABLE bans AS SELECT 'agent:a' AS id WHERE false;
  CREATE TYPE team AS ENUM ('red', 'blue'); CREATE TABLE teams AS SELECT 'red'::team AS name, 3 AS size;
  CREATE TABLE shifts AS SELECT '2026-06-05 21:00Z'::timestamptz AS until;`;
const ROLE = "SELECT role FROM agents WHERE id = {subject}";
const QUERIES = {
  public: { query: ROLE },
  hr: { query: ROLE, schema: "hr" },
  guarded: { query: ROLE, schema: "hr", agent_role: "agent" },
  bans: { query: "SELECT count(*) AS bans FROM bans WHERE id = {subject}" },
  teams: { query: "SELECT name, size FROM teams WHERE name = {subject}" },
  shifts: { query: "TABLE shifts" },
};
const sourcesAt = (port) =>
  Object.fromEntries(
    Object.entries(QUERIES).map(([name, more]) => [
      name,
      { kind: "postgres", url: `postgres://gate@127.0.0.1:${port}/postgres`, ...more },
    ]),
  );

const POOLERS = ["session", "transaction"].flatMap((pool_mode) => [
  { pool_mode, default_pool_size: 90 },
  { pool_mode, default_pool_size: 90, ignore_startup_parameters: "options" },
]);

test("behind PgBouncer", async (t) => {
  // A commit that does not ask to be durable is lost in a crash within these ten seconds.
  const settings = { synchronous_commit: "off", wal_writer_delay: "10s", timezone: "Asia/Tokyo" };
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t, { settings })]);
  await cluster.sql(SCHEMA);

  for (const pooler of POOLERS) {
    const title = `in ${pooler.pool_mode} mode${pooler.ignore_startup_parameters ? " that drops options" : ""}`;

    await t.test(`a source ${title}`, async (t) => {
      const sources = sourcesAt(await startPgBouncer(t, cluster, pooler));
      const host = await hostWith(t, sources);
      const snapshot = async (source, subject) =>
        (await host.issue({ source, subject })).grant.source_snapshot;
      /** Makes a change until the subtest ends. */
      function change(t, sql, undo) {
        t.after(() => cluster.sql(undo));
        return cluster.sql(sql);
      }

      await t.test("reads its own schema", async (t) => {
        const issued = await host.issue({ source: "hr" });
        assert.deepEqual(issued.grant.source_snapshot, { role: "admin" });
        await change(t, "UPDATE hr.agents SET role = 'viewer'", "UPDATE hr.agents SET role = 'admin'");
        assert.deepEqual((await expect(issued, CHANGED)).changed, ["/role"]);
      });

      await t.test("does not take a row that a policy hides for absent", async (t) => {
        const issued = await host.issue({ source: "bans" });
        const hide = "INSERT INTO bans VALUES ('agent:a'); ALTER TABLE bans ENABLE ROW LEVEL SECURITY";
        await change(t, hide, "TRUNCATE bans; ALTER TABLE bans DISABLE ROW LEVEL SECURITY");
        await expect(issued, unreachable("source_error"), /row-level security/);
      });

      await t.test("takes an enum as a parameter, and gives times in UTC", async () => {
        assert.deepEqual(await snapshot("teams", "red"), { name: "red", size: 3 });
        await expectNoGrant(host, { source: "teams", subject: "green" }, 503, /22P02/);
        assert.deepEqual(await snapshot("shifts"), { until: "2026-06-05T21:00:00+00:00" });
      });

      await t.test("holds `agent_role` against the table of its own schema", async (t) => {
        await expect(await host.issue({ source: "guarded" }), ALLOW);
        await change(t, "GRANT UPDATE ON hr.agents TO agent", "REVOKE ALL ON hr.agents FROM agent");
        await assertNoStart(hostWith(t, sources), 2, /UPDATE on hr\.agents/);
      });
    });

    await t.test(`a store ${title} keeps a revocation through a crash of the server`, async (t) => {
      const direct = await postgresStore(cluster);
      const store = direct.through(await startPgBouncer(t, cluster, pooler));
      const host = await store.host(t, registry.source(), { top: 'store_agent_role = "agent"' });
      const [revoked, counted] = [await issue(host), await issue(host, { uses: 1 })];
      await cluster.sql("CHECKPOINT");
      await expect(counted, ALLOW);
      await revoke(host, revoked);
      await cluster.stop("immediate");
      await cluster.start();

      // A host that has noted no head knows only what the server kept.
      const witness = await direct.host(t, registry.source());
      await eventually("the pooler to reconnect", async () => (await revoked.check()).reason === "revoked");
      await expectOn(witness, revoked, REVOKED);
      await expectOn(witness, counted, "BLOCK used_up");
      assert.equal(await health(host), 200);
      assert.equal(await store.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "0");
      await assertVerifies((await exportLog(host)).text);
    });
  }

  await t.test("two hosts and all their sources share pools of two server connections", async (t) => {
    const port = await startPgBouncer(t, cluster, {
      pool_mode: "transaction",
      default_pool_size: 2,
      max_client_conn: 500,
    });
    const store = (await postgresStore(cluster)).through(port);
    const top = 'store_agent_role = "agent"';
    const hosts = await together(2, () => store.host(t, tables(sourcesAt(port)), { top }));
    const grants = [
      ...["public", "hr", "guarded", "shifts"].map((source) => ({ source })),
      { source: "teams", subject: "red" },
      { source: "hr", uses: 7 },
    ];
    const issued = await Promise.all(grants.map((fields) => hosts[0].issue(fields)));
    const answers = await together(48, async (worker) => {
      const own = [];
      for (const { call } of [...issued.slice(worker % 6), ...issued.slice(0, worker % 6)]) {
        own.push(await checkOn(hosts[worker % 2], call));
      }
      return own;
    });
    assert.deepEqual(tally(answers.flat()), { [ALLOW]: 48 * 5 + 7, "BLOCK used_up": 48 - 7 });
    await assertVerifies((await exportLog(hosts[1])).text);
  });

  await t.test("on one server connection, nothing passes between a host and another client", async (t) => {
    const port = await startPgBouncer(t, cluster, { pool_mode: "transaction", default_pool_size: 1 });
    const [store, sources] = [(await postgresStore(cluster)).through(port), sourcesAt(port)];
    const client = (input) =>
      Promise.all([store.url, sources.hr.url].map((url) => succeed(cluster.psql, ["-XAtq", url], { input })));
    const STATE = `SELECT name, setting FROM pg_settings WHERE source = 'session';
      SELECT statement FROM pg_prepared_statements; SELECT objid FROM pg_locks WHERE locktype = 'advisory'`;
    const before = await client(STATE);
    const host = await store.host(t, tables(sources), { top: 'store_agent_role = "agent"' });
    const issued = [
      await host.issue({ source: "guarded" }),
      await host.issue({ source: "teams", subject: "red" }),
    ];
    await together(60, (index) => expect(issued[index % 2], ALLOW));
    assert.deepEqual(await client(STATE), before);

    await client(
      "SET search_path = public; CREATE TEMP TABLE agents (id text, role text); CREATE TEMP TABLE grants ()",
    );
    await expect(issued[0], ALLOW);
    await revoke(host, issued[0]);
    await expect(issued[0], REVOKED);
  });
});
