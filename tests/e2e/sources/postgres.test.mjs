import assert from "node:assert/strict";
import test from "node:test";
import { createAuthority } from "../support/certificates.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { verdict } from "../support/host.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { hostWith } from "../support/settings.mjs";

const SCHEMA = `CREATE ROLE gate LOGIN; CREATE ROLE agent; GRANT pg_read_all_data TO gate;
  REVOKE CREATE ON SCHEMA public FROM PUBLIC;
  CREATE TABLE roles (id text, role text); INSERT INTO roles VALUES ('agent:a', 'admin');`;
const QUERY = "SELECT role FROM roles WHERE id = {subject}";
const DISCONNECT = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'gate'";
const source = (url, more) => ({ kind: "postgres", url, query: QUERY, ...more });

test("a PostgreSQL source", async (t) => {
  const postgres = await startPostgres(t);
  await postgres.sql(`${SCHEMA}
    CREATE SCHEMA "My Schema"; CREATE TABLE "My Schema".roles AS SELECT 'agent:a' AS id, 'other' AS role;
    CREATE SEQUENCE counter; GRANT USAGE ON counter TO gate;
    CREATE TABLE facts AS SELECT true AS active, 12345678901234567890.10 AS amount, ARRAY['a', 'b'] AS tags,
      '{"n": 81234567890123457}'::jsonb AS claims, '2026-06-05 23:00:00.5+02'::timestamptz AS until,
      '1 day 2 hours'::interval AS span, '\\x00ff'::bytea AS bytes, 0.1::float8 + 0.2 AS share`);
  const url = postgres.url("gate");
  const host = await hostWith(t, {
    roles: source(url),
    schema: source(url, { schema: "My Schema" }),
    facts: source(url, { query: "TABLE facts" }),
    writing: source(url, { query: "SELECT nextval('counter')" }),
    quoting: source(url, { query: "SELECT role::int FROM roles" }),
    slow: source(url, { query: "SELECT pg_sleep(5)::text", timeout: "200ms" }),
  });
  const roles = await host.issue({ source: "roles" });

  await t.test("writes values the same way whatever the role's time zone and styles", async () => {
    const grant = await host.issue({ source: "facts" });
    const { text } = await host.request("GET", `/v1/grants/${grant.grant.grant_id}`);
    const snapshot =
      '{"active":true,"amount":12345678901234567890.10,"tags":["a","b"],"claims":{"n":81234567890123457},' +
      '"until":"2026-06-05T21:00:00.5+00:00","span":"P1DT2H","bytes":"\\\\x00ff","share":0.30000000000000004}';
    assert.ok(text.includes(snapshot), text);

    const own = () => postgres.sql("SELECT row_to_json(facts) FROM facts", { role: "gate" });
    const before = await own();
    const settings = ["timezone = 'Asia/Tokyo'", "intervalstyle = sql_standard", "bytea_output = escape"];
    for (const setting of [...settings, "extra_float_digits = -3"]) {
      await postgres.sql(`ALTER ROLE gate SET ${setting}`);
    }
    await postgres.sql(`${DISCONNECT}; UPDATE facts SET amount = 12345678901234567890.1000`);
    assert.notEqual(await own(), before);
    await expect(grant, ALLOW);
    await postgres.sql("UPDATE facts SET until = until + '1 microsecond'");
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/until"]);
  });

  await t.test("is not shadowed by a table earlier in the role's search_path", async () => {
    await postgres.sql(`ALTER ROLE gate SET search_path = "My Schema", public; ${DISCONNECT}`);
    assert.equal(await postgres.sql("SELECT role FROM roles", { role: "gate" }), "other");
    await expect(roles, ALLOW);
    assert.deepEqual((await host.issue({ source: "schema" })).grant.source_snapshot, { role: "other" });
  });

  await t.test("a row that a policy hides is an outage, and not a subject that is gone", async () => {
    await postgres.sql("ALTER TABLE roles ENABLE ROW LEVEL SECURITY");
    assert.equal(await postgres.sql("TABLE public.roles", { role: "gate" }), "");
    await expect(roles, unreachable("source_error"), /row-level security/);
    await postgres.sql("ALTER ROLE gate BYPASSRLS");
    await expect(roles, ALLOW);
  });

  await t.test("cannot write, does not quote a row in an error, and times out", async () => {
    await expectNoGrant(host, { source: "writing" }, 503, /read-only transaction/);
    const { detail } = await expectNoGrant(host, { source: "quoting" }, 503, /22P02/);
    assert.doesNotMatch(detail + host.output.stderr, /admin/);
    await expectNoGrant(host, { source: "slow" }, 503, /within 200ms/);
  });

  await t.test("keeps its connections", async () => {
    const newest = "SELECT max(backend_start) FROM pg_stat_activity WHERE usename = 'gate'";
    const before = await postgres.sql(newest);
    for (let check = 0; check < 5; check++) await expect(roles, ALLOW);
    assert.equal(await postgres.sql(newest), before);
  });
});

