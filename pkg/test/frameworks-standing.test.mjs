// A standing grant that is renewed, observed or limited, through each framework.
import assert from "node:assert/strict";
import { test } from "node:test";
import { rejectCall } from "regrant";
import { grantFor } from "./support/both-gates.mjs";
import { inEachFramework, REFUND, REFUNDED } from "./support/each-framework.mjs";
import { PROMOTED, VIEWER } from "./support/world.mjs";

const SOURCES = { observed: { watch: ["/role"], mode: "observe" } };
const UP_TO_10 = { limits: [{ at: "/amount", max: 10 }] };
const SMALL = { tool: "refund", callId: "call_small", input: { amount: 5 }, isCovered: true };

const amounts = (user) => user.runs.map(({ amount }) => amount);

await inEachFramework(({ name, world, host, begin, approved }) => {
  const granted = (fields, user = world.addUser()) =>
    grantFor(host.gate, user, { scope: "tool:*", ...fields });

  /** The start of a run in which calls of up to 10 are covered, and the token of a grant that covers all. */
  async function limited(fields) {
    const { user, token } = await granted({ ...UP_TO_10, ...fields });
    return { setup: { user, token, mode: "both" }, wider: (await granted({}, user)).token };
  }

  test("a promotion stops nobody and changes no token, and a demotion is not renewed", async () => {
    const { user, token } = await granted({ renew_for: "1d" });
    user.answer = PROMOTED;
    const { reasons, told } = await begin({ user, token, mode: "standing" });
    assert.deepEqual([reasons, told], [["source_changed", "source_unchanged"], ["refund done"]]);
    const [renewal] = await host.records({ recipient: user.name, kind: "renewal" });
    assert.ok(name === "mcp" || renewal.reference === REFUND.callId);
    user.answer = VIEWER;
    const demoted = await begin({ user, token, mode: "standing" });
    assert.match(demoted.told[0], /REFUSED_STALE.*Retrying will not help/);
    assert.deepEqual(user.runs, [REFUNDED]);
  });

  test("on an observed source, a call that would be refused runs", async () => {
    const { user, token } = await granted({ source: "observed" });
    user.answer = VIEWER;
    const { reasons } = await begin({ user, token, mode: "standing" });
    assert.deepEqual([reasons, user.runs], [["source_changed"], [REFUNDED]]);
  });

  test("with approval too, a covered call runs and asks nobody, after a renewal if need be", async () => {
    const { setup } = await limited({ renew_for: "1d" });
    setup.user.answer = PROMOTED;
    const { user, refs, told } = await begin({ ...setup, calls: [SMALL] });
    assert.deepEqual([refs, told, amounts(user)], [[], ["refund done"], [5]]);
    assert.deepEqual((await host.gate.list({ recipient: user.name, state: "pending" })).grants, []);
  });

  test("a covered call that is stale is refused, and does not turn to approval", async () => {
    const { setup } = await limited();
    setup.user.answer = PROMOTED;
    const { user, refs, reasons } = await begin({ ...setup, calls: [SMALL] });
    assert.deepEqual([refs, reasons, user.runs], [[], ["source_changed"], []]);
  });

  test("of a covered and an uncovered call in one turn, only the second waits, and each runs once", async () => {
    const { user, refs, approve, resume } = await begin({
      ...(await limited()).setup,
      calls: [SMALL, REFUND],
    });
    assert.deepEqual([refs.length, amounts(user).includes(42.17)], [1, false]);
    await approve();
    await resume();
    assert.deepEqual(amounts(user), [5, 42.17]);
  });

  test("an approved call runs once, though the standing grant covers it on resume", async () => {
    const { setup, wider } = await limited();
    const { user, resume } = await approved(setup);
    assert.deepEqual((await resume({ token: wider })).reasons, ["source_unchanged"]);
    assert.deepEqual([(await resume({ token: wider })).reasons, user.runs], [["used_up"], [REFUNDED]]);
  });

  test("a call that asked with no token does not run unapproved, declined or rejected, once it is covered", async () => {
    const { setup, wider } = await limited();
    const { user, refs, resume } = await begin({ ...setup, token: undefined });
    assert.deepEqual((await resume({ token: wider })).reasons, ["pending"]);
    assert.deepEqual((await resume({ token: wider, approved: false })).reasons, []);
    await rejectCall(host.gate, refs[0]);
    assert.deepEqual([(await resume({ token: wider })).reasons, user.runs], [["revoked"], []]);
  });

  test("an approved call does not run with arguments that are edited to be covered", async () => {
    const { user, resume } = await approved((await limited()).setup);
    const { told } = await resume({ edit: (state) => state.replaceAll("42.17", "1.25") });
    assert.match(told[0], /not the call that approval was asked for/);
    assert.deepEqual(user.runs, []);
  });

  test("an approved call is enforced and not renewed, whatever the standing grant allows", async () => {
    const { setup } = await limited();
    const { user, resume } = await approved(setup);
    const [observed, renewable] = [
      await granted({ source: "observed" }, user),
      await granted({ renew_for: "1d" }, user),
    ];
    user.answer = PROMOTED;
    for (const { token } of [observed, renewable])
      assert.deepEqual((await resume({ token })).reasons, ["source_changed"]);
    assert.deepEqual(user.runs, []);
  });

  test("if the host cannot say what is covered, nothing runs and nobody is asked", async () => {
    const { user, refs, told } = await begin({ ...(await limited()).setup, calls: [SMALL], host: world.url });
    assert.match(told[0], /host_unreachable.*may be retried/);
    assert.deepEqual([refs, user.runs], [[], []]);
  });
}, SOURCES);
