// No clock revives a grant of createGate.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { memoryStore } from "regrant";
import { admin, gateOn, grantOn, HOUR, REQUEST } from "./support/granted.mjs";

const START = Date.parse("2026-06-04T20:00:00.500Z");
const YEAR = 365 * 24 * HOUR;
const KEYLESS = { token: null, recipient: "ada", scope: "pay" };

/** Two gates on one store. `time.now` is the clock of all three. */
function twoGates(source) {
  const time = { now: START };
  const clock = () => time.now;
  const memory = memoryStore(clock);
  const store = { ...memory, swap: mock.fn(memory.swap) };
  return { time, store, gate: gateOn(source, { store, clock }), other: gateOn(source, { store, clock }) };
}

const WITNESSES = {
  "a check of the grant": (gate, { call }) => gate.check(call),
  "a check of another grant": (gate, _, lasting) => gate.check(lasting.call),
  "a check with no token": (gate) => gate.check(KEYLESS),
  "an issue": (gate) => gate.issue(REQUEST),
  "an issue that is refused": (gate) => assert.rejects(gate.issue({ ...REQUEST, subject: "down" })),
  "an approval of another grant": (gate, _, lasting) => gate.approve(lasting.grant.grant_id),
};

for (const [name, witness] of Object.entries(WITNESSES)) {
  test(`a grant stays expired once ${name} has seen its expiry, to the millisecond`, async () => {
    const { time, gate, other } = twoGates({ read: (subject) => (subject === "down" ? undefined : admin()) });
    const [brief, lasting] = [await grantOn(gate), await grantOn(gate, { ttl: "2h" })];
    for (const [seen, expected] of [
      [HOUR - 1, "source_unchanged"],
      [HOUR, "expired"],
    ]) {
      time.now = START + seen;
      await witness(other, brief, lasting);
      time.now = START + 1;
      assert.deepEqual([await brief.reason(), await lasting.reason()], [expected, "source_unchanged"]);
    }
  });
}

test("an expiry within the second of issue, or between two milliseconds, is seen too", async () => {
  for (const [ttl, seen] of [
    ["200ms", [200]],
    ["200.4ms", [200, 201]],
  ]) {
    const { time, gate } = twoGates();
    const { reason } = await grantOn(gate, { ttl });
    for (const elapsed of seen) {
      time.now = START + elapsed;
      await gate.check(KEYLESS);
    }
    time.now = START;
    assert.equal(await reason(), "expired", ttl);
  }
});

test("a time that an issue sees after its read counts, though no grant comes of it", async () => {
  const read = (subject) => {
    if (subject === "ada") return admin();
    time.now += HOUR;
    return null;
  };
  const { time, gate } = twoGates({ read });
  const { reason } = await grantOn(gate);
  await assert.rejects(grantOn(gate, { subject: "gone" }), { code: "unjustified" });
  time.now = START;
  assert.equal(await reason(), "expired");
});

test("an expired request cannot be approved after the clock is set back", async () => {
  const { time, gate } = twoGates();
  const { grant } = await grantOn(gate, { pending: true });
  for (time.now of [START + HOUR, START])
    await assert.rejects(gate.approve(grant.grant_id), { code: "not_approvable", message: /expired/ });
});

test("a request that expires while its approval is logged is not approved", async () => {
  let now = START;
  const gate = gateOn({}, { clock: () => now, onDecision: () => (now += HOUR) });
  const { grant } = await grantOn(gate, { pending: true });
  await assert.rejects(gate.approve(grant.grant_id), { code: "not_approvable", message: /expired/ });
});

test("after a jump is corrected, new grants work and old ones stay dead", async () => {
  const { time, gate } = twoGates();
  const dead = [];
  for (const jump of [YEAR, 2 * HOUR, 2 * YEAR]) {
    const grant = await grantOn(gate);
    assert.equal(await grant.reason(), "source_unchanged");
    for (const { reason } of dead) assert.equal(await reason(), "expired");
    time.now = START + jump;
    await gate.check(KEYLESS);
    time.now = START;
    dead.push(grant);
  }
  for (const { reason } of dead) assert.equal(await reason(), "expired");
});

test("a gate that is ten minutes behind refuses what the other has seen expire", async () => {
  let now = START;
  const store = memoryStore();
  const [ahead, behind] = [600_000, 0].map((skew) => gateOn({}, { store, clock: () => now + skew }));
  await ahead.check(KEYLESS);
  const { reason } = await grantOn(behind);
  now += HOUR - 600_000;
  assert.equal(await reason(), "source_unchanged");
  await ahead.check(KEYLESS);
  assert.equal(await reason(), "expired");
});

test("a moment a year ahead makes the memory store drop nothing", async () => {
  const { time, gate, store } = twoGates();
  const request = { idempotency_key: "once", ttl: "720h" };
  const { grant } = await grantOn(gate, request);
  time.now = START + YEAR;
  await gate.revoke(grant.grant_id);
  assert.ok(store.swap.mock.calls.at(-1).arguments[3] > 720 * HOUR, "it is kept beyond its true expiry");
  time.now = START + 20 * YEAR;
  for (let index = 0; index < 3000; index++) store.swap(`filler/${index}`, undefined, "", HOUR);
  time.now = START;
  assert.equal(await (await grantOn(gate, request)).reason(), "revoked");
});

test("checks store the time about once a second, however many there are", async () => {
  const { time, gate, store } = twoGates();
  await grantOn(gate);
  store.swap.mock.resetCalls();
  for (; time.now <= START + 3000; time.now += 10)
    await Promise.all([gate.check(KEYLESS), gate.check(KEYLESS)]);
  assert.equal(store.swap.mock.callCount(), 3);
});

test("a clock in the wrong unit is an error, and harms no grant", async () => {
  const { time, gate } = twoGates();
  const { reason } = await grantOn(gate);
  time.now = START * 1000;
  await assert.rejects(reason(), { code: "invalid", field: "clock" });
  time.now = START;
  assert.equal(await reason(), "source_unchanged");
});

test("a damaged entry of times gives no verdict", async () => {
  for (const damage of ["", "null", "{}", '{"epoch":0,"time":"soon","earlier":[],"due":0}']) {
    const { gate, store } = twoGates();
    const { check } = await grantOn(gate);
    store.swap("clock", store.get("clock"), damage, HOUR);
    await assert.rejects(check(), { code: "store_unavailable" }, damage);
  }
});

test("under a clock that jumps at random, exactly the grants whose expiry was seen are expired", async () => {
  let seed = 13;
  const below = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const { time, gate, other } = twoGates();
  const grants = [];
  for (let step = 0; step < 3000; step++) {
    time.now += below(20) === 0 ? below(10_000) - 5500 : below(120);
    for (const grant of grants) grant.isDead ||= time.now >= grant.expiresAt;
    const chosen = below(4) > 0 && grants.at(-1 - below(30));
    const either = below(2) ? gate : other;
    if (chosen) {
      const { reason } = await either.check(chosen.call);
      assert.equal(reason === "expired", chosen.isDead, `step ${step}`);
    } else {
      const ttl = 1 + below(6000);
      grants.push({
        ...(await grantOn(either, { ttl: `${ttl}ms` })),
        expiresAt: time.now + ttl,
        isDead: false,
      });
    }
  }
});
