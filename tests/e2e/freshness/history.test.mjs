// REGRANT_HISTORY_CHECKS and REGRANT_HISTORY_SEED set the length and the seed of each run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { together } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { postgresStore, sqliteStore } from "../support/stores.mjs";
import { runHistory, startSource } from "./history.mjs";

const CHECKS = Number(process.env.REGRANT_HISTORY_CHECKS ?? 20_000);
const SEED = Number(process.env.REGRANT_HISTORY_SEED ?? 1);

for (const [name, count, open] of [
  ["one host on SQLite", 1, sqliteStore],
  ["two hosts on PostgreSQL", 2, async (t) => postgresStore(await startPostgres(t))],
]) {
  test(`no check that began after a change is allowed: ${name}`, async (t) => {
    const [source, store] = [await startSource(t, SEED), await open(t)];
    const hosts = await together(count, () => store.host(t, source.table, { env: { REGRANT_LOG: "warn" } }));

    const { otherFaults, ...counts } = await runHistory(hosts, source, CHECKS);
    t.diagnostic(`seed ${SEED}: ${JSON.stringify(counts)}`);
    assert.equal(counts.staleAllows, 0);
    assert.deepEqual(otherFaults, []);
    assert.equal(counts.checks, CHECKS);
    for (const kind of ["allowed", "stale", "exposed"]) {
      assert.ok(counts[kind] >= CHECKS / 1000, `too few checks were ${kind} for the run to show anything`);
    }

    await t.test("control: the same history fails if reads are joined in flight", async () => {
      source.joinsReads = true;
      assert.ok((await runHistory(hosts, source, 5000)).staleAllows > 0);
    });
  });
}
