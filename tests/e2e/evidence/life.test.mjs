// Both verifiers, on the log that a host writes of renewals, limits, observed refusals and chains, whole and in parts.
import assert from "node:assert/strict";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { revoke } from "../support/grants.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { asHolder, asIssuer, ok, RENEWABLE } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";
import { assertContradicts, extended } from "./forge.mjs";
import { archivist } from "./parts.mjs";

const LIMITS = [
  { at: "/amount", min: 0, max: 100 },
  { scope: "read:logs", at: "/paths/*", under: "/srv/" },
];
const WITHIN = { arguments: { amount: 100, paths: ["/srv/a"], note: "not limited" } };
const BEYOND = { arguments: { amount: 100, paths: ["/srv/a", "/srv/../b"] } };

eachStore("a grant's whole life verifies", async (t, store) => {
  const directory = await startDirectory(t);
  const open = { match: { "/flags/*": { none_of: ["{subject}"] } }, optional: ["/flags"], watch: ["/title"] };
  const sources = directory.sources({ staff: IN_SUPPORT, trial: { mode: "observe" }, open });
  const host = await store.host(t, sources);
  const parts = archivist(host);

  const renewed = await directory.grant(host, { ...RENEWABLE, uses: 9 });
  const limited = await directory.grant(host, { limits: LIMITS, pending: true, uses: 3 });
  const observed = await directory.grant(host, { source: "trial", uses: 9 });
  const flagged = await directory.grant(host, { source: "open" }, { ...MEMBER, flags: ["other"] });

  await parts.cut();
  await ok(host.request("POST", `/v1/grants/${limited.id}/approve`, { approver: "on-call" }));

  for (const entry of [PROMOTED, MEMBER]) {
    assert.equal(verdict(await limited.check(WITHIN)), ALLOW);
    assert.equal(verdict(await limited.check(BEYOND)), "BLOCK wrong_arguments");

    await ok(asIssuer(host, renewed));
    renewed.set(DEMOTED);
    await expect(renewed, CHANGED);
    assert.equal((await asHolder(host, renewed)).status, 422);
    renewed.set(entry);
    await ok(asHolder(host, renewed));
    await expect(renewed, ALLOW);

    for (const reading of [DEMOTED, GARBLED]) {
      observed.set(reading);
      const { enforced, record_id } = await observed.check();
      assert.equal(enforced, false);
      assert.equal((await observed.check({ continues: record_id })).enforced, false);
    }

    flagged.set(MEMBER);
    await expect(flagged, ALLOW);
    await parts.cut();
  }
  await parts.assertVerify();
});

eachStore("a chain's whole life verifies", async (t, store) => {
  const directory = await startDirectory(t);
  const host = await store.host(t, directory.sources({ staff: IN_SUPPORT, trial: { mode: "observe" } }));
  const parts = archivist(host);
  const approve = ({ id }, { token }) => host.request("POST", `/v1/grants/${id}/approve`, { token }, CHECKER);
  const toDelegate = ({ token }, recipient, terms) =>
    host.request(
      "POST",
      "/v1/grants",
      { parent: token, recipient, scope: "read:logs", ttl: "10m", ...terms },
      CHECKER,
    );
  const delegate = ({ token }, recipient, terms) =>
    host.issue({ parent: token, recipient, ttl: "10m", ...terms }, CHECKER);

  const lead = await directory.grant(host, { recipient: "lead", may_approve: true, limits: LIMITS });
  const request = await directory.grant(host, {
    pending: true,
    bind: { "/amount": 100, "/paths": ["/srv/a"] },
    uses: 5,
  });
  const own = await directory.grant(host, { recipient: "lead", pending: true });
  const root = await directory.grant(host, { delegable: true, uses: 9, limits: LIMITS });
  const observed = await directory.grant(host, { source: "trial", delegable: true });
  await parts.cut();

  assert.equal((await approve(own, lead)).status, 403);
  await ok(approve(request, lead));
  const middle = await delegate(root, "agent:m", { delegable: true, ttl: "20m" });
  observed.set(DEMOTED);
  const letThrough = await delegate(observed, "agent:o");
  await parts.cut();

  const leaf = await delegate(middle, "agent:l", { uses: 5 });
  const { record_id } = await leaf.check(WITHIN);
  assert.equal(verdict(await leaf.check({ ...WITHIN, continues: record_id })), ALLOW);
  await parts.cut();

  assert.equal(verdict(await leaf.check(BEYOND)), "BLOCK wrong_arguments");
  assert.equal((await letThrough.check()).enforced, false);
  const allowed = await request.check(WITHIN);
  const part = await parts.cut();

  for (const [top, resting] of [
    [root, leaf],
    [lead, request],
  ]) {
    const outcome = async () => verdict(await resting.check(WITHIN));
    top.set(GARBLED);
    assert.equal(await outcome(), "REFUSED_UNREACHABLE malformed");
    top.set(PROMOTED);
    assert.equal(await outcome(), CHANGED);
    assert.notEqual((await toDelegate(resting, "agent:x")).status, 201);
    await ok(asIssuer(host, top));
    await parts.cut();
    assert.equal(await outcome(), ALLOW);
    await revoke(host, top);
    assert.equal(await outcome(), "BLOCK revoked");
  }
  assert.notEqual((await toDelegate(middle, "agent:x")).status, 201);
  await parts.assertVerify();

  // Only the anchor's state says whom the request was approved with.
  const decision = part.byId.get(allowed.record_id);
  const alone = { ...decision, case: { ...decision.case, rests_on: undefined } };
  await assertContradicts(extended(part, [alone]), part.records.at(-1).seq + 1, /approved with/);
});
