// Renewal in createGate, against its clock and its store. The rest is in gates-renewal.test.mjs.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { memoryStore } from "regrant";
import { gateOn, grantOn, HOUR } from "./support/granted.mjs";

const START = Date.parse("2026-06-04T20:00:00Z");
const DAY = 24 * HOUR;
const KEYLESS = { token: null, recipient: "ada", scope: "pay" };

/**
 * A grant, and two gates on a store that drops each entry as soon as it may. Before each wait of `gate`, on the
 * store or on the source, it runs `world.onWait`.
 */
async function granted(fields, options) {
  const world = { now: START, user: { role: "admin", team: "a" }, onWait() {} };
  const entries = new Map();
  const get = (key) => (entries.get(key)?.until >= world.now ? entries.get(key).value : undefined);
  const store = {
    get,
    swap: (key, expected, value, keepFor) =>
      get(key) === expected && Boolean(entries.set(key, { value, until: world.now + keepFor })),
    values: (prefix) => [...entries.keys()].flatMap((key) => (key.startsWith(prefix) && get(key)) || []),
  };
  const waiting =
    (step) =>
    async (...args) => {
      await world.onWait();
      return step(...args);
    };
  const [require, clock] = [{ "/role": "admin" }, () => world.now];
  const slowRead = () => {
    world.lastRead = world.user.team;
    return waiting((user) => user)({ ...world.user });
  };
  const slowStore = { ...store, get: waiting(store.get), swap: waiting(store.swap) };
  const gate = gateOn({ require, read: slowRead }, { store: slowStore, clock, ...options });
  const other = gateOn({ require, read: () => world.user }, { store, clock });
  const made = await grantOn(gate, fields);
  const renewAsHolder = (more) => gate.renewAsHolder({ token: made.call.token, recipient: "ada", ...more });
  return { world, gate, other, id: made.grant.grant_id, renewAsHolder, ...made };
}

/** Runs `act` once for each of its waits. During that wait, the team changes and another gate renews the grant. */
async function* renewingAtEachWait(fields, act, prepare) {
  for (let position = 0; ; position++) {
    const made = await granted(fields);
    const prepared = await prepare?.(made);
    let waitsLeft = position;
    made.world.onWait = () => {
      if (waitsLeft-- !== 0) return;
      made.world.user.team = "b";
      return made.other.renew(made.id);
    };
    const outcome = await act(made, prepared);
    if (waitsLeft >= 0) return assert.ok(position > 3);
    yield { outcome, grant: await made.other.get(made.id) };
  }
}

for (const [name, uses, prepare] of [
  ["a check", null],
  ["a check that spends a use", 2],
  ["a continuation", 2, ({ check }) => check()],
]) {
  test(`${name} that races with a renewal decides on the new snapshot and a new read`, async () => {
    const act = async ({ check, world }, earlier) => {
      const { reason } = await check({ continues: earlier?.record_id });
      return [reason, world.lastRead];
    };
    for await (const { outcome, grant } of renewingAtEachWait({ uses }, act, prepare)) {
      assert.deepEqual(outcome, ["source_unchanged", "b"]);
      assert.deepEqual([grant.source_snapshot.team, grant.used], ["b", uses ? 1 : 0]);
    }
  });
}

test("of two renewals that race, the earlier reading never replaces the later", async () => {
  for (const renew of [({ gate, id }) => gate.renew(id), ({ renewAsHolder }) => renewAsHolder()]) {
    for await (const { outcome, grant } of renewingAtEachWait({ renew_for: "1d" }, renew))
      assert.deepEqual([outcome.source_snapshot.team, grant.source_snapshot.team], ["b", "b"]);
  }
});

test("a renewal keeps a use that was spent during its read", async () => {
  const { world, gate, other, id, call } = await granted({ uses: 100 });
  let spent = 0;
  world.onWait = () => spent < 20 && other.check(call).then(() => spent++);
  assert.equal((await gate.renew(id)).used, spent);
});

