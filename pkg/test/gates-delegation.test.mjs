// Delegation, on both gates. What needs a clock or a store of one's own is in chains-store.test.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { INSTANT, onBothGates } from "./support/both-gates.mjs";
import { childOf, seeded } from "./support/chains.mjs";
import { ADMIN, holdNextRead, PROMOTED, status, VIEWER } from "./support/world.mjs";

const SOURCES = {
  observed: { watch: ["/role"], mode: "observe" },
  counted: { watch: ["/role"], require: { "/role": "admin" }, version: "/v" },
};
const ALLOWED = ["source_unchanged", undefined];

await onBothGates(({ world, gate, granted }) => {
  const rootOf = (fields, user) => granted({ delegable: true, ...fields }, user);

  test("a child has its root's source and subject, and its own token and recipient", async () => {
    const root = await rootOf();
    const child = await childOf(gate, root, { ttl: "1d" });
    const { parent, source, subject, source_snapshot, compare, expires_at, ttl_hours, delegable } =
      child.grant;
    assert.deepEqual([parent, source, subject], [root.id, "directory", root.user.name]);
    assert.deepEqual([source_snapshot, compare, delegable], [undefined, {}, undefined]);
    assert.deepEqual([expires_at, ttl_hours, root.grant.delegable], [root.grant.expires_at, 24, true]);
    assert.deepEqual(await gate.get(child.id), child.grant);
    const reads = root.user.reads;
    const record = await child.check();
    assert.deepEqual([record.decision, record.grant_id, record.via], ["ALLOW", child.id, undefined]);
    assert.ok(record.ttl_remaining_hours <= 1);
    assert.equal(root.user.reads, reads + 1);
    assert.deepEqual(await child.verdict({ recipient: root.user.name }), ["wrong_recipient", undefined]);
    assert.deepEqual(await child.verdict({ scope: "read:mail" }), ["wrong_scope", undefined]);
  });

  test("an unknown or undelegable parent, a wider scope and a ninth grant are forbidden", async () => {
    const forbidden = (parent, fields) =>
      assert.rejects(childOf(gate, parent, fields), { code: "forbidden" });
    let last = await rootOf();
    await forbidden({ token: "rg_unknown" });
    await forbidden({ token: last.id });
    await forbidden(await granted());
    await forbidden(await childOf(gate, last));
    await forbidden(last, { scope: "read:logs tool:pay" });
    for (let length = 1; length < 8; length++) last = await childOf(gate, last, { delegable: true });
    await forbidden(last);
    assert.deepEqual(await last.verdict(), ALLOWED);
  });

  test("what a child cannot have is refused by name", async () => {
    const root = await rootOf();
    await assert.rejects(childOf(gate, {}), { code: "invalid", field: "token" });
    const faults = {
      source: "whole",
      subject: "a",
      pending: true,
      renew_for: "1d",
      may_approve: true,
      uses: 0,
    };
    for (const [field, value] of Object.entries(faults))
      await assert.rejects(childOf(gate, root, { [field]: value }), { code: "invalid", field });
  });

  test("a parent that does not hold delegates nothing", async () => {
    const refused = (parent, code, reason) =>
      assert.rejects(childOf(gate, parent), (error) => {
        assert.deepEqual([error.code, error.record.reason, error.record.via], [code, reason, parent.id]);
        return true;
      });
    const root = await rootOf({ uses: 1 });
    root.user.answer = VIEWER;
    await refused(root, "not_delegable", "source_changed");
    root.user.answer = status(503);
    await refused(root, "unreachable", "source_error");
    root.user.answer = ADMIN;
    await root.check();
    await refused(root, "not_delegable", "used_up");
    assert.equal((await gate.list({ subject: root.user.name })).grants.length, 1);
    await refused(await rootOf({ ttl: INSTANT }), "not_delegable", "expired");
    await refused(await rootOf({ pending: true }), "not_delegable", "pending");
  });

  test("a repeated key gives a further token for the same child of the same parent", async () => {
    const [root, other] = [await rootOf(), await rootOf()];
    const first = await childOf(gate, root, { idempotency_key: root.id, reference: "one" });
    const second = await childOf(gate, root, { idempotency_key: root.id, reference: "two" });
    assert.deepEqual([second.id, await second.verdict()], [first.id, ALLOWED]);
    await assert.rejects(childOf(gate, other, { idempotency_key: root.id }), { code: "conflict" });
  });

  test("a stale root refuses its child, until an issuer renews it on the child's refusal", async () => {
    const root = await rootOf({ renew_for: "1d" });
    const child = await childOf(gate, root);
    root.user.answer = PROMOTED;
    const { via, grant_id, changed, renewable, record_id } = await child.check();
    assert.deepEqual([via, grant_id, changed, renewable], [root.id, child.id, ["/ceiling"], undefined]);
    assert.deepEqual([await root.state(), await child.state()], ["stale", "stale"]);
    assert.equal((await gate.list({ subject: root.user.name, state: "stale" })).grants.length, 2);
    const barred = { code: "not_renewable", reason: "delegated" };
    await assert.rejects(gate.renew(child.id), barred);
    await assert.rejects(gate.renewAsHolder({ token: child.token, recipient: "helper" }), barred);
    await gate.renew(root.id, { record_id });
    assert.deepEqual([await child.state(), await child.verdict()], ["active", ALLOWED]);
  });

  test("a counter that a child's check, or a refused issue, has read counts for the chain", async () => {
    const user = world.addUser('{"role":"admin","v":1}');
    const root = await rootOf({ source: "counted" }, user);
    const child = await childOf(gate, root);
    user.answer = '{"role":"admin","v":3}';
    await child.check();
    user.answer = '{"role":"admin","v":2}';
    assert.equal(await root.reason(), "rolled_back");
    user.answer = '{"role":"viewer","v":4}';
    await assert.rejects(gate.issue(root.request), { code: "unjustified" });
    user.answer = '{"role":"admin","v":3}';
    assert.deepEqual(await child.verdict(), ["rolled_back", root.id]);
  });

  test("siblings share their parent's uses, and a refusal spends none", async () => {
    const root = await rootOf({ uses: 3 });
    const [one, other] = [await childOf(gate, root, { uses: 1 }), await childOf(gate, root, { uses: 9 })];
    assert.deepEqual([await one.verdict(), await one.verdict()], [ALLOWED, ["used_up", undefined]]);
    const records = await Promise.all(Array.from({ length: 6 }, () => other.check()));
    assert.equal(records.filter(({ decision }) => decision === "ALLOW").length, 2);
    assert.deepEqual([await other.verdict(), await other.state()], [["used_up", root.id], "used_up"]);
    assert.deepEqual([(await gate.get(root.id)).used, (await gate.get(other.id)).used], [3, 2]);
    const continues = records.find(({ decision }) => decision === "ALLOW").record_id;
    assert.deepEqual(await other.verdict({ continues }), ALLOWED);
    assert.equal((await other.check({ continues })).reason, "used_up");
  });

  test("a check that is reading when an ancestor is revoked is blocked", async () => {
    const root = await rootOf();
    const middle = await childOf(gate, root, { delegable: true });
    const child = await childOf(gate, middle);
    const held = holdNextRead(root.user);
    const verdict = child.verdict();
    const release = await held;
    await gate.revoke(middle.id);
    release();
    assert.deepEqual(await verdict, ["revoked", middle.id]);
    assert.deepEqual([(await gate.get(child.id)).status, await root.state()], ["revoked", "active"]);
    assert.deepEqual(await gate.covers(child.call), { covered: false, reason: "revoked" });
  });

  test("an observed root lets its child's call through, and spends a use", async () => {
    const root = await rootOf({ source: "observed", uses: 1 });
    const child = await childOf(gate, root);
    root.user.answer = VIEWER;
    const { decision, enforced, via } = await child.check();
    assert.deepEqual([decision, enforced, via], ["REFUSED_STALE", false, root.id]);
    assert.deepEqual(await child.verdict(), ["used_up", root.id]);
  });

  test("a child is never allowed what an ancestor is refused", async () => {
    const below = seeded(17);
    const pick = (...values) => values[below(values.length)];
    const terms = () => ({
      delegable: true,
      bind: pick({}, {}, { "/env": "dev" }),
      limits: [{ at: "/n", max: 1 + below(4) }],
    });
    const seen = new Set();
    for (let round = 0; round < 8; round++) {
      const chain = [await rootOf(terms())];
      const scopes = ["read:*", "read:logs read:mail", "read:logs"].slice(below(2));
      for (const scope of scopes) chain.push(await childOf(gate, chain.at(-1), { ...terms(), scope }));
      for (let step = 0; step < 6; step++) {
        chain[0].user.answer = pick(ADMIN, ADMIN, ADMIN, VIEWER, status(503));
        if (below(12) === 0) await gate.revoke(pick(...chain).id);
        const call = {
          scope: pick("read:logs", "read:mail"),
          arguments: { n: below(4), env: pick("dev", "prod") },
        };
        let isRefused = false;
        for (const grant of chain) {
          const { decision, reason, via } = await grant.check(call);
          assert.ok(!(isRefused && decision === "ALLOW"), `round ${round}, step ${step}`);
          assert.equal((await gate.covers({ ...grant.call, ...call })).covered, decision !== "BLOCK");
          isRefused ||= decision !== "ALLOW";
          if (grant !== chain[0] && (via || !isRefused)) seen.add(reason);
        }
      }
    }
    const reasons = ["revoked", "source_changed", "source_error", "source_unchanged", "wrong_arguments"];
    assert.deepEqual([...seen].sort(), reasons);
  });
}, SOURCES);
