// `limits`, and asking whether a grant covers a call, on both gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allows, ExactNumber } from "regrant";
import { INSTANT, onBothGates } from "./support/both-gates.mjs";
import { VIEWER } from "./support/world.mjs";

const UP_TO_100 = [{ at: "/amount", min: 0, max: 100 }];

await onBothGates(({ gate, granted }) => {
  test("a call out of bounds is blocked without a read, and numbers compare exactly", async () => {
    const { user, grant, reason } = await granted({ limits: UP_TO_100 });
    assert.deepEqual(grant.limits, UP_TO_100);
    for (const amount of [-1, 101, new ExactNumber("100.00000000000000001"), "5", null])
      assert.equal(await reason({ arguments: { amount } }), "wrong_arguments", String(amount));
    assert.deepEqual([await reason(), user.reads], ["wrong_arguments", 1]);
    assert.equal(await reason({ arguments: { amount: 100 } }), "source_unchanged");
  });

  test("a bound keeps all its digits in the store", async () => {
    const limits = [{ at: "/n", max: 2n ** 60n }];
    const { id, reason } = await granted({ limits });
    assert.deepEqual((await gate.get(id)).limits, limits);
    assert.equal(await reason({ arguments: { n: 2n ** 60n } }), "source_unchanged");
    assert.equal(await reason({ arguments: { n: 2n ** 60n + 1n } }), "wrong_arguments");
  });

  test("a limit with a scope applies only there", async () => {
    const { reason } = await granted({ limits: [{ scope: "read:files", at: "/paths/*", under: "/srv" }] });
    const read = (...paths) => reason({ scope: "read:files", arguments: { paths } });
    assert.deepEqual(
      [await reason(), await read("/srv/a"), await read("/srv/a", "/srv/../etc"), await read("/srvx")],
      ["source_unchanged", "source_unchanged", "wrong_arguments", "wrong_arguments"],
    );
  });

  test("a pending grant with limits is approved, and keeps them", async () => {
    const { id, reason } = await granted({ pending: true, limits: UP_TO_100 });
    await gate.approve(id);
    assert.equal(await reason({ arguments: { amount: 101 } }), "wrong_arguments");
    assert.equal(await reason({ arguments: { amount: 1 } }), "source_unchanged");
  });

  test("limits are part of a repeated request, and a grant with none has no such field", async () => {
    const { request } = await granted({ limits: UP_TO_100, idempotency_key: "limited" });
    await assert.rejects(gate.issue({ ...request, limits: [] }), { code: "conflict" });
    const { grant } = await granted({ limits: [] });
    for (const field of ["limits", "renew_until", "renewed_at"]) assert.ok(!(field in grant), field);
  });

  test("a bound that is misspelt or unset is an error", async () => {
    for (const bounds of [
      {},
      { maximum: 1 },
      { min: 0, max: null },
      { min: 0, max: undefined },
      { under: "srv" },
    ])
      await assert.rejects(granted({ limits: [{ at: "/a", ...bounds }] }), {
        code: "invalid",
        message: /limits/,
      });
  });

  test("covers reads and spends nothing, and its answer permits nothing", async () => {
    const { user, id, call, state } = await granted({ limits: UP_TO_100, uses: 1 });
    const covers = (more) => gate.covers({ ...call, arguments: { amount: 5 }, ...more });
    user.answer = VIEWER;
    assert.deepEqual(await covers(), { covered: true, reason: null });
    assert.equal(allows(await covers()), false);
    for (const [reason, more] of Object.entries({
      wrong_arguments: { arguments: { amount: 500 } },
      wrong_scope: { scope: "write:logs" },
      wrong_recipient: { recipient: "other" },
      no_grant: { token: null },
    }))
      assert.deepEqual(await covers(more), { covered: false, reason });
    assert.deepEqual([user.reads, await state()], [1, "active"]);
    await gate.revoke(id);
    assert.equal((await covers()).reason, "revoked");
    await assert.rejects(covers({ argument: {} }), { code: "invalid" });
  });

  test("an expired grant covers a call only if its holder may renew it", async () => {
    const coverage = async (fields) => gate.covers((await granted({ ttl: INSTANT, ...fields })).call);
    assert.deepEqual(await coverage(), { covered: false, reason: "expired" });
    assert.deepEqual(await coverage({ renew_for: "1h" }), { covered: true, reason: null });
    assert.equal((await coverage({ renew_for: "1h", limits: UP_TO_100 })).covered, false);
  });
});
