// A copy inside PostgreSQL can be behind its original by any length of time.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { checkOn } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { hostWith } from "../support/settings.mjs";

const SCHEMA = `CREATE TABLE roles AS SELECT 'agent:a' AS id, 'admin' AS role;
  CREATE VIEW live AS TABLE roles;
  CREATE MATERIALIZED VIEW summary AS TABLE roles;
  CREATE VIEW over_summary AS TABLE summary;
  CREATE VIEW far_over_summary AS TABLE over_summary;
  CREATE TABLE mirror AS TABLE roles;
  CREATE VIEW over_mirror AS TABLE mirror;
  CREATE TABLE parted (LIKE roles) PARTITION BY LIST (id);
  CREATE TABLE part PARTITION OF parted DEFAULT;
  INSERT INTO part TABLE roles;`;

const from = (relation) => `SELECT role FROM ${relation} WHERE id = {subject}`;
const COPIES = {
  materialized: from("summary"),
  "under-views": from("far_over_summary"),
  "in-a-subquery": `${from("roles")} AND id IN (SELECT id FROM summary)`,
  "in-a-with-clause": `WITH recent AS (TABLE summary) ${from("recent")}`,
  replicated: from("mirror"),
  "replicated-under-a-view": from("over_mirror"),
  "replicated-partition": from("parted"),
};

test("a query that reads a copy", async (t) => {
  const postgres = await startPostgres(t, { settings: { wal_level: "logical" } });
  await postgres.sql(`${SCHEMA} CREATE ROLE gate LOGIN IN ROLE pg_read_all_data; CREATE DATABASE origin`);
  await postgres.sql(
    `CREATE TABLE mirror (id text, role text); CREATE TABLE part (LIKE mirror);
     CREATE PUBLICATION everything FOR ALL TABLES`,
    { database: "origin" },
  );
  await postgres.sql(`CREATE SUBSCRIPTION feed CONNECTION '${postgres.url("postgres", "origin")}'
    PUBLICATION everything WITH (create_slot = false, enabled = false, copy_data = false)`);
  const source = (query, more) => ({ kind: "postgres", url: postgres.url("gate"), query, ...more });
  const copies = (more) => Object.entries(COPIES).map(([name, query]) => [name, source(query, more)]);
  const host = await hostWith(t, Object.fromEntries([...copies(), ["live", source(from("live"))]]));
  const top = `state_dir = "${host.dir}/state"`;
  const lenient = await hostWith(t, Object.fromEntries(copies({ allow_lag: true })), { top });

  for (const source of Object.keys(COPIES)) {
    await t.test(`${source}: is not fresh without \`allow_lag\`, which grants do not pin`, async () => {
      assert.equal((await expectNoGrant(host, { source }, 503, /allow_lag = true/)).reason, "not_fresh");
      const grant = await lenient.issue({ source });
      await expect(grant, ALLOW);
      await expect({ check: () => checkOn(host, grant.call) }, unreachable("not_fresh"));
    });
  }

  await t.test("cannot say that a subject is gone", async () => {
    const { reason } = await expectNoGrant(host, { source: "materialized", subject: "new" }, 503, /summary/);
    assert.equal(reason, "not_fresh");
  });

  await t.test("is found out when it takes the place of a view that was live", async () => {
    const grant = await host.issue({ source: "live" });
    await expect(grant, ALLOW);
    await postgres.sql("CREATE OR REPLACE VIEW live AS TABLE summary; UPDATE roles SET role = 'viewer'");
    await expect(grant, unreachable("not_fresh"), /summary/);
  });
});
