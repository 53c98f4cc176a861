// Approvals and standing grants, through each framework.
import assert from "node:assert/strict";
import { test } from "node:test";
import { approveCall, findCall, rejectCall } from "regrant";
import { FIRST_ID } from "./drivers/mcp.mjs";
import { inEachFramework, REFUND, REFUNDED } from "./support/each-framework.mjs";
import { ADMIN, status, VIEWER } from "./support/world.mjs";

const DEMOTE = { tool: "demote", callId: "call_demote", input: { amount: 0 } };

await inEachFramework(({ name, world, host, begin, approved }) => {
  test("control: unguarded, an approved call runs after a demotion, and again on replay", async () => {
    const { user, resume, refs } = await begin({ mode: "unguarded" });
    assert.deepEqual([refs.length, user.runs], [1, []]);
    user.answer = VIEWER;
    await resume();
    await resume();
    assert.deepEqual(user.runs, [REFUNDED, REFUNDED]);
  });

  test("an approved call runs once, however often it is replayed", async () => {
    const { user, resume } = await approved();
    assert.deepEqual(await resume(), { told: ["refund done"], reasons: ["source_unchanged"] });
    assert.deepEqual((await resume()).reasons, ["used_up"]);
    assert.deepEqual(user.runs, [REFUNDED]);
    assert.equal(user.reads, 3, "one read each for the request, the approval and the run");
  });

  test("the framework's id of a call finds its request and its check in the evidence", async () => {
    const { user, resume } = await approved();
    await resume();
    // An MCP request's id is its client's to choose, and each of the driver's clients starts alike.
    const reference = name === "mcp" ? FIRST_ID : REFUND.callId;
    const records = await host.records({ reference, recipient: user.name });
    assert.deepEqual(new Set(records.map(({ kind }) => kind)), new Set(["issue", "token", "decision"]));
  });

  // The MCP client chooses its own ids; mcp.test.mjs has this case.
  if (name !== "mcp") {
    test("an id that is too long for a reference is left out, and the call runs", async () => {
      const { user, resume } = await approved({ calls: [{ ...REFUND, callId: "é".repeat(129) }] });
      await resume();
      assert.deepEqual(user.runs, [REFUNDED]);
      const records = await host.records({ recipient: user.name, kind: "decision" });
      assert.deepEqual(
        records.map(({ reference }) => reference ?? null),
        [null],
      );
    });
  }

  test("two processes race to resume: one runs", async () => {
    const { user, resume } = await approved();
    const outcomes = await Promise.all([resume({ worker: 0 }), resume({ worker: 1 })]);
    assert.deepEqual(outcomes.flatMap(({ reasons }) => reasons).toSorted(), ["source_unchanged", "used_up"]);
    assert.deepEqual(user.runs, [REFUNDED]);
  });

  test("the role falls after approval: stale, and asking again gets no grant", async () => {
    const { user, resume } = await approved();
    user.answer = VIEWER;
    const { told, reasons } = await resume();
    assert.deepEqual(reasons, ["source_changed"]);
    assert.match(told[0], /REFUSED_STALE.*ask the user for a new approval/);
    const again = await begin({ user, calls: [{ ...REFUND, callId: "call_again" }] });
    assert.deepEqual(again.refs, []);
    assert.match(again.told[0], /not entitled.*Do not retry/);
    assert.doesNotMatch([...told, ...again.told].join(), /admin|viewer/);
    assert.equal((await host.gate.list({ recipient: user.name })).grants.length, 1);
    assert.deepEqual(user.runs, []);
  });

  test("the role falls while approval waits: it cannot be approved, and does not run", async () => {
    const { user, approve, resume } = await begin();
    user.answer = VIEWER;
    await assert.rejects(approve(), ({ record }) => record.decision === "REFUSED_STALE");
    assert.deepEqual([(await resume()).reasons, user.runs], [["pending"], []]);
  });

  test("an approval forged in saved state is blocked", async () => {
    const { user, resume } = await begin();
    assert.deepEqual([(await resume()).reasons, user.runs], [["pending"], []]);
  });

  test("a spent approval under a new call id is blocked", async () => {
    const { user, refs, resume } = await approved();
    await resume();
    const { reasons } = await resume({ edit: (state) => state.replaceAll(refs[0].callId, "call_forged") });
    assert.deepEqual([reasons, user.runs], [["pending"], [REFUNDED]]);
  });

  test("edited arguments are blocked, and the true ones still run", async () => {
    const { user, resume } = await approved();
    const { told } = await resume({ edit: (state) => state.replaceAll("42.17", "99.99") });
    assert.match(told[0], /not the call that approval was asked for \(BLOCK/);
    await resume();
    assert.deepEqual(user.runs, [REFUNDED]);
  });

  test("an approval does not pass to another tool or recipient", async () => {
    const { user, resume } = await approved();
    const other = world.addUser();
    assert.deepEqual((await resume({ edit: (state) => state.replaceAll(/\brefund\b/g, "demote") })).reasons, [
      "pending",
    ]);
    assert.deepEqual((await resume({ recipient: other.name })).reasons, ["pending"]);
    assert.deepEqual([user.runs, other.runs], [[], []]);
  });

  test("a schema's transform is shown, bound and run once", async () => {
    const { user, refs, resume } = await begin({
      inCents: true,
      calls: [{ ...REFUND, input: { amount: 5 } }],
    });
    assert.deepEqual((await findCall(host.gate, refs[0])).arguments, { amount: 500 });
    await assert.rejects(approveCall(host.gate, { ...refs[0], arguments: { amount: 5 } }), {
      code: "conflict",
    });
    await approveCall(host.gate, { ...refs[0], arguments: { amount: 500 } });
    await resume();
    assert.deepEqual(user.runs, [{ tool: "refund", amount: 500 }]);
  });

  test("the first of two approved calls removes the role: the second is stale", async () => {
    const { user, resume } = await approved({ calls: [DEMOTE, REFUND] });
    assert.deepEqual((await resume()).reasons, ["source_unchanged", "source_changed"]);
    assert.deepEqual(user.runs, [{ tool: "demote", amount: 0 }]);
  });

  test("the source is down at resume: the approval is kept for a retry", async () => {
    const { user, resume } = await approved();
    user.answer = status(503);
    assert.match((await resume()).told[0], /REFUSED_UNREACHABLE.*may be retried/);
    assert.deepEqual(user.runs, []);
    user.answer = ADMIN;
    await resume();
    assert.deepEqual(user.runs, [REFUNDED]);
  });

  test("the source is down when approval is needed: nobody is asked", async () => {
    const { user, refs, told } = await begin({ user: world.addUser(status(503)) });
    assert.match(told[0], /could not be checked \(unreachable\).*may be retried/);
    assert.deepEqual([refs, user.runs], [[], []]);
  });

  test("the host fails at resume: nothing runs", async () => {
    const { user, resume } = await approved();
    assert.match((await resume({ host: world.url })).told[0], /host_unreachable/);
    assert.deepEqual(user.runs, []);
  });

  test("a rejected call never runs, whatever saved state says later", async () => {
    const { user, refs, approve, resume } = await begin();
    await rejectCall(host.gate, refs[0]);
    assert.deepEqual((await resume({ approved: false })).reasons, []);
    await assert.rejects(approve(), { code: "not_approvable" });
    assert.deepEqual([(await resume()).reasons, user.runs], [["revoked"], []]);
  });

  test("a standing grant allows calls until one of them removes the role", async () => {
    const user = world.addUser();
    const { token } = await host.gate.issue({
      recipient: user.name,
      scope: "tool:*",
      source: "directory",
      ttl: "1h",
    });
    const calls = [REFUND, DEMOTE, { ...REFUND, callId: "call_late" }];
    const { reasons, told } = await begin({ user, mode: "standing", token, calls });
    assert.deepEqual(reasons, ["source_unchanged", "source_unchanged", "source_changed"]);
    assert.deepEqual(told.slice(0, 2), ["refund done", "demote done"]);
    assert.equal(user.runs.length, 2);
    const [stale] = await host.records({ recipient: user.name, decision: "REFUSED_STALE" });
    assert.equal(stale.reference, name === "mcp" ? String(Number(FIRST_ID) + 2) : "call_late");
  });
});
