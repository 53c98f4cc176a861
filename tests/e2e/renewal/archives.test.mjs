// Renewals in the evidence: found by a search, and verified across the parts of an archive.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DAY, fakeClock } from "../support/clock.mjs";
import { DEMOTED, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectProblem } from "../support/expect.mjs";
import { EXPIRED, revoke } from "../support/grants.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { asHolder, asIssuer, expectBarred, ok } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

eachStore("a log with renewals", async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const host = await clock.host(t, store, directory.sources());
  const grant = (fields) => directory.grant(host, { renew_for: "90d", ...fields });
  const [issued, idle, revoked] = [await grant({ uses: 9 }), await grant(), await grant()];
  const parts = [];

  /** Archives all that there is. That part must verify alone, and after the earlier ones. */
  async function archive() {
    const file = join(host.dir, `part-${parts.length}.jsonl`);
    const { code, stderr } = await host.cli(["audit", "archive", file]);
    assert.equal(code, 0, stderr);
    parts.push(readFileSync(file, "utf8"));
    await assertVerifies(parts.at(-1));
    await assertVerifies(parts.join("") + (await exportLog(host)).text);
  }

  await t.test("can be searched, and shows each", async () => {
    issued.set(PROMOTED);
    await ok(asHolder(host, issued, { reference: "call-1" }));
    issued.set(DEMOTED);
    await asHolder(host, issued, { reference: "call-2" });
    for (const [reference, kind] of [
      ["call-1", "renewal"],
      ["call-2", "renewal_refusal"],
    ]) {
      const find = async (query) => (await ok(host.request("GET", `/v1/audit/records?${query}`))).records;
      const [found, ...others] = await find(`reference=${reference}`);
      assert.deepEqual(
        [found.kind, found.grant_id, found.recipient, others],
        [kind, issued.id, "agent:a", []],
      );
      assert.deepEqual(await find(`kind=${kind}&subject=${issued.grant.subject}`), [found]);
      const { code, stdout, stderr } = await host.cli(["audit", "show", found.record_id]);
      assert.equal(code, 0, stderr);
      assert.match(stdout, kind === "renewal" ? /"agent".*"lead"/s : /unjustified/);
    }
  });

  await t.test("verifies when the issue and the last renewal are in earlier parts", async () => {
    issued.set(PROMOTED);
    const { record_id } = await expect(issued, ALLOW);
    await revoke(host, revoked);
    await archive();
    expectProblem(await asIssuer(host, issued, { record_id }), 404, "not_found");
    expectBarred(await asHolder(host, revoked), "revoked");
    issued.set(MEMBER);
    await ok(asIssuer(host, issued));
    await archive();
    await expect(issued, ALLOW);
    issued.set(PROMOTED);
    await expect(issued, CHANGED);
    await ok(asHolder(host, issued));
    await archive();
  });

  await t.test("verifies when a grant is renewed after verifiers may have forgotten it", async () => {
    clock.set(45 * DAY);
    await expect(issued, EXPIRED);
    await archive();
    await ok(asHolder(host, issued));
    await ok(asIssuer(host, idle));
    for (const each of [issued, idle]) await expect(each, ALLOW);
    await archive();
  });
});
