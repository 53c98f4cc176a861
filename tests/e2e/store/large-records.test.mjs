// SQLite holds a record's large value compressed. Nothing outside the store can tell.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, expect } from "../support/expect.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";
import { compressed } from "./lz4.mjs";

const groups = Array.from({ length: 2000 }, (_, index) => `équipe-${index} 🔑`);

/** A host whose log is the issue of a grant on a large document, and one ALLOW. */
async function withLargeRecords(t, store) {
  const registry = await startRegistry(t, { "agent:a": { groups } });
  const host = await store.host(t, registry.source());
  await expect(await host.issue({ source: "registry" }), ALLOW);
  return host;
}

eachStore("large records are exported whole, and can end an archive", async (t, store) => {
  const host = await withLargeRecords(t, store);
  const { text, records } = await exportLog(host);
  assert.deepEqual(records[1].case.source_current, { groups });
  await assertVerifies(text);

  const { code, stderr } = await host.cli(["audit", "archive", "all.jsonl"]);
  assert.equal(code, 0, stderr);
  assert.equal(readFileSync(join(host.dir, "all.jsonl"), "utf8"), text);
  assert.equal(await store.sql("SELECT count(*) FROM evidence WHERE seq <= 2"), "0");
});

test("a large value in SQLite", async (t) => {
  const store = sqliteStore(t);
  const host = await withLargeRecords(t, store);
  const { text } = await exportLog(host);
  const value = JSON.stringify({ groups });
  const row = `size = ${Buffer.byteLength(value)}`;
  const replace = (body) => store.sql(`UPDATE shared_values SET body = ${body} WHERE ${row}`);

  await t.test("is kept once, in less than half of its size", async () => {
    assert.equal(await store.sql(`SELECT 2 * length(body) < size FROM shared_values WHERE ${row}`), "1");
  });

  await t.test("is stored as its length and an LZ4 block", async () => {
    await replace(compressed(value));
    assert.equal((await exportLog(host)).text, text);
  });

  await t.test("fails the export if it is damaged, and nothing is pruned", async () => {
    await replace(compressed(value, 1));
    const { code, stdout } = await host.cli(["audit", "export"]);
    assert.equal(code, 1);
    assert.doesNotMatch(stdout, /checkpoint/);
    assert.equal((await host.cli(["audit", "archive", "damaged.jsonl"])).code, 1);
    assert.equal(await store.sql("SELECT count(*) FROM evidence"), "2");
  });
});
