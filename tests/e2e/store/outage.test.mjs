import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, statSync } from "node:fs";
import { describe, test } from "node:test";
import { NO_MOUNTS, smallDisk } from "../support/disk.mjs";
import { assertUnavailable, health } from "../support/grants.mjs";
import { defer, verdict } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startBulkyRegistry, startRegistry } from "../support/registry.mjs";
import { eachStore, postgresStore, sqliteStore } from "../support/stores.mjs";

/** The host works again, and has spent exactly the uses that it answered for. */
async function assertRecovered(host, { check, grant }, allowed) {
  assert.equal(await health(host), 200);
  assert.equal(verdict(await check()), "ALLOW source_unchanged");
  assert.equal((await host.request("GET", `/v1/grants/${grant.grant_id}`)).body.used, allowed + 1);
  const { text, records } = await exportLog(host);
  assert.equal(records.filter((record) => record.kind === "decision").length, allowed + 1);
  await assertVerifies(text);
}

/** Stops PostgreSQL, or takes SQLite's write lock. Resolves to a function that undoes it. */
async function takeDown(t, { cluster, file }) {
  if (cluster) return cluster.stop().then(() => cluster.start);
  const shell = spawn("sqlite3", ["-bail", "-cmd", ".timeout 5000", file]);
  defer(t, () => shell.kill());
  shell.stdin.write("BEGIN IMMEDIATE; SELECT 'locked';\n");
  await once(shell.stdout, "data");
  return () => Promise.all([once(shell, "close"), shell.stdin.end()]);
}

eachStore("with the store down nothing is allowed, and the host recovers", async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source());
  const issued = await host.issue({ source: "registry", uses: 5 });
  assert.equal(await health(host), 200);

  const bringBack = await takeDown(t, store);
  await assertUnavailable(host, issued.call);
  assert.equal(await health(host), 503);
  const metrics = (await host.request("GET", "/metrics")).text;
  assert.match(metrics, /^regrant_check_errors_total\{code="store_unavailable"\} 1$/m);
  assert.match(host.output.stderr, /"level":"ERROR".*store/);
  await bringBack();
  await assertRecovered(host, issued, 0);
});

test("a crash of PostgreSQL under load loses no answer", async (t) => {
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t)]);
  // The host must ask for durable commits itself.
  await cluster.sql("ALTER ROLE postgres SET synchronous_commit = off");
  const host = await (await postgresStore(cluster)).host(t, registry.source());
  const { check } = await host.issue({ source: "registry" });
  const received = [];
  let crashing;
  await together(12, async () => {
    let answer = await check();
    for (; answer.decision; answer = await check()) {
      if (received.push(answer) === 200) crashing = cluster.stop("immediate");
    }
    assert.equal(answer.code, "store_unavailable");
  });
  await crashing;
  await cluster.start();
  assert.equal(verdict(await check()), "ALLOW source_unchanged");
  const { text, byId } = await exportLog(host);
  for (const answer of received) assert.equal(byId.get(answer.record_id)?.at, answer.decision_timestamp);
  await assertVerifies(text);
});

describe("with the disk full nothing is allowed, and the host recovers", () => {
  async function onPostgres(t, disk) {
    const cluster = await startPostgres(t);
    const { uid, gid } = statSync(cluster.dir);
    chownSync(disk, uid, gid);
    await cluster.sql(`CREATE TABLESPACE small LOCATION '${disk}'`);
    return postgresStore(cluster, "TABLESPACE small");
  }

  for (const [name, open] of Object.entries({ SQLite: sqliteStore, PostgreSQL: onPostgres })) {
    test(`on ${name}`, { skip: NO_MOUNTS }, async (t) => {
      const disk = smallDisk(t, 32);
      // No reading fits in the free space of a page that the store already has.
      const registry = await startBulkyRegistry(t);
      const host = await (await open(t, disk.path)).host(t, registry.source());
      const issued = await host.issue({ source: "registry", uses: 1000 });

      disk.fill();
      let allowed = 0;
      while ((await issued.check()).decision === "ALLOW") allowed++;
      await together(10, () => assertUnavailable(host, issued.call));
      await t.test("the host is not ready", async () => {
        assert.deepEqual([await health(host), await health(host)], [503, 503]);
      });
      disk.free();
      await assertRecovered(host, issued, allowed);
    });
  }
});
