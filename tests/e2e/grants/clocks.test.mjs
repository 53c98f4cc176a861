// No clock revives a grant, and a wrong one does no harm beyond the grants that it ends.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { DAY, fakeClock, HOUR, MINUTE } from "../support/clock.mjs";
import { ALLOW, expect } from "../support/expect.mjs";
import { assertWorks, EXPIRED, expectOn, issue, NO_GRANT, pathOf } from "../support/grants.mjs";
import { regrant, verdict } from "../support/host.mjs";
import { assertVerifies, exportLog, parseLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, postgresStore } from "../support/stores.mjs";

const YEAR = 365 * DAY;
const recordOf = async (host, { record_id }) => (await exportLog(host)).byId.get(record_id);

eachStore("a clock that is set back", async (t, store) => {
  const [source, clock] = [(await startRegistry(t)).source(), fakeClock(t)];
  let host = await clock.host(t, store, source);
  t.beforeEach(() => clock.set(0));

  /** Writes a record of no grant's under a clock that is ahead, and corrects the clock. */
  async function jump(seconds, back = 0) {
    clock.set(seconds);
    const answer = await expectOn(host, { call: { recipient: "agent:b", scope: "read" } }, NO_GRANT);
    clock.set(back);
    return recordOf(host, answer);
  }

  await t.test("does not revive a grant that was seen to expire, and the record says why", async () => {
    const issued = await issue(host);
    await expect(issued, ALLOW);
    clock.set(2 * HOUR);
    const byClock = await recordOf(host, await expect(issued, EXPIRED));
    assert.equal(byClock.case.latest_time, undefined);
    clock.set(0);
    const byRecord = await recordOf(host, await expect(issued, EXPIRED));
    assert.equal(byRecord.case.latest_time, byClock.at);
    const { stdout } = await regrant(["eval"], { input: JSON.stringify(byRecord.case) });
    assert.equal(verdict(JSON.parse(stdout)), EXPIRED);
  });

  await t.test("nor one that was never checked, and ends no grant that outlasts the jump", async () => {
    const [short, long] = [await issue(host), await issue(host, { ttl: "5h" })];
    await jump(2 * HOUR);
    const latest = await jump(4 * HOUR);
    await jump(3 * HOUR);
    assert.equal((await recordOf(host, await expect(short, EXPIRED))).case.latest_time, latest.at);
    const allowed = await recordOf(host, await expect(long, ALLOW));
    assert.equal(allowed.case.latest_time, undefined);
  });

  await t.test("counts only the records since a grant's issue", async () => {
    await jump(YEAR);
    const issued = await issue(host);
    await expect(issued, ALLOW);
    const { at } = await jump(2 * HOUR);
    assert.equal((await recordOf(host, await expect(issued, EXPIRED))).case.latest_time, at);
  });

  await t.test("to before a grant's issue gives `expired` if it is, and else `not_yet_valid`", async () => {
    const [short, long] = [await issue(host), await issue(host, { ttl: "5h" })];
    await jump(2 * HOUR, -DAY);
    await expect(short, EXPIRED);
    await expect(long, "BLOCK not_yet_valid");
    clock.set(0);
    await expect(long, ALLOW);
  });

  await t.test("lets no approval, continuation or further token through", async () => {
    const [pending, paused] = [
      await issue(host, { pending: true }),
      await issue(host, { idempotency_key: "k" }),
    ];
    const { record_id } = await expect(paused, ALLOW);
    const { at } = await jump(2 * HOUR);
    assert.notEqual((await host.request("POST", `${pathOf(pending)}/approve`)).status, 200);
    const approval = (await exportLog(host)).records.findLast(({ kind }) => kind === "approval");
    assert.deepEqual([approval.v, verdict(approval.verdict), approval.case.latest_time], [2, EXPIRED, at]);
    await expect(pending, EXPIRED);
    assert.equal(verdict(await paused.check({ continues: record_id })), EXPIRED);
    await expect(await issue(host, { idempotency_key: "k" }), EXPIRED);
  });

  await t.test("revives nothing after a kill, or once the record is archived", async () => {
    const issued = await issue(host);
    const { at } = await jump(2 * HOUR);
    await assertWorks(host);
    assert.equal((await host.cli(["audit", "archive", "part.jsonl"])).code, 0);
    await host.stop("SIGKILL");
    host = await clock.host(t, store, source, { dir: host.dir });
    assert.equal((await recordOf(host, await expectOn(host, issued, EXPIRED))).case.latest_time, at);
    await assertVerifies(readFileSync(join(host.dir, "part.jsonl"), "utf8") + (await exportLog(host)).text);
  });
});

