// What a guard does with a refusal that is renewable, or not enforced.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { guard, RegrantError } from "regrant";
import { guardTool } from "regrant/mcp";
import { localGate } from "./support/local.mjs";

/** A guarded function whose facts have changed harmlessly. `wrap` replaces methods of its gate. */
async function afterChange(wrap, grant = { renew_for: "1d" }) {
  const local = await localGate(grant);
  const [pay, onError] = [mock.fn(() => "paid"), mock.fn()];
  const gate = { ...local.gate, ...wrap?.(local) };
  local.user.team = "new";
  const run = guard(pay, { ...local.standing, gate, scope: "tool:pay", onError });
  const refusal = async () => {
    const error = await run().then(assert.fail, (error) => error);
    assert.equal(pay.mock.callCount(), 0);
    return error;
  };
  return { ...local, run, refusal, errors: () => onError.mock.calls.map((call) => call.arguments[0].code) };
}

test("it renews and checks again, and reports both records", async () => {
  const { run, reasons } = await afterChange();
  assert.deepEqual([await run(), await run()], ["paid", "paid"]);
  assert.deepEqual(reasons(), ["source_changed", "source_unchanged", "source_unchanged"]);
});

test("without renew_for it does not try", async () => {
  const { refusal } = await afterChange(() => ({ renewAsHolder: assert.fail }), {});
  assert.equal((await refusal()).advice, "ask_again");
});

test("after a demotion the refusal stands, is no longer renewable, and tells the model no value", async () => {
  const { user, refusal, reasons, errors } = await afterChange();
  user.role = "viewer";
  const error = await refusal();
  assert.deepEqual(
    [error.advice, error.record.reason, error.record.renewable],
    ["ask_again", "source_changed", undefined],
  );
  assert.deepEqual([reasons(), errors()], [["source_changed"], ["unjustified"]]);
  assert.doesNotMatch(`${error} ${JSON.stringify(error)}`, /admin|viewer/);
});

test("if the renewal fails for now, the call may be retried", async () => {
  for (const code of ["unreachable", "host_unreachable", "overloaded"]) {
    const { refusal } = await afterChange(() => ({
      renewAsHolder: () => Promise.reject(new RegrantError(code, "down")),
    }));
    const { advice, record, cause } = await refusal();
    assert.deepEqual([advice, record.renewable, cause.code], ["retry", true, code]);
  }
});

test("it renews only once, and a renewal is no permission", async () => {
  const { refusal, reasons } = await afterChange(({ gate, user }) => ({
    renewAsHolder: (request) =>
      gate.renewAsHolder(request).then(() => Object.assign(user, { team: `${user.team}er` })),
  }));
  assert.deepEqual([(await refusal()).advice, reasons()], ["retry", ["source_changed", "source_changed"]]);
});

test("behind a wrapper that cannot renew, the advice is to renew", async () => {
  const { refusal } = await afterChange(() => ({ renewAsHolder: undefined }));
  assert.equal((await refusal()).advice, "renew");
});

test("whatever a gate says of enforcing, a BLOCK and an approval are enforced", async () => {
  const { gate, standing, approval, approveAll, user } = await localGate();
  const check = async (request) => ({ ...(await gate.check(request)), enforced: false, renewable: true });
  const lax = { ...gate, check };
  const pay = mock.fn();
  await assert.rejects(guard(pay, { ...standing, gate: lax, scope: "other" })(), /BLOCK wrong_scope/);

  const tool = guardTool("pay", pay, { ...approval, gate: { ...lax, renewAsHolder: assert.fail } });
  await tool({}, { mcpReq: {} });
  await approveAll();
  user.team = "new";
  assert.match((await tool({}, { mcpReq: {} })).content[0].text, /REFUSED_STALE/);
  assert.equal(pay.mock.callCount(), 0);
});
