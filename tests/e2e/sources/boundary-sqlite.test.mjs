import assert from "node:assert/strict";
import { join } from "node:path";
import { ALLOW, CHANGED, expect, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { agent, can, fixIn, publicDir, rootTest, shell, VERIFIED } from "./accounts.mjs";
import { sqlite } from "./support.mjs";

const WRITABLE = unreachable("agent_writable");
const PROMOTE = `"UPDATE roles SET role = 'admin'"`;
/** Changes a copy of the database, and puts the copy's write-ahead log beside the original. */
const PLANT = `cp data/roles.db scratch; cd scratch
  sqlite3 roles.db ${PROMOTE} ".shell cp roles.db-wal planted"; cat planted > ../data/roles.db-wal`;

rootTest("the SQLite boundary", async (t) => {
  const names = ["safe", "file", "folder", "sticky", "wal", "shm", "journal"];
  const dirs = Object.fromEntries(names.map((name) => [name, publicDir(t)]));
  const path = (name) => join(dirs[name], "data/roles.db");
  const source = (name) => ({ kind: "sqlite", path: path(name), query: "SELECT role FROM roles" });
  for (const name of names) {
    await shell(dirs[name], "mkdir data; install -d -o $AGENT scratch");
    const mode = name === "file" ? "DELETE" : "WAL";
    await sqlite(path(name), `PRAGMA journal_mode = ${mode}; CREATE TABLE roles AS SELECT 'viewer' AS role`);
    await shell(dirs[name], "chmod 644 data/*");
  }
  const host = await hostWith(t, Object.fromEntries(names.map((name) => [name, source(name)])), { agent });
  const grants = {};
  for (const name of names) grants[name] = await host.issue({ source: name });
  const role = async (name) => (await sqlite(path(name), "SELECT role FROM roles")).trim();
  // A reader leaves side files behind, which the last writer to close takes away.
  for (const name of names) assert.equal(await role(name), "viewer");

  await t.test("verifies a database in a folder of root's", async () => {
    assert.equal(await can(dirs.safe, PLANT), false);
    assert.deepEqual((await expect(grants.safe, ALLOW)).boundary, VERIFIED);
  });

  const paths = {
    file: ["chmod o+w data/roles.db", `sqlite3 data/roles.db "PRAGMA journal_mode = OFF" ${PROMOTE}`],
    folder: ["chmod o+w data", PLANT],
    wal: ["install -m 666 /dev/null data/roles.db-wal", PLANT],
  };
  for (const [name, [open, act]] of Object.entries(paths)) {
    await t.test(`finds a writable ${name}, and its command closes it`, async () => {
      await shell(dirs[name], open);
      assert.equal(await can(dirs[name], act), true);
      const { detail } = await expect(grants[name], WRITABLE);
      await shell(dirs[name], fixIn(detail));
      assert.equal(await role(name), "admin");
      assert.equal(await can(dirs[name], act), false);
      assert.deepEqual((await expect(grants[name], CHANGED)).boundary, VERIFIED);
    });
  }

  await t.test("finds a sticky folder, where a planted -wal file changes the answer", async () => {
    await shell(dirs.sticky, "chmod 1777 data");
    assert.equal(await can(dirs.sticky, "rm -f data/roles.db"), false);
    assert.equal(await can(dirs.sticky, PLANT), true);
    await expect(grants.sticky, WRITABLE, /folder of its own/);
    assert.equal(await role("sticky"), "admin");
  });

  for (const side of ["shm", "journal"]) {
    await t.test(`finds a writable -${side} file`, async () => {
      const write = `printf '\\0' >> data/roles.db-${side}`;
      await shell(dirs[side], `install -m 666 /dev/null data/roles.db-${side}`);
      assert.equal(await can(dirs[side], write), true);
      const { detail } = await expect(grants[side], WRITABLE, new RegExp(`write \\S+db-${side}`));
      await shell(dirs[side], fixIn(detail));
      assert.equal(await can(dirs[side], write), false);
      await expect(grants[side], ALLOW);
    });
  }
});
