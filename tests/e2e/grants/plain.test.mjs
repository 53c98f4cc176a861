// A grant with no `limits` or `renew_for`, on a source with no `match` or `mode`, meets none of them.
import assert from "node:assert/strict";
import { fakeClock, HOUR } from "../support/clock.mjs";
import { GARBLED, MEMBER, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, GONE } from "../support/expect.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { EXPIRED } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { exportLog } from "../support/logs.mjs";
import { shown } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

const OPT_IN = /"(limits|match|renew_until|renewed_at|renewable|enforced|renewal|renewal_refusal)"/;

eachStore("a plain grant", async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const staff = { require: { "/groups/*": "support" } };
  const host = await clock.host(t, store, FORWARD_AUTH + directory.sources({ staff }));
  const issued = await directory.grant(host);

  async function expectEverywhere(wanted) {
    const { status, body } = await host.request("POST", "/v1/check", issued.call);
    const answers = [{ goesAhead: status === 200, record: body }];
    for (const ask of Object.values(GATEWAYS)) answers.push(await ask(host, issued.call));
    for (const { goesAhead, record } of answers) {
      assert.deepEqual([verdict(record), goesAhead], [wanted, wanted === ALLOW]);
      assert.doesNotMatch(JSON.stringify(record), OPT_IN);
    }
  }

  await t.test("is stopped by any change, even one that would justify a new grant", async () => {
    for (const [entry, wanted] of [
      [{ ...MEMBER, groups: ["support", "chess"] }, CHANGED],
      [{ ...MEMBER, title: "lead" }, CHANGED],
      [undefined, GONE],
      [GARBLED, "REFUSED_UNREACHABLE malformed"],
      [MEMBER, ALLOW],
    ]) {
      issued.set(entry);
      await expectEverywhere(wanted);
    }
  });

  await t.test("is the same with those fields empty", async () => {
    const fields = { ...directory.add().fields, idempotency_key: "same" };
    const { grant } = await host.issue(fields);
    for (const empty of [{ limits: [] }, { limits: null, renew_for: null }]) {
      assert.deepEqual((await host.issue({ ...fields, ...empty })).grant, grant);
    }
  });

  await t.test("ends at its expiry, and keeps its `status`", async () => {
    clock.set(2 * HOUR);
    await expectEverywhere(EXPIRED);
    assert.deepEqual(await shown(host, issued), { ...issued.grant, status: "active", state: "expired" });
  });

  await t.test("has none of those fields, and nor has its evidence", async () => {
    assert.doesNotMatch(JSON.stringify(issued.grant) + (await exportLog(host)).text, OPT_IN);
  });
});
