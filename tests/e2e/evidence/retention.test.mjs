// A host that archives its old evidence by itself. It looks as it starts, and then four times a minute.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { DAY, fakeClock, HOUR } from "../support/clock.mjs";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { saved } from "../support/fixtures.mjs";
import { eventually, expectOn, issue, REVOKED, revoke } from "../support/grants.mjs";
import { tempDir } from "../support/host.mjs";
import { assertVerifies, exportLog, parseLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, eachStore, postgresStore, sqliteStore } from "../support/stores.mjs";
import { found } from "./search.mjs";

const retention = (keep, folder) => `[retention]\nkeep = "${keep}"\nfolder = ${JSON.stringify(folder)}\n`;

/** A clock that is set by the day and the hour, in UTC, counted from a midnight long ago. */
function calendar(t) {
  const clock = fakeClock(t);
  const start = (Math.floor(Date.now() / 1000 / DAY) - 60) * DAY;
  const set = (day, hour) => clock.set(Math.round(start + day * DAY + hour * HOUR - Date.now() / 1000));
  set(0, 12);
  return { ...clock, set };
}

/** A stopped host that wrote records 1 to 3 on day 0, 4 at 23:00 on day 1, and 5 at 01:00 on day 2. */
async function withOldRecords(t, store) {
  const [registry, clock] = [await startRegistry(t), calendar(t)];
  const host = await clock.host(t, store, registry.source());
  const [live, revoked] = [await issue(host, { ttl: "30d" }), await issue(host, { ttl: "30d" })];
  await revoke(host, revoked);
  clock.set(1, 23);
  await expectOn(host, live, ALLOW);
  clock.set(2, 1);
  registry.entries["agent:a"] = { role: "viewer" };
  await expectOn(host, live, CHANGED);
  await host.stop();
  const restart = (more = "", dir = host.dir) => clock.host(t, store, registry.source() + more, { dir });
  return { clock, live, revoked, restart };
}

const prunedThrough = (host, seq) =>
  eventually(`a prune through ${seq}`, async () => {
    const { status } = await host.request("GET", `/v1/audit/records/r-${seq}`);
    return status === 404;
  });

const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder).sort() : []);
const partsIn = (folder) => namesIn(folder).map((name) => readFileSync(join(folder, name), "utf8"));

describe("retention", { concurrency: true }, () => {
  eachStore("moves old evidence into its folder", async (t, store) => {
    const { clock, live, revoked, restart } = await withOldRecords(t, store);
    clock.set(5, 12);
    const keeping = await restart();
    await expectOn(keeping, revoked, REVOKED);
    const whole = await exportLog(keeping);
    assert.equal(whole.records.length, 6, "by default nothing is deleted");
    await keeping.stop();

    const host = await restart(retention("3d", "archive"));
    const folder = join(host.dir, "archive");

    await t.test("up to the last midnight that is older than `keep`", async () => {
      await prunedThrough(host, 4);
      const name = `evidence-000000000001-000000000004-${whole.records[3].hash.slice(0, 8)}.jsonl`;
      assert.deepEqual(namesIn(folder), [name]);
      assert.deepEqual(
        [folder, join(folder, name)].map((path) => statSync(path).mode & 0o777),
        [0o700, 0o600],
      );
      assert.deepEqual(parseLog(partsIn(folder)[0]).records, whole.records.slice(0, 4));
      const { records } = await exportLog(host);
      assert.deepEqual(records.slice(0, 2), whole.records.slice(4));
      assert.deepEqual(
        records.slice(2).map(({ kind, key, through }) => [kind, key, through]),
        [["prune", "retention", 4]],
      );
    });

    await t.test("and again as time goes by, while the host runs", async () => {
      clock.set(6, 12);
      await prunedThrough(host, 5);
      assert.match(namesIn(folder).join(), /^evidence-0+1-0+4-\w{8}\.jsonl,evidence-0+5-0+5-\w{8}\.jsonl$/);
    });

    await t.test("grants keep their state, and the parts verify, alone and as one log", async (t) => {
      await expectOn(host, live, CHANGED);
      await expectOn(host, revoked, REVOKED);
      const parts = [...partsIn(folder), (await exportLog(host)).text];
      for (const part of parts) await assertVerifies(part);
      await assertVerifies(parts.join(""), { kept: [saved(t, "kept", whole.text)] });
    });
  });

  test("two hosts that share a folder archive each record once", async (t) => {
    const { clock, restart } = await withOldRecords(t, await postgresStore(await startPostgres(t)));
    const folder = tempDir(t);
    clock.set(9, 12);
    const hosts = await Promise.all(
      [undefined, tempDir(t)].map((dir) => restart(retention("3d", folder), dir)),
    );
    await prunedThrough(hosts[0], 5);
    await eventually("one file", () => namesIn(folder).length === 1);
    const part = readFileSync(join(folder, namesIn(folder).at(-1)), "utf8");
    await assertVerifies(part + (await exportLog(hosts[1])).text);
    assert.equal((await found(hosts[1], { kind: "prune" })).length, 1);
  });

  for (const [name, spoil] of Object.entries({
    "if the folder cannot be made": (t) => join(saved(t, "a-file", ""), "archive"),
    "if the part does not verify": async (t, store) => {
      await store.sql("UPDATE shared_values SET body = replace(body, 'admin', 'owner')");
      return tempDir(t);
    },
  })) {
    test(`deletes nothing, and says so, ${name}`, async (t) => {
      const store = sqliteStore(t);
      const { clock, revoked, restart } = await withOldRecords(t, store);
      const folder = await spoil(t, store);
      clock.set(9, 12);
      const host = await restart(retention("3d", folder));
      await eventually("an error", () => host.output.stderr.includes("could not be archived, and is kept"));
      assert.deepEqual([await store.sql("SELECT count(*) FROM evidence"), namesIn(folder)], ["5", []]);
      await expectOn(host, revoked, REVOKED);
    });
  }

  test("a host does not start with settings that are incomplete or make no sense", async (t) => {
    for (const [settings, message] of [
      [retention("soon", "archive"), /retention\.keep/],
      [retention("0d", "archive"), /retention\.keep/],
      ['[retention]\nkeep = "90d"', /folder/],
      ['[retention]\nfolder = "archive"', /keep/],
    ]) {
      await assertNoStart(sqliteStore(t).host(t, settings), 2, message);
    }
  });

  test("nor with a folder that the agent can write", async (t) => {
    const folder = tempDir(t);
    const start = () => sqliteStore(t).host(t, retention("90d", folder), { agent: 'user = "nobody"' });
    await start();
    chmodSync(folder, 0o777);
    await assertNoStart(start(), 2, new RegExp(folder));
  });
});
