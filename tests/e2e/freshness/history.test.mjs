// REGRANT_HISTORY_CHECKS and REGRANT_HISTORY_SEED set the length and the seed of each run.
import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { ISSUER, succeed } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { publicKey, VERIFIERS } from "../support/logs.mjs";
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
    for (const kind of ["allowed", "stale", "exposed", "renewals", "refusedRenewals", "overtaken"]) {
      assert.ok(counts[kind] >= CHECKS / 1000, `\`${kind}\` is too low for the run to show anything`);
    }

    await t.test("its log verifies", async () => {
      // In a file, since a long run's log is more than a string can hold.
      const file = join(hosts[0].dir, "log.jsonl");
      const headers = { authorization: `Bearer ${ISSUER}` };
      await writeFile(file, (await fetch(`${hosts[0].url}/v1/audit/export`, { headers })).body);
      for (const [program, ...command] of Object.values(VERIFIERS)) {
        const said = await succeed(program, [...command, file, "--key", publicKey()]);
        assert.ok(Number(/^Verified (\d+) records/.exec(said)?.[1]) > CHECKS, said);
      }
    });

    await t.test("control: the same history fails if reads are joined in flight", async () => {
      source.joinsReads = true;
      for (let run = 1; (await runHistory(hosts, source, 2000)).staleAllows === 0; run++) {
        assert.ok(run < 20, "no stale ALLOW was found");
      }
    });
  });
}
