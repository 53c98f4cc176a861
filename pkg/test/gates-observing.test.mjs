// A source that is only observed, on both gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allows, guard } from "regrant";
import { grantFor, onBothGates } from "./support/both-gates.mjs";
import { status, VIEWER } from "./support/world.mjs";

const RULES = { watch: ["/role"], require: { "/role": "admin" } };
const SOURCES = { directory: { ...RULES, mode: "observe" } };

const outcome = (record) => [record.decision, record.enforced, allows(record)];

await onBothGates(({ world, gate, granted, start }) => {
  test("a change or an outage is let through with its true decision, and a BLOCK is not", async () => {
    const { user, check, state } = await granted();
    assert.deepEqual(outcome(await check()), ["ALLOW", undefined, true]);
    user.answer = VIEWER;
    assert.deepEqual(outcome(await check()), ["REFUSED_STALE", false, true]);
    assert.equal(await state(), "stale");
    user.answer = status(503);
    assert.deepEqual(outcome(await check()), ["REFUSED_UNREACHABLE", false, true]);
    assert.deepEqual(outcome(await check({ scope: "write:logs" })), ["BLOCK", undefined, false]);
  });

  test("a call that is let through spends a use, and can be continued once", async () => {
    const { user, check, reason } = await granted({ uses: 1 });
    user.answer = VIEWER;
    const { record_id: continues, enforced } = await check();
    assert.deepEqual([enforced, await reason()], [false, "used_up"]);
    assert.deepEqual(outcome(await check({ continues })), ["REFUSED_STALE", false, true]);
    assert.equal(await reason({ continues }), "used_up");
  });

  test("issuing, approving and an approved grant are enforced", async () => {
    const [waiting, approved] = [await granted({ pending: true }), await granted({ pending: true, uses: 5 })];
    await gate.approve(approved.id);
    waiting.user.answer = approved.user.answer = VIEWER;
    await assert.rejects(gate.issue(waiting.request), { code: "unjustified" });
    await assert.rejects(gate.approve(waiting.id), ({ record }) => !allows(record));
    assert.deepEqual(outcome(await approved.check()), ["REFUSED_STALE", undefined, false]);
  });

  test("a guard goes ahead, reports the record, and renews nothing", async () => {
    const { user, call, id } = await granted({ renew_for: "1h" });
    const seen = [];
    const run = guard(() => "ran", { gate, ...call, onDecision: (record) => seen.push(outcome(record)) });
    user.answer = VIEWER;
    assert.deepEqual([await run(), seen, user.reads], ["ran", [["REFUSED_STALE", false, true]], 2]);
    await gate.revoke(id);
    await assert.rejects(run(), /BLOCK revoked/);
  });

  test("enforcing keeps the grants that were issued while observing", async (t) => {
    let own = await start(world, SOURCES);
    t.after(() => own.close());
    const { user, call } = await grantFor(own.gate, world.addUser());
    own = await own.restart({ directory: { ...RULES, mode: "enforce" } });
    assert.equal((await own.gate.check(call)).decision, "ALLOW");
    user.answer = VIEWER;
    assert.deepEqual(outcome(await own.gate.check(call)), ["REFUSED_STALE", undefined, false]);
  });
}, SOURCES);
