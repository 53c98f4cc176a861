// Chains in the in-process gate, where a test needs a clock or a store of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { childOf, seeded, sharedStore } from "./support/chains.mjs";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const ALLOWED = ["source_unchanged", undefined];

async function issued(gate, fields) {
  const request = { recipient: "ada", scope: "read:*", source: "roles", ttl: "1h", ...fields };
  const { token, grant } = await gate.issue(request);
  const check = () => gate.check({ token, recipient: request.recipient, scope: "read:logs" });
  return { token, id: grant.grant_id, check };
}

test("siblings on two gates never overspend, and lose no use that could be made", async () => {
  for (let seed = 1; seed <= 12; seed++) {
    const below = seeded(seed * 7919);
    const shared = sharedStore(async () => {
      for (let turns = below(3); turns > 0; turns--) await setImmediate();
    });
    const gates = [0, 1].map(() => shared.open({ storeTimeout: "1m" }));
    const uses = 1 + below(8);
    const root = await issued(gates[0], { delegable: true, uses });
    const children = [];
    for (let n = 0; n < 3; n++) children.push(await childOf(gates[n % 2], root, { uses: 1 + below(3) }));
    const allowed = await Promise.all(
      children.map(async ({ call, request }) => {
        const records = await Promise.all([0, 1, 0, 1].map((n) => gates[n].check(call)));
        const count = records.filter(({ decision }) => decision === "ALLOW").length;
        assert.ok(count <= request.uses, `seed ${seed}`);
        return count;
      }),
    );
    const sum = (counts) => counts.reduce((a, b) => a + b);
    const expected = Math.min(uses, sum(children.map(({ request }) => request.uses)));
    assert.deepEqual(
      [sum(allowed), (await gates[1].get(root.id)).used],
      [expected, expected],
      `seed ${seed}`,
    );
  }
});

test("a child that is revoked while its parent's use is being written is blocked", async () => {
  let interrupt;
  const shared = sharedStore((method, key) => interrupt?.(method, key));
  const gate = shared.open();
  const root = await issued(gate, { delegable: true, uses: 5 });
  const child = await childOf(gate, root);
  interrupt = async (method, key) => {
    if (method !== "swap" || key !== `grant/${root.id}`) return;
    interrupt = undefined;
    await shared.open().revoke(child.id);
  };
  assert.deepEqual(await child.verdict(), ["revoked", undefined]);
});

test("a child expires with its root, whatever the clock then does, and comes back with its renewal", async () => {
  const shared = sharedStore();
  const gate = shared.open();
  const root = await issued(gate, { delegable: true });
  const child = await childOf(gate, root, { ttl: "1d" });
  for (const step of [HOUR, -HOUR / 2]) {
    shared.now += step;
    assert.deepEqual([await child.verdict(), await child.state()], [["expired", root.id], "expired"]);
  }
  const { expires_at } = await gate.renew(root.id);
  assert.deepEqual([await child.verdict(), (await gate.get(child.id)).expires_at], [ALLOWED, expires_at]);
});

test("an approver's expiry voids no approval, and the store keeps a grant longer than what rests on it", async () => {
  const shared = sharedStore();
  const gate = shared.open();
  const approver = await issued(gate, { recipient: "lead", may_approve: true });
  const request = await issued(gate, { pending: true, delegable: true, uses: 9, ttl: "100d" });
  await gate.approve(request.id, { token: approver.token });
  const child = await childOf(gate, request, { ttl: "200d", uses: 3 });
  for (const step of [
    async () => assert.deepEqual([await child.verdict(), await child.state()], [ALLOWED, "active"]),
    () => gate.renew(approver.id),
    () => gate.revoke(child.id),
  ]) {
    shared.now += 20 * DAY;
    await step();
    const [first, second, third] = [child, request, approver].map(({ id }) =>
      shared.keptUntil.get(`grant/${id}`),
    );
    assert.ok(first < second && second < third);
  }
});

test("a child whose parent the store has lost is revoked", async () => {
  const shared = sharedStore();
  const gate = shared.open();
  const root = await issued(gate, { delegable: true });
  const child = await childOf(gate, root);
  shared.dropped.add(`grant/${root.id}`);
  assert.deepEqual([await child.verdict(), await child.state()], [["revoked", undefined], "revoked"]);
});

test("an agent may not ask to delegate or to approve", async () => {
  const gate = sharedStore().open();
  for (const field of ["delegable", "may_approve"])
    await assert.rejects(issued(gate, { pending: true, from_agent: true, [field]: true }), {
      code: "forbidden",
    });
});

test("every grant of a chain is stored in format 2, and no token is stored or reported", async () => {
  const shared = sharedStore();
  const reports = [];
  const gate = shared.open({ onDecision: (record, event) => reports.push({ record, event }) });
  const approver = await issued(gate, { recipient: "lead", may_approve: true });
  const [request, root] = [await issued(gate, { pending: true }), await issued(gate, { delegable: true })];
  await gate.approve(request.id, { token: approver.token });
  const child = await childOf(gate, root, { reference: "call-1" });
  shared.users.lead = { role: "viewer" };
  await request.check();
  assert.deepEqual(
    reports.map(({ event }) => [event.kind, event.subject, event.reference]),
    [
      ["approval", "ada", undefined],
      ["delegation", "ada", "call-1"],
      ["check", "lead", undefined],
    ],
  );
  assert.deepEqual(
    shared.inner.values("grant/").map((text) => JSON.parse(text).v),
    [2, 2, 2, 2],
  );
  const written = JSON.stringify([reports, shared.inner.values(""), [...shared.keptUntil.keys()]]);
  for (const { token } of [approver, request, root, child]) assert.ok(!written.includes(token));
});

test("there is no child if onDecision fails, or if the parent is revoked while it runs", async () => {
  const shared = sharedStore();
  const gate = shared.open();
  const root = await issued(gate, { delegable: true });
  const failing = shared.open({ onDecision: () => Promise.reject(new Error("the log is full")) });
  await assert.rejects(childOf(failing, root), { code: "gate_failure" });
  const revoking = shared.open({ onDecision: () => gate.revoke(root.id) });
  await assert.rejects(childOf(revoking, root), { code: "not_delegable" });
  assert.equal((await gate.list()).grants.length, 1);
});
