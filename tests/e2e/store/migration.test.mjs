// A store of version 1 is brought up to date whole or not at all, and its records keep their bytes.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { facts, fill, path, read } from "../evidence/version-1.mjs";
import { assertWorks, eventually, expectOn, REVOKED } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { assertVerifies, exportLog, parseLog, publicKey, toText } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";
import { compressed } from "./lz4.mjs";

const old = parseLog(read("log.jsonl"));
const { seed } = facts;
const trust = { key: publicKey(seed), kept: [path("archive.jsonl"), path("log.jsonl")] };

/** The old log is exported as it was, and goes on in format 2, also once both formats are in one archive. */
async function assertMigrated(host) {
  assert.equal((await exportLog(host)).text, old.text);
  await expectOn(host, { call: facts.revoked }, REVOKED);
  await assertWorks(host);
  const { text, records } = await exportLog(host);
  assert.ok(text.startsWith(toText(old.lines.slice(0, -1))));
  assert.deepEqual(
    records.slice(old.records.length).map(({ v }) => v),
    [2, 2, 2],
  );
  await assertVerifies(read("archive.jsonl") + text, trust);

  const { code, stderr } = await host.cli(["audit", "archive", "part.jsonl"]);
  assert.equal(code, 0, stderr);
  assert.equal(readFileSync(join(host.dir, "part.jsonl"), "utf8"), text);
  await assertWorks(host);
  await assertVerifies(read("archive.jsonl") + text + (await exportLog(host)).text, trust);
}

/** A trigger that never lets a migration's last statement end, which is the one that sets the version. */
function stall(store) {
  if (store.cluster) {
    const sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    return {
      add: `ALTER ROLE postgres SET client_connection_check_interval = 50;
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
        CREATE TRIGGER stall BEFORE INSERT ON meta EXECUTE FUNCTION stall()`,
      isReached: async () => (await store.sql(sleeping)) === "1",
      remove: "DROP FUNCTION stall CASCADE",
    };
  }
  // The ballast outgrows SQLite's cache, so that the unfinished work is on the disk.
  return {
    add: `CREATE TABLE ballast (bytes BLOB);
      CREATE TRIGGER stall BEFORE INSERT ON meta BEGIN
        INSERT INTO ballast VALUES (zeroblob(8000000));
        SELECT count(*) FROM (WITH RECURSIVE forever (n) AS (SELECT 1 UNION ALL SELECT n FROM forever) SELECT n FROM forever);
      END;`,
    isReached: () => statSync(`${store.file}-wal`, { throwIfNoEntry: false })?.size > 4_000_000,
    remove: "DROP TRIGGER stall; DROP TABLE ballast",
  };
}

eachStore("a migration that is killed changes nothing, and the next start does it", async (t, store) => {
  const source = (await startRegistry(t)).source();
  await fill(store);
  const tables = ["meta", "grants", "checkpoints", "evidence"];
  const contents = () => store.sql(tables.map((name) => `SELECT * FROM ${name} ORDER BY 1;`).join("\n"));
  const [before, { add, isReached, remove }] = [await contents(), stall(store)];
  await store.sql(add);

  let child;
  const starting = store.host(t, source, { seed, onSpawn: (spawned) => (child = spawned) });
  await Promise.race([starting, eventually("the migration's last step", isReached)]);
  child.kill("SIGKILL");
  await assert.rejects(starting, { signal: "SIGKILL" });

  await store.sql(remove);
  assert.equal(await contents(), before);
  await assertMigrated(await store.host(t, source, { seed }));
});

eachStore("hosts that start together on an old store all work", async (t, store) => {
  const source = (await startRegistry(t)).source();
  await fill(store);
  if (store.file) await store.sql("PRAGMA journal_mode = WAL");
  const [first, ...others] = await together(3, () => store.host(t, source, { seed }));
  await assertMigrated(first);
  for (const host of others) await assertWorks(host);
});

test("an old record that SQLite holds compressed keeps its bytes too", async (t) => {
  const store = sqliteStore(t);
  await fill(store);
  const line = old.lines.at(-2);
  await store.sql(`UPDATE evidence SET line = ${compressed(line)} WHERE seq = ${JSON.parse(line).seq}`);
  await assertMigrated(await store.host(t, (await startRegistry(t)).source(), { seed }));
});