test("a stop in the middle of a run is an outage, never drift, and checks recover", async (t) => {
  const postgres = await startPostgres(t);
  await postgres.sql(SCHEMA);
  const sources = { roles: source(postgres.url("gate"), { agent_role: "agent" }) };
  const host = await hostWith(t, sources);
  const grant = await host.issue({ source: "roles" });

  for (const mode of ["fast", "immediate"]) {
    await t.test(`with pg_ctl's mode ${mode}`, async () => {
      const seen = new Set();
      let running = true;
      const checkers = Array.from({ length: 4 }, async () => {
        while (running) seen.add(verdict(await grant.check()));
      });
      try {
        await expect(grant, ALLOW);
        await postgres.stop(mode);
        await expect(grant, unreachable("no_answer"));
        await postgres.start();
        await expect(grant, ALLOW);
      } finally {
        running = false;
        await Promise.all(checkers);
      }
      const others = [...seen].filter((outcome) => ![ALLOW, unreachable("no_answer")].includes(outcome));
      assert.deepEqual(others, []);
    });
  }

  await t.test("a host that starts while it is down examines the boundary once it is up", async (t) => {
    await postgres.sql("GRANT UPDATE ON roles TO agent");
    await postgres.stop();
    const late = await hostWith(t, sources);
    assert.equal((await expectNoGrant(late, { source: "roles" }, 503, /./)).reason, "no_answer");
    await postgres.start();
    assert.equal((await expectNoGrant(late, { source: "roles" }, 503, /UPDATE/)).reason, "agent_writable");
  });
});

test("a standby that is cut off still shows a revoked role, and is refused", async (t) => {
  const primary = await startPostgres(t);
  await primary.sql(SCHEMA);
  const standby = await startPostgres(t, { standbyOf: primary, settings: { primary_conninfo: "" } });
  await primary.sql("UPDATE roles SET role = 'revoked'");
  assert.equal(await standby.sql("SELECT role FROM roles"), "admin");

  const host = await hostWith(t, { roles: source(standby.url("gate"), { agent_role: "agent" }) });
  for (const subject of ["agent:a", "has no row"]) {
    assert.equal(
      (await expectNoGrant(host, { source: "roles", subject }, 503, /standby/)).reason,
      "not_fresh",
    );
  }
  await standby.sql("SELECT pg_promote()");
  await expect(await host.issue({ source: "roles" }), ALLOW);
});

test("TLS checks the certificate and the name, and does not fall back", async (t) => {
  const [authority, stranger] = [await createAuthority(t), await createAuthority(t)];
  const rules = "host all postgres all trust\nhostssl all gate all scram-sha-256\n";
  const { key, cert } = await authority.sign();
  const files = { "server.key": key, "server.crt": cert, "pg_hba.conf": rules };
  const [postgres, plain] = [
    await startPostgres(t, { files, settings: { ssl: "on" } }),
    await startPostgres(t),
  ];
  await postgres.sql(`${SCHEMA} ALTER ROLE gate PASSWORD 'p@ss/word'`);
  const url = postgres.url("gate:p%40ss%2Fword");
  const ca_file = authority.caFile;
  const host = await hostWith(t, {
    trusted: source(url, { ca_file }),
    full: source(`${url}?sslmode=verify-full`, { ca_file }),
    stranger: source(url, { ca_file: stranger.caFile }),
    system: source(`${url}?sslmode=require`),
    name: source(url.replace("127.0.0.1", "localhost"), { ca_file }),
    unencrypted: source(url),
    downgraded: source(plain.url(), { ca_file }),
    password: source(postgres.url("gate:wrong-password"), { ca_file }),
  });

  for (const source of ["trusted", "full"]) await expect(await host.issue({ source }), ALLOW);
  const refusals = {
    stranger: /invalid peer certificate/,
    system: /invalid peer certificate/,
    name: /not valid for name/,
    unencrypted: /no encryption|SSL off/,
    downgraded: /does not support TLS/,
    password: /password authentication failed/,
  };
  for (const [source, detail] of Object.entries(refusals)) await expectNoGrant(host, { source }, 503, detail);
  const { stdout } = await host.cli(["audit", "export"]);
  assert.doesNotMatch(stdout + host.output.stderr, /wrong-password|ss%2Fword|ss\/word/);
});
