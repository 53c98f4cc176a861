// Both verifiers, on the log that a host writes of renewals, limits and observed refusals, whole and in parts.
import assert from "node:assert/strict";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { verdict } from "../support/host.mjs";
import { asHolder, asIssuer, ok, RENEWABLE } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";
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
