// What a check costs on disk, once the store has its values.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { directoryEntry, SIZES } from "../../bench/cases.mjs";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { eventually, issue } from "../support/grants.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

const MOST_BYTES = 500;
/** The search index is written for this many records at a time. */
const BLOCK = 8192;
/** The six cases together fill one block. */
const [CLIENTS, EACH] = [50, 28];

/** The bytes of the search index, and of all other tables with their own indexes. */
async function measure(store) {
  // Each commit rewrites one row there. How many dead copies of it wait for a vacuum is a matter of timing.
  if (store.cluster) await store.sql("VACUUM FULL checkpoints");
  const tables = store.cluster
    ? `SELECT relname AS name, pg_total_relation_size(oid) AS bytes FROM pg_class
       WHERE relnamespace = 'regrant'::regnamespace AND relkind = 'r'`
    : "SELECT tbl_name AS name, pgsize AS bytes FROM dbstat JOIN sqlite_master USING (name)";
  const rows = await store.sql(
    `SELECT sum(bytes) FROM (${tables}) AS tables GROUP BY name LIKE 'search%' ORDER BY name LIKE 'search%'`,
  );
  const [rest, index] = rows.split("\n").map(Number);
  return { rest, index };
}

eachStore(`an ALLOW or a repeated refusal takes at most ${MOST_BYTES} bytes`, async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source('timeout = "60s"'), { env: { REGRANT_LOG: "warn" } });
  const empty = await measure(store);
  const costs = [];
  for (const [size, bytes] of Object.entries(SIZES)) {
    const entry = directoryEntry(bytes);
    registry.entries["agent:a"] = JSON.stringify(entry);
    const issued = await issue(host);
    const changed = { ...entry, role: "viewer", groups: entry.groups.toReversed() };
    for (const [wanted, reading] of Object.entries({ [ALLOW]: entry, [CHANGED]: changed })) {
      registry.entries["agent:a"] = JSON.stringify(reading);
      const check = async () =>
        assert.equal(verdict(await issued.check({ reference: randomUUID() }, CHECKER)), wanted);
      await check();
      const before = await measure(store);
      await together(CLIENTS, async () => {
        for (let count = 0; count < EACH; count++) await check();
      });
      costs.push([`${wanted} at ${size}`, ((await measure(store)).rest - before.rest) / (CLIENTS * EACH)]);
    }
  }

  await eventually("the index", async () => (await store.sql("SELECT count(*) FROM search_blocks")) === "1");
  const indexing = ((await measure(store)).index - empty.index) / BLOCK;
  assert.ok(indexing > 0);
  for (const [name, bytes] of costs) {
    const figure = `${name}: ${Math.ceil(bytes + indexing)} bytes`;
    t.diagnostic(figure);
    assert.ok(bytes > 0 && bytes + indexing <= MOST_BYTES, figure);
  }
});
