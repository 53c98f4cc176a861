// Chains across a prune of the evidence.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DAY } from "../support/clock.mjs";
import { DEMOTED } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { EXPIRED, NO_GRANT, REVOKED, revoke } from "../support/grants.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { asIssuer, ok } from "../support/renewals.mjs";
import { expectVia, onEachStore, USED_UP } from "./support.mjs";

onEachStore("pruning", async (t, { host, store, pass, grant, delegate, chain, approved }) => {
  const parts = [];
  async function archive() {
    const file = join(host.dir, `part-${parts.length}.jsonl`);
    const { code, stderr } = await host.cli(["audit", "archive", file]);
    assert.equal(code, 0, stderr);
    parts.push(readFileSync(file, "utf8"));
  }

  /** A prune deletes the grants that expired 30 days before its first checkpoint, so it takes more than one. */
  async function archiveAfter(days) {
    pass(days * DAY);
    for (let again = 0; again < 4; again++) {
      await host.request("POST", "/v1/check", { recipient: "agent:a", scope: "read:logs" });
      await archive();
    }
  }

  const LONG = { ttl: "90d" };
  const lone = await grant();
  const [top, leaf] = await chain({}, LONG);
  const [asked, by] = await approved({ ...LONG, uses: 2 });
  const [counted, spender] = await chain({ ...LONG, uses: 2 }, LONG);
  await expect(spender, ALLOW);
  await archiveAfter(40);

  await t.test("keeps a long expired grant while another rests on it", async () => {
    await expect(lone, NO_GRANT);
    await expectVia(leaf, EXPIRED, top);
    await ok(asIssuer(host, top));
    await expectVia(leaf, ALLOW);
    await expectVia(asked, ALLOW);
    by.set(DEMOTED);
    await expectVia(asked, CHANGED, by);
    await revoke(host, by);
    await expectVia(asked, REVOKED, by);
  });

  await t.test("keeps what a child has spent, and a root may still be delegated from", async () => {
    await expectVia(await delegate(counted), ALLOW);
    await expectVia(spender, USED_UP, counted);
  });

  await t.test("deletes a chain once all of it has long expired", async () => {
    await archiveAfter(100);
    for (const each of [top, leaf, asked, by]) await expect(each, NO_GRANT);
    for (const table of ["grants", "tokens", "subjects"]) {
      assert.equal(await store.sql(`SELECT count(*) FROM ${table}`), "0", table);
    }
  });

  await t.test("the parts verify, alone and as one log", async () => {
    for (const part of [parts[0], parts[4]]) await assertVerifies(part);
    await assertVerifies(parts.join("") + (await exportLog(host)).text);
  });
});