test("two hosts ten minutes apart", async (t) => {
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t)]);
  const store = await postgresStore(cluster);
  const slow = await store.host(t, registry.source());
  const fast = await fakeClock(t, 10 * MINUTE).host(t, store, registry.source());

  for (const [name, write] of Object.entries({
    "refused it": (issued) => expectOn(fast, issued, EXPIRED),
    "written anything": () => issue(fast),
  })) {
    await t.test(`the slow one refuses a grant once the fast one has ${name}`, async () => {
      const fields = [{ ttl: "5m" }, { ttl: "5m", uses: 9 }, { ttl: "1h" }];
      const [plain, counted, long] = await Promise.all(fields.map((more) => issue(slow, more)));
      for (const issued of [plain, counted, long]) await expect(issued, ALLOW);
      await write(plain);
      for (const issued of [plain, counted]) await expect(issued, EXPIRED);
      assert.equal((await slow.request("GET", pathOf(counted))).body.used, 1);
      for (const host of [slow, fast]) await expectOn(host, long, ALLOW);
    });
  }

  await t.test("it says `expired` even where it has another reason to block", async () => {
    for (const [fields, more] of [[{ pending: true }], [{}, { scope: "write:logs" }]]) {
      const issued = await issue(slow, { ttl: "5m", ...fields });
      await issue(fast);
      assert.equal(verdict(await issued.check(more)), EXPIRED);
    }
  });

  await t.test("the log verifies", async () => assertVerifies((await exportLog(slow)).text));
});

eachStore("one write while the clock is a year ahead", async (t, store) => {
  const clock = fakeClock(t);
  const host = await clock.host(t, store, (await startRegistry(t)).source());
  const parts = [];
  async function archive(...options) {
    const file = join(host.dir, `part-${parts.length}.jsonl`);
    const { code, stderr } = await host.cli(["audit", "archive", file, ...options]);
    assert.equal(code, 0, stderr);
    parts.push(readFileSync(file, "utf8"));
    return parseLog(parts.at(-1));
  }

  await t.test("archiving meanwhile deletes no grant", async () => {
    const [month, decade] = [await issue(host, { ttl: "30d" }), await issue(host, { ttl: "3000d" })];
    clock.set(YEAR);
    await expect(decade, ALLOW);
    await archive();
    clock.set(0);
    await expect(month, EXPIRED);
    await expect(decade, ALLOW);
  });

  await t.test("afterwards, --before still goes by the true time", async () => {
    const issued = await issue(host, { ttl: "30d" });
    const { record_id } = await expect(issued, ALLOW);
    clock.set(HOUR);
    await expect(issued, ALLOW);
    const { records } = await archive("--before", new Date(Date.now() + (HOUR / 2) * 1000).toISOString());
    assert.equal(`r-${records.at(-1).seq}`, record_id);
    await expect(issued, ALLOW);
  });

  await t.test("a part that starts and ends a year ahead deletes no grant that is live now", async () => {
    clock.set(YEAR);
    await archive();
    await issue(host);
    clock.set(0);
    const issued = await issue(host);
    await archive();
    await expect(issued, ALLOW);
    await assertVerifies(parts.join("") + (await exportLog(host)).text);
  });
});
