// Asking for a grant with a `parent`, and each way in which that is refused.
import assert from "node:assert/strict";
import { AUDITOR } from "../support/auditor.mjs";
import { HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, MEMBER } from "../support/directory.mjs";
import { ALLOW, CHANGED, evidence, expect, expectProblem, unreachable } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { EXPIRED, REVOKED, revoke } from "../support/grants.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { holdReads, together } from "../support/load.mjs";
import { recordsOn } from "../support/records.mjs";
import { ok, recordsOf, shown } from "../support/renewals.mjs";
import { newName, onEachStore, USED_UP, WRONG_SCOPE } from "./support.mjs";

onEachStore("delegating", async (t, stage) => {
  const { host, directory, pass, grant, root, approver, askToDelegate, delegate, chain } = stage;
  const heldBy = async (recipient) =>
    (await ok(host.request("GET", `/v1/grants?recipient=${recipient}`))).grants;

  await t.test("gives a child its root's source and subject, and no snapshot", async () => {
    const [top, middle, leaf] = await chain({ scope: "read:* write:logs" }, { scope: "read:*" }, {});
    const { parent, source, subject, source_snapshot, requested_by, state } = await shown(host, leaf);
    assert.deepEqual(
      [parent, source, subject, source_snapshot, requested_by, state],
      [middle.id, "staff", top.grant.subject, undefined, "app", "active"],
    );
    await expect(leaf, ALLOW);
  });

  await t.test("reads the source once, spends nothing, and is recorded", async () => {
    const parent = await root({ uses: 1 });
    const reads = directory.requests.length;
    const child = await delegate(parent, { reference: "job-7" });
    assert.deepEqual([directory.requests.length - reads, (await shown(host, parent)).used], [1, 0]);
    const [record, ...others] = await recordsOf(host, child);
    assert.deepEqual(
      [record.kind, record.key, record.reference, verdict(record.verdict), others],
      ["delegation", "app", "job-7", ALLOW, []],
    );
  });

  await t.test("with one idempotency key makes one child, of one parent", async () => {
    const [parent, other] = [await root(), await root()];
    const fields = { recipient: newName(), idempotency_key: "once" };
    const children = await together(8, () => delegate(parent, fields));
    assert.equal((await heldBy(fields.recipient)).length, 1);
    for (const child of children) assert.equal((await expect(child, ALLOW)).grant_id, children[0].id);
    expectProblem(await askToDelegate(parent, { ...fields, ttl: "2h" }), 409, "conflict");
    expectProblem(await askToDelegate(other, fields), 409, "conflict");
  });

  await t.test("is a bad request with a field that clashes", async () => {
    const parent = await root();
    const clashes = { source: "staff", subject: "x", pending: true, renew_for: "1d", may_approve: true };
    for (const [name, value] of Object.entries(clashes)) {
      expectProblem(await askToDelegate(parent, { [name]: value }), 400, "invalid", new RegExp(name));
    }
    expectProblem(await askToDelegate({ token: 7 }), 400, "invalid");
    expectProblem(await askToDelegate({}), 403, "forbidden");
  });

  await t.test("needs a checker or an issuer key", async () => {
    const parent = await root();
    const body = wanted({ source: undefined, parent: parent.token });
    const status = async (key) => (await host.request("POST", "/v1/grants", body, key)).status;
    assert.deepEqual(
      await Promise.all([null, parent.token, AUDITOR, undefined].map(status)),
      [401, 401, 403, 201],
    );
  });

  await t.test("a checker key cannot ask for a root that is delegable or may approve", async () => {
    directory.entries["agent:a"] = MEMBER;
    const ask = (more) =>
      host.request("POST", "/v1/grants", wanted({ source: "staff", pending: true, ...more }), CHECKER);
    assert.equal((await ask()).status, 201);
    expectProblem(await ask({ delegable: true }), 403, "forbidden", /delegable/);
    expectProblem(await ask({ may_approve: true }), 403, "forbidden", /approve/);
  });

  const narrowed = async () => (await chain({ scope: "*" }, { scope: "read:logs" }))[1];
  for (const [name, [parentOf, detail, scope]] of Object.entries({
    "with an unknown token": [() => ({ token: "rg_unknown" }), /names no grant/],
    "with an id for a token": [async () => ({ token: (await root()).id }), /names no grant/],
    "from a grant that is not delegable": [grant, /delegable/],
    "from a child that is not, though its root is": [async () => delegate(await root()), /delegable/],
    "from an approver's grant": [approver, /delegable/],
    "for another scope": [root, /wider/, "write:logs"],
    "for one scope more": [root, /write:logs.* wider/, "read:logs write:logs"],
    "for a wildcard around the parent's scope": [root, /wider/, "read:*"],
    "for what the root has and the parent has not": [narrowed, /wider/, "write:logs"],
  })) {
    await t.test(`is forbidden, and recorded, ${name}`, async () => {
      const [parent, recipient] = [await parentOf(), newName()];
      const reads = directory.requests.length;
      expectProblem(
        await askToDelegate(parent, { recipient, scope: scope ?? "read:logs" }),
        403,
        "forbidden",
        detail,
      );
      const { kind, request, cause } = (await recordsOn(host)).at(-1);
      assert.deepEqual([kind, request.recipient, cause.reason], ["issue_refusal", recipient, "forbidden"]);
      assert.deepEqual([await heldBy(recipient), directory.requests.length], [[], reads]);
    });
  }

  await t.test("stops at a chain of eight", async () => {
    const eighth = (await chain(...Array(8).fill({}))).at(-1);
    await expect(eighth, ALLOW);
    expectProblem(await askToDelegate(eighth), 403, "forbidden", /at most 8/);
    assert.equal((await recordsOn(host)).at(-1).kind, "issue_refusal");
  });

  for (const [refusal, spoil, status = 409, code = "not_delegable"] of [
    [CHANGED, (top) => top.set(DEMOTED)],
    [unreachable("malformed"), (top) => top.set(GARBLED), 503, "unreachable"],
    [REVOKED, (top) => revoke(host, top)],
    [USED_UP, (top) => expect(top, ALLOW)],
    [EXPIRED, () => pass(2 * HOUR)],
  ]) {
    await t.test(`is refused with a record if the root is ${refusal}`, async () => {
      const [top, parent] = await chain({ uses: 1 }, { ttl: "1d" });
      await spoil(top);
      const recipient = newName();
      const answer = await askToDelegate(parent, { recipient });
      expectProblem(answer, status, code);
      const { record, token } = answer.body;
      assert.deepEqual([verdict(record), record.via, token], [refusal, top.id, undefined]);
      const kept = await evidence(host, record);
      assert.deepEqual([kept.kind, verdict(kept.verdict)], ["delegation", refusal]);
      assert.deepEqual(await heldBy(recipient), []);
    });
  }

  await t.test("from a pending grant waits for its approval", async () => {
    const parent = await root({ pending: true });
    const answer = await askToDelegate(parent);
    expectProblem(answer, 409, "not_delegable");
    assert.equal(verdict(answer.body.record), "BLOCK pending");
    await ok(stage.approve(parent, await approver()));
    await expect(await delegate(parent), ALLOW);
  });

  await t.test("loses to a revocation while its read is under way", async () => {
    const [top, parent] = await chain({}, {});
    const reads = holdReads(directory);
    const asking = askToDelegate(parent);
    await reads.arrived;
    await revoke(host, top);
    reads.release();
    expectProblem(await asking, 409, "not_delegable");
  });

  await t.test("gives the child no more than it asked for, and takes nothing from the parent", async () => {
    const [parent, child] = await chain({ scope: "*" }, {});
    assert.equal(verdict(await child.check({ scope: "write:logs" })), WRONG_SCOPE);
    assert.equal(verdict(await child.check({ recipient: parent.call.recipient })), "BLOCK wrong_recipient");
    assert.equal(
      verdict(await parent.check({ ...child.call, token: parent.token })),
      "BLOCK wrong_recipient",
    );
    assert.equal(verdict(await parent.check({ scope: "write:logs" })), ALLOW);
  });
});
