// createGate on a store that is slow, silent or broken.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { memoryStore } from "regrant";
import { admin, gateOn, granted, grantOn, HOUR, REQUEST } from "./support/granted.mjs";

/** Runs `act` once for each of its waits, on the store or on the source. During that wait, the grant is revoked. */
async function revokingAtEachWait({ fields, prepare, act, byOtherGate }) {
  const outcomes = [];
  for (let position = 0; ; position++) {
    const memory = memoryStore();
    let waitsLeft = Infinity;
    const slowly =
      (step) =>
      async (...args) => {
        await setImmediate();
        if (waitsLeft-- === 0) await (byOtherGate ? other : gate).revoke(made.grant.grant_id);
        return step(...args);
      };
    const store = { ...memory, get: slowly(memory.get), swap: slowly(memory.swap) };
    const source = {
      read: slowly(() => ({ ...admin(), v: 1 })),
      version: "/v",
      require: { "/role": "admin" },
    };
    const [gate, other] = [0, 1].map(() => gateOn(source, { store, clock: () => HOUR }));
    const made = await grantOn(gate, fields);
    const prepared = await prepare?.(made);
    waitsLeft = position;
    const outcome = await act({ gate, ...made }, prepared);
    if (waitsLeft >= 0) return { outcomes, undisturbed: outcome };
    assert.equal((await gate.get(made.grant.grant_id)).status, "revoked");
    outcomes.push(outcome);
  }
}

const continuation = {
  prepare: ({ check }) => check(),
  act: ({ reason }, { record_id }) => reason({ continues: record_id }),
};

const outcomeOf = (change) =>
  change.then(
    () => "source_unchanged",
    ({ record, reason }) => record?.reason ?? reason,
  );

const RACES = {
  "a check": { act: ({ reason }) => reason() },
  "a check that spends a use": { act: ({ reason }) => reason(), fields: { uses: 2 } },
  "a continuation": continuation,
  "a continuation of the last use": { ...continuation, fields: { uses: 1 } },
  "a holder's renewal": {
    fields: { renew_for: "1d" },
    act: ({ gate, call: { token, recipient } }) => outcomeOf(gate.renewAsHolder({ token, recipient })),
  },
  "an issuer's renewal": { act: ({ gate, grant }) => outcomeOf(gate.renew(grant.grant_id)) },
  "an approval": {
    fields: { pending: true },
    act: ({ gate, grant }) => outcomeOf(gate.approve(grant.grant_id)),
  },
};

for (const [name, race] of Object.entries(RACES)) {
  for (const byOtherGate of [false, true]) {
    test(`${name} loses to a revocation by ${byOtherGate ? "another" : "the same"} gate, wherever it waits`, async () => {
      const { outcomes, undisturbed } = await revokingAtEachWait({ ...race, byOtherGate });
      assert.deepEqual([new Set(outcomes), undisturbed], [new Set(["revoked"]), "source_unchanged"]);
    });
  }
}

test("a continuation is not lost to other checks that spend uses meanwhile", async () => {
  const memory = memoryStore();
  const store = { ...memory, swap: (...args) => setImmediate().then(() => memory.swap(...args)) };
  const { check, call, reason } = await granted({ store, fields: { uses: 2 } });
  const continues = (await check()).record_id;
  const [continued, fresh] = await Promise.all([reason({ continues }), gateOn({}, { store }).check(call)]);
  assert.deepEqual([continued, fresh.reason], ["source_unchanged", "source_unchanged"]);
});

/** Makes the store faulty, and expects each call that writes to fail in good time. */
async function assertUnavailable(fault, storeTimeout) {
  const store = memoryStore();
  let v = 0;
  const gate = gateOn({ read: () => ({ ...admin(), v: v++ }), version: "/v" }, { store, storeTimeout });
  const [active, pending] = [await grantOn(gate), await grantOn(gate, { pending: true })];
  Object.assign(store, fault);
  const { grant_id } = pending.grant;
  for (const call of [
    active.check,
    () => gate.issue(REQUEST),
    () => gate.approve(grant_id),
    () => gate.revoke(grant_id),
  ])
    await assert.rejects(call(), { code: "store_unavailable" }, String(call));
  return gate;
}

test("a store that goes silent is unavailable at storeTimeout", async () => {
  const silent = () => new Promise(() => {});
  await assertUnavailable({ swap: silent }, 20);
  const gate = await assertUnavailable({ get: silent, values: silent }, "20ms");
  await assert.rejects(gate.list(), { code: "store_unavailable" });
});

test("a swap that never succeeds is given up, after so many tries or at storeTimeout", async () => {
  // Each ends the test if it is called too often, where an endless loop would hang it.
  const losing = (limit, answer) => {
    let calls = 0;
    return { swap: () => ++calls > limit || answer() };
  };
  await assertUnavailable(
    losing(4000, () => false),
    "1m",
  );
  await assertUnavailable(
    losing(400, () => new Promise((resolve) => setTimeout(resolve, 2, false))),
    50,
  );
});
