// What the postgres and sqlite sources must both do.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { tempDir } from "../support/host.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { hostWith } from "../support/settings.mjs";
import { sqlite } from "./support.mjs";

const DATABASES = {
  async postgres(t) {
    const postgres = await startPostgres(t);
    return { where: { kind: "postgres", url: postgres.url() }, sql: postgres.sql };
  },
  async sqlite(t) {
    const path = join(tempDir(t), "roles.db");
    return { where: { kind: "sqlite", path }, sql: async (text) => (await sqlite(path, text)).trim() };
  },
};

const ROLES = "SELECT role FROM roles WHERE id = {subject}";
const QUERIES = {
  roles: { query: ROLES },
  list: { query: ROLES, list: true },
  limits: { query: "SELECT * FROM limits WHERE id = {subject};" },
  pair: { query: "SELECT role FROM roles WHERE id = {user} AND role <> '{plain}' AND role = {role}" },
  misspelt: { query: 'SELECT "rolle" FROM roles WHERE id = {subject}' },
  twice: { query: "SELECT role, role FROM roles WHERE id = {subject}" },
  writing: { query: "DELETE FROM roles WHERE id = {subject} RETURNING role" },
  stacked: { query: `${ROLES}; DELETE FROM roles` },
  large: {
    query: `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, '${"x".repeat(999)}' AS x FROM n`,
  },
};

for (const [kind, create] of Object.entries(DATABASES)) {
  test(`the ${kind} source`, async (t) => {
    const { where, sql } = await create(t);
    await sql(`CREATE TABLE roles (id text, role text);
               CREATE TABLE limits (id integer, amount bigint, share double precision, note text)`);
    const sources = Object.entries(QUERIES).map(([name, query]) => [name, { ...where, ...query }]);
    const host = await hostWith(t, Object.fromEntries(sources));
    const add = (id, ...roles) =>
      sql(
        roles.map((role) => `INSERT INTO roles VALUES ('${id.replaceAll("'", "''")}', '${role}');`).join(""),
      );
    const remove = (id) => sql(`DELETE FROM roles WHERE id = '${id}'`);

    await t.test("keeps types, and numbers exact", async () => {
      await sql("INSERT INTO limits VALUES (7, 81234567890123457, 0.1, NULL)");
      const grant = await host.issue({ source: "limits", subject: "7" });
      await expect(grant, ALLOW);
      await sql("UPDATE limits SET amount = amount - 1, share = 0.10000000000000002, note = '1'");
      const { text } = await host.request("POST", "/v1/check", grant.call);
      const before = '{"id":7,"amount":81234567890123457,"share":0.1,"note":null}';
      const after = '{"id":7,"amount":81234567890123456,"share":0.10000000000000002,"note":"1"}';
      assert.ok(text.includes(`"condition_delta":{"before":${before},"after":${after}}`), text);
    });

    await t.test("compares several rows in any order, and counts each", async () => {
      await add("many", "a", "b", "c");
      const grant = await host.issue({ source: "roles", subject: "many" });
      await remove("many");
      await add("many", "c", "a", "b");
      assert.equal(await sql("SELECT role FROM roles WHERE id = 'many'"), "c\na\nb");
      await expect(grant, ALLOW);
      await add("many", "a");
      await expect(grant, CHANGED);
    });

    await t.test("one row is an object, unless list is set; a second is a change", async () => {
      await add("one", "admin");
      const object = await host.issue({ source: "roles", subject: "one" });
      const list = await host.issue({ source: "list", subject: "one" });
      assert.deepEqual(object.grant.source_snapshot, { role: "admin" });
      assert.deepEqual(list.grant.source_snapshot, [{ role: "admin" }]);
      await add("one", "suspended");
      for (const grant of [object, list]) await expect(grant, CHANGED);
    });

    await t.test("no row means gone, and gives no grant", async () => {
      await add("leaver", "admin");
      const grants = await Promise.all(
        ["roles", "list"].map((source) => host.issue({ source, subject: "leaver" })),
      );
      await remove("leaver");
      for (const grant of grants) assert.equal((await expect(grant, GONE)).condition_delta.after, null);
      await expectNoGrant(host, { source: "roles", subject: "leaver" }, 422, /./);
    });

    await t.test("binds the subject as data", async () => {
      const subject = "o'brien' OR '1' = '1 é%";
      await expectNoGrant(host, { source: "roles", subject }, 422, /./);
      await add(subject, "own");
      const { grant } = await host.issue({ source: "roles", subject });
      assert.deepEqual(grant.source_snapshot, { role: "own" });
      await expect(await host.issue({ source: "pair", subject: { role: "own", user: subject } }), ALLOW);
      await expectNoGrant(host, { source: "pair", subject: { user: subject } }, 400, /has no "role"/);
    });

    await t.test("a query that is wrong, writes or never ends gives no reading", async () => {
      await add("agent:a", "admin");
      await expectNoGrant(host, { source: "misspelt" }, 503, /rolle/);
      await expectNoGrant(host, { source: "twice" }, 503, /duplicate key/);
      await expectNoGrant(host, { source: "writing" }, 503, /one SELECT|syntax error/);
      await expectNoGrant(host, { source: "stacked" }, 503, /Multiple statements|syntax error/);
      await expectNoGrant(host, { source: "large" }, 503, /limit of 8 MiB/);
      assert.equal(await sql("SELECT role FROM roles WHERE id = 'agent:a'"), "admin");
    });

    await t.test("a column that is added is drift, and a table that is missing is an outage", async () => {
      await sql("INSERT INTO limits VALUES (8, 1, 1, '')");
      const grant = await host.issue({ source: "limits", subject: "8" });
      await sql("ALTER TABLE limits RENAME TO away");
      await expect(grant, unreachable("source_error"), /limits/);
      await sql("ALTER TABLE away RENAME TO limits");
      await expect(grant, ALLOW);
      await sql("ALTER TABLE limits ADD frozen text");
      assert.deepEqual((await expect(grant, CHANGED)).changed, ["/frozen"]);
    });

    await t.test("a placeholder in quotes is refused at start-up", async (t) => {
      const roles = { ...where, query: "SELECT role FROM roles WHERE id = '{subject}'" };
      await assert.rejects(hostWith(t, { roles }), /sources.roles.query.*in quotes/);
    });
  });
}
