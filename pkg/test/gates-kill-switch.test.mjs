// Revoking all that a recipient or a subject has, on both gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { INSTANT, onBothGates } from "./support/both-gates.mjs";
import { childOf } from "./support/chains.mjs";

const idsOf = ({ grants }) => grants.map(({ grant_id }) => grant_id).sort();

await onBothGates(({ world, gate, granted }) => {
  test("a recipient's grants are revoked in every state, with all that rests on them", async () => {
    const user = world.addUser();
    const held = [];
    for (const fields of [
      { delegable: true },
      { may_approve: true },
      { pending: true },
      { ttl: INSTANT },
      { uses: 1 },
    ])
      held.push(await granted(fields, user));
    const [root, approver] = held;
    await held.at(-1).check();
    await gate.revoke((await granted({}, user)).id);
    const [child, approved, bystander] = [
      await childOf(gate, root),
      await granted({ pending: true }),
      await granted(),
    ];
    await gate.approve(approved.id, { token: approver.token });
    const all = [...held, child, approved];

    const dry = await gate.revokeAll({ recipient: user.name, dry_run: true });
    assert.deepEqual([dry.count, dry.dry_run, idsOf(dry)], [7, true, all.map(({ id }) => id).sort()]);
    assert.deepEqual(
      dry.grants.find(({ grant_id }) => grant_id === child.id),
      {
        grant_id: child.id,
        recipient: "helper",
        scope: "read:logs",
        source: "directory",
        subject: user.name,
        rests_on: root.id,
      },
    );
    assert.equal((await child.check()).decision, "ALLOW");

    assert.deepEqual(await gate.revokeAll({ recipient: user.name }), { ...dry, dry_run: false });
    for (const { check, state } of all)
      assert.deepEqual([(await check()).reason, await state()], ["revoked", "revoked"]);
    assert.equal(await bystander.reason(), "source_unchanged");
    assert.deepEqual(await gate.revokeAll({ recipient: user.name }), {
      count: 0,
      grants: [],
      dry_run: false,
    });
    assert.equal(await (await granted({}, user)).reason(), "source_unchanged");
  });

  test("a subject's grants are revoked whoever holds them", async () => {
    const [user, other] = [world.addUser(), world.addUser()];
    const onUser = await granted({ subject: user.name }, other);
    const heldByUser = await granted({ subject: other.name }, user);
    assert.deepEqual(idsOf(await gate.revokeAll({ subject: user.name })), [onUser.id]);
    assert.deepEqual([await onUser.state(), await heldByUser.state()], ["revoked", "active"]);
  });

  test("revoking a child's recipient leaves its parent", async () => {
    const root = await granted({ delegable: true });
    const child = await childOf(gate, root, { recipient: "dismissed" });
    assert.deepEqual(idsOf(await gate.revokeAll({ recipient: "dismissed" })), [child.id]);
    assert.deepEqual([await child.verdict(), await root.state()], [["revoked", undefined], "active"]);
  });

  test("it takes exactly one name", async () => {
    const named = { recipient: "a" };
    for (const request of [
      undefined,
      {},
      { subject: "" },
      { recipient: null },
      { ...named, subject: "b" },
      { ...named, dryRun: true },
    ])
      await assert.rejects(gate.revokeAll(request), { code: "invalid" });
  });
});
