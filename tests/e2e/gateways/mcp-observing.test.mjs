// The MCP proxies on a source that is only observed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED, GARBLED, IN_SUPPORT, PROMOTED } from "../support/directory.mjs";
import { CHANGED } from "../support/expect.mjs";
import { saved } from "../support/fixtures.mjs";
import { REVOKED } from "../support/grants.mjs";
import { RENEWABLE, recordsOf } from "../support/renewals.mjs";
import { outcome, sayYes } from "./support/clients.mjs";
import { AFTER_A_QUESTION, AT_ONCE, approve, inOffice, requestOf } from "./support/office.mjs";

async function suite(t, { host, open }) {
  await t.test("a call goes ahead, its refusal is recorded, and nothing is renewed", async (t) => {
    const { grant, call } = await open(t, { scope: "tool:deploy", ...RENEWABLE });
    for (const entry of [PROMOTED, DEMOTED, GARBLED]) {
      grant.set(entry);
      assert.equal(outcome(await call("deploy", AT_ONCE)), "deployed");
    }
    const [, ...records] = await recordsOf(host, grant);
    assert.deepEqual(
      records.map(({ verdict }) => `${verdict.reason} ${verdict.enforced}`),
      ["source_changed false", "source_changed false", "malformed false"],
    );
  });

  await t.test("a paused call goes on, on its one use, and a BLOCK still blocks", async (t) => {
    const { grant, client, call, acts } = await open(t, { scope: "tool:deploy", uses: 1 });
    grant.set(DEMOTED);
    sayYes(client);
    assert.equal(outcome(await call("work", {})), "BLOCK wrong_scope");
    assert.equal(outcome(await call("deploy", AFTER_A_QUESTION)), "deployed");
    assert.equal(outcome(await call("deploy", AT_ONCE)), "BLOCK used_up");
    await grant.revoke();
    assert.equal(outcome(await call("deploy", AT_ONCE)), REVOKED);
    assert.deepEqual(acts(), ["deployed"]);
  });

  await t.test("an approval is enforced", async (t) => {
    const { grant, call, acts } = await open(t, { scope: "files:read" });
    const path = saved(t, "note", "read");
    const read = () => call("read_text_file", { path });
    await approve(host, await requestOf(read()));
    grant.set(GARBLED);
    assert.equal(outcome(await read()), "REFUSED_UNREACHABLE malformed");
    grant.set(DEMOTED);
    assert.equal(outcome(await read()), CHANGED);
    assert.deepEqual(acts(), []);
  });
}

test("on an observed source", (t) =>
  inOffice(t, suite, {
    rules: { staff: { ...IN_SUPPORT, mode: "observe" } },
    approval: { tools: ["read_text_file"] },
  }));
