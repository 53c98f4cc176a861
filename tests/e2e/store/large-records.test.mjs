// SQLite holds a large record compressed. Nothing outside the store can tell.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, expect } from "../support/expect.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";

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

test("a large record in SQLite", async (t) => {
  const store = sqliteStore(t);
  const host = await withLargeRecords(t, store);
  const { text, lines } = await exportLog(host);
  const replace = (bytes) =>
    store.sql(`UPDATE evidence SET line = x'${bytes.toString("hex")}' WHERE seq = 2`);

  // An LZ4 block of one sequence, which holds only literals: 15 of them are counted in its first byte.
  const line = Buffer.from(lines[1]);
  const [size, more] = [Buffer.alloc(4), line.length - 15];
  size.writeUInt32LE(line.length);
  const block = Buffer.concat([
    size,
    Buffer.of(0xf0),
    Buffer.alloc(more / 255, 255),
    Buffer.of(more % 255),
    line,
  ]);

  await t.test("takes less than half of its size", async () => {
    assert.equal(await store.sql("SELECT count(*) FROM evidence WHERE 2 * length(line) < size"), "2");
  });

  await t.test("is stored as its length and an LZ4 block", async () => {
    await replace(block);
    assert.equal((await exportLog(host)).text, text);
  });

  await t.test("fails the export if it is damaged, and nothing is pruned", async () => {
    await replace(block.subarray(0, -1));
    const { code, stdout } = await host.cli(["audit", "export"]);
    assert.equal(code, 1);
    assert.doesNotMatch(stdout, /checkpoint/);
    assert.equal((await host.cli(["audit", "archive", "damaged.jsonl"])).code, 1);
    assert.equal(await store.sql("SELECT count(*) FROM evidence"), "2");
  });
});