test("a check whose grant is renewed without end gives up", async () => {
  const { world, other, id, check } = await granted();
  world.onWait = () => other.renew(id);
  await assert.rejects(check(), { code: "store_unavailable" });
});

test("an issuer's renewals keep every token of a grant, used or not", async () => {
  const fields = { ttl: "20d", idempotency_key: "shared" };
  const { world, gate, id, reason } = await granted(fields);
  const second = await grantOn(gate, fields);
  for (const _ of Array(5)) {
    world.now += 45 * DAY;
    await gate.renew(id);
  }
  world.now += 19 * DAY;
  assert.deepEqual([await reason(), await second.reason()], ["source_unchanged", "source_unchanged"]);
  world.now += 32 * DAY;
  assert.equal(await reason(), "no_grant");
});

test("a grant that lies unused is kept for as long as its holder may renew it", async () => {
  const { world, check, reason, renewAsHolder, grant } = await granted({ renew_for: "90d" });
  world.now += 90 * DAY - 60_000;
  assert.equal((await check()).renewable, true);
  assert.equal((await renewAsHolder()).expires_at, grant.renew_until);
  assert.equal(await reason(), "source_unchanged");
  world.now += 60_000;
  assert.deepEqual([await reason(), (await check()).renewable], ["expired", undefined]);
});

test("a call is not continued twice, though renewals outlast the mark of the first time", async () => {
  const { world, gate, id, check, reason } = await granted({ uses: 5 });
  const continues = (await check()).record_id;
  await check({ continues });
  for (const _ of Array(3)) {
    world.now += 20 * DAY;
    await gate.renew(id);
    assert.equal(await reason({ continues }), "used_up");
  }
  assert.equal(await reason({ continues: (await check()).record_id }), "source_unchanged");
});

test("a clock that is set back revives neither a renewed lifetime nor renew_for", async () => {
  const { world, other, id, reason, renewAsHolder } = await granted({ renew_for: "3h" });
  const seeAndSetBack = async (time) => {
    for (world.now of [time - 1, time]) await other.check(KEYLESS);
    world.now = time - 60_000;
  };
  world.now += HOUR;
  await renewAsHolder();
  await seeAndSetBack(START + 2 * HOUR);
  assert.deepEqual([await reason(), (await other.get(id)).state], ["expired", "expired"]);
  await seeAndSetBack(START + 3 * HOUR);
  await assert.rejects(renewAsHolder(), { reason: "too_late" });
});

test("after a jump is corrected, an issuer's renewal works", async () => {
  const { world, gate, id, reason } = await granted();
  for (world.now of [START + 10 * DAY, START]) assert.equal(await reason(), "expired");
  assert.deepEqual([(await gate.renew(id)).state, await reason()], ["active", "source_unchanged"]);
});

test("onRenewal gets who renewed and what changed, and its failure is an error", async () => {
  const onRenewal = mock.fn();
  const { world, gate, id, renewAsHolder } = await granted({ renew_for: "1d" }, { onRenewal });
  world.user.team = "b";
  const grant = await renewAsHolder({ reference: "call-1" });
  const event = {
    by: "holder",
    reference: "call-1",
    before: { role: "admin", team: "a" },
    changed: ["/team"],
  };
  assert.deepEqual(onRenewal.mock.calls[0].arguments, [grant, event]);
  onRenewal.mock.mockImplementation(() => Promise.reject(new Error("disk full")));
  await assert.rejects(gate.renew(id), { code: "gate_failure" });
});

test("covers, get and list write nothing, and staleness is written only when it changes", async () => {
  const memory = memoryStore();
  const store = { ...memory, swap: mock.fn(memory.swap) };
  let [now, seen] = [START, 0];
  const gate = gateOn({ read: () => ({ seen: seen++ }) }, { store, clock: () => now });
  const { call, check, grant } = await grantOn(gate);
  store.swap.mock.resetCalls();
  for (const _ of Array(5)) await check();
  now += 2 * HOUR;
  await Promise.all([gate.covers(call), gate.get(grant.grant_id), gate.list()]);
  assert.equal(store.swap.mock.callCount(), 1);
});
