// The races that must come out the same on one host and on several.
import assert from "node:assert/strict";
import { verdict } from "./host.mjs";
import { checkOn, holdReads, tally, together } from "./load.mjs";
import { grantOf } from "./logs.mjs";
import { recordsOn } from "./records.mjs";

/** Grants are issued and revoked on the first host, and checks are spread over all. */
export async function races(t, hosts, registry) {
  const [first, last] = [hosts[0], hosts.at(-1)];
  const issue = (fields) => first.issue({ source: "registry", ...fields });
  const revoke = ({ grant }) => first.request("DELETE", `/v1/grants/${grant.grant_id}`);
  const spread = (count, call) => together(count, (index) => checkOn(hosts[index % hosts.length], call));
  const recordsOf = async ({ grant }) =>
    (await recordsOn(last)).filter((record) => grantOf(record) === grant.grant_id);
  const isAllow = (record) => record.verdict?.decision === "ALLOW";

  for (const uses of [1, 7]) {
    await t.test(`200 checks at once of a grant with uses = ${uses} allow exactly that many`, async () => {
      const issued = await issue({ uses });
      // More than one check has seen a use left before any can spend it.
      const reads = holdReads(registry, 2);
      const checking = spread(200, issued.call);
      await reads.arrived;
      reads.release();
      assert.deepEqual(tally(await checking), {
        "ALLOW source_unchanged": uses,
        "BLOCK used_up": 200 - uses,
      });
      const records = await recordsOf(issued);
      assert.deepEqual([records.length, records.filter(isAllow).length], [201, uses]);
      assert.equal((await last.request("GET", `/v1/grants/${issued.grant.grant_id}`)).body.used, uses);
    });
  }

  await t.test("of 50 checks that continue one ALLOW at once, one is allowed", async () => {
    const issued = await issue({ uses: 1 });
    const continues = (await issued.check()).record_id;
    const answers = await spread(50, { ...issued.call, continues });
    assert.deepEqual(tally(answers), { "ALLOW source_unchanged": 1, "BLOCK used_up": 49 });
  });

  for (const [name, uses, continued] of [
    ["an unlimited grant", undefined, false],
    ["a counted grant", 5, false],
    ["a continued call", 1, true],
  ]) {
    await t.test(`a revocation beats a check whose read is under way: ${name}`, async () => {
      const issued = await issue({ uses });
      const continues = continued ? (await issued.check()).record_id : undefined;
      const reads = holdReads(registry);
      const checking = checkOn(last, { ...issued.call, continues });
      await reads.arrived;
      assert.equal((await revoke(issued)).body.status, "revoked");
      reads.release();
      assert.equal(verdict(await checking), "BLOCK revoked");
    });
  }

  await t.test("under load, no ALLOW follows a revocation in the log", async () => {
    for (let round = 0; round < 5; round++) {
      const issued = await issue();
      let [allowed, revoking] = [0, undefined];
      await together(16, async (index) => {
        while ((await checkOn(hosts[index % hosts.length], issued.call)).decision === "ALLOW") {
          if (++allowed === 30) revoking = revoke(issued);
          assert.ok(allowed < 10_000, "the revocation has no effect");
        }
      });
      await revoking;
      const records = await recordsOf(issued);
      const after = records.slice(records.findIndex((record) => record.kind === "revocation") + 1);
      assert.deepEqual(tally(after.map((record) => record.verdict)), { "BLOCK revoked": 16 });
      assert.equal(records.filter(isAllow).length, allowed);
    }
  });
}
