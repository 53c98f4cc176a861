import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { defer, tempDir } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";
import { sqlite } from "./support.mjs";

test("an SQLite file", async (t) => {
  const path = join(tempDir(t), "roles.db");
  const source = (query, more) => ({ kind: "sqlite", path, query, ...more });
  const host = await hostWith(t, {
    roles: source("SELECT role FROM roles"),
    view: source("SELECT role FROM current_roles"),
    endless: source("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n", {
      timeout: "200ms",
    }),
  });
  async function replace(value, more = "") {
    await sqlite(`${path}.new`, `${more}; CREATE TABLE roles (role); INSERT INTO roles VALUES (${value})`);
    utimesSync(`${path}.new`, 1e9, 1e9);
    renameSync(`${path}.new`, path);
  }
  async function grantOn(value, more) {
    await replace(value, more);
    return host.issue({ source: "roles" });
  }
  /** Leaves a writer in the middle of `statements`, and gives the function that lets it commit. */
  async function startWriter(t, statements) {
    const writer = spawn("sqlite3", [path]);
    const closed = once(writer, "close");
    defer(t, () => writer.kill() && closed);
    writer.stdin.write(`${statements}; SELECT 'ready';\n`);
    await once(writer.stdout, "data");
    return () => writer.stdin.end("COMMIT;\n") && closed;
  }

  await t.test("that is replaced is read anew, even with the same size and time", async () => {
    const grant = await grantOn("'admin'");
    await expect(grant, ALLOW);
    const before = statSync(path);
    await replace("'guest'");
    assert.deepEqual([statSync(path).size, statSync(path).mtimeMs], [before.size, before.mtimeMs]);
    assert.deepEqual((await expect(grant, CHANGED)).condition_delta.after, { role: "guest" });
  });

  await t.test("that is missing, empty or not a database is an outage", async () => {
    const grant = await grantOn("'admin'");
    rmSync(path);
    await expect(grant, unreachable("no_answer"));
    assert.equal(existsSync(path), false);
    writeFileSync(path, "");
    await expect(grant, unreachable("source_error"), /no such table/);
    writeFileSync(path, "not a database, though long enough to be taken for one");
    await expect(grant, unreachable("malformed"));
    await replace("'admin'");
    await expect(grant, ALLOW);
  });

  await t.test("tells text, numbers and blobs apart", async () => {
    const grant = await grantOn("1");
    await replace("1.0");
    await expect(grant, ALLOW);
    for (const [value, role] of Object.entries({ "'1'": "1", "x'31'": { blob: "31" }, NULL: null })) {
      await replace(value);
      assert.deepEqual((await expect(grant, CHANGED)).condition_delta.after, { role });
    }
    for (const value of ["9e999", "CAST(x'ff' AS text)"]) {
      await replace(value);
      await expect(grant, unreachable("malformed"), /the column "role"/);
    }
  });

  await t.test('a misspelt "column" in a view is an error too, and not a constant', async () => {
    await replace("'admin'", 'CREATE VIEW current_roles AS SELECT "rolle" AS role FROM roles');
    assert.match(await sqlite(path, ".dbconfig dqs_dml on\nSELECT role FROM current_roles"), /^rolle$/m);
    await expectNoGrant(host, { source: "view" }, 503, /no such column.*rolle/);
  });

  await t.test("a query that never ends is an outage at the time-out", async () => {
    await expectNoGrant(host, { source: "endless" }, 503, /within 200ms/);
  });

  await t.test("that a writer has locked is an outage until it commits", async (t) => {
    const grant = await grantOn("'admin'");
    const commit = await startWriter(t, "BEGIN EXCLUSIVE; UPDATE roles SET role = 'guest'");
    await expect(grant, unreachable("no_answer"), /locked/);
    await commit();
    await expect(grant, CHANGED);
  });

  await t.test("with a write-ahead log shows what is committed there, and nothing else", async (t) => {
    const grant = await grantOn("'admin'", "PRAGMA journal_mode = WAL");
    await startWriter(t, "UPDATE roles SET role = 'committed'; BEGIN; UPDATE roles SET role = 'admin'");
    assert.deepEqual((await expect(grant, CHANGED)).condition_delta.after, { role: "committed" });
  });
});
