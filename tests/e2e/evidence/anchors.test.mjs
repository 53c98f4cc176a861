// Both verifiers, on a part of a log that starts at an anchor.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ALLOW, expect } from "../support/expect.mjs";
import * as grants from "../support/grants.mjs";
import { assertRejected, assertVerifies, exportLog, seal, toText } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { assertContradicts, edit, extended, forge } from "./forge.mjs";
import { archivist, CAVEAT } from "./parts.mjs";
import { aGrant, allow, continuation, issue, RESTORE, renewal, renewed, revocation } from "./samples.mjs";

eachStore("an anchor gives the state of the grants", async (t, store) => {
  const host = await store.host(t, (await startRegistry(t)).source());
  const terms = { live: {}, revoked: {}, pending: { pending: true }, spent: { uses: 1 } };
  const issued = {};
  for (const [name, fields] of Object.entries(terms)) issued[name] = await grants.issue(host, fields);
  const { record_id: first } = await expect(issued.spent, ALLOW);
  const { record_id: open } = await issued.spent.check({ continues: first });
  await grants.revoke(host, issued.revoked);
  const { cut } = archivist(host);
  // The second part has only the first one's state to hand on.
  const parts = [await cut(), await cut()];
  const allowed = await expect(issued.live, ALLOW);
  const part = await cut();

  const { subject, source, at } = part.byId.get(allowed.record_id);
  const asIssued = (name) =>
    parts[0].records.find(({ grant }) => grant?.grant_id === issued[name].grant.grant_id).grant;
  const now = (record) => ({ ...record, case: { ...record.case, now: at }, subject, source, at });
  const next = part.records.at(-1).seq + 1;

  await t.test("so an archived part verifies alone, with nothing left unchecked", async () => {
    for (const said of await assertVerifies(part.text)) assert.doesNotMatch(said, CAVEAT);
    await assertVerifies(parts[0].text + parts[1].text + part.text);
    await assertVerifies(toText(extended(part, [now(continuation(asIssued("spent"), open))])));
  });

  for (const [name, record, cause] of [
    ["was revoked", allow(asIssued("revoked")), /after its grant's revocation/],
    ["was never approved", allow(asIssued("pending")), /before its grant's approval/],
    ["was used up", allow(asIssued("spent")), /beyond its grant's uses/],
    ["was continued", continuation(asIssued("spent"), first), /continues a call/],
    ["had another scope", allow({ ...asIssued("spent"), scope: "*" }), /differs from its issue record/],
    ["was never issued", allow({ ...asIssued("live"), grant_id: "g-new" }), /has no issue record/],
  ]) {
    await t.test(`and catches an ALLOW on a grant that ${name} in an earlier part`, () =>
      assertContradicts(extended(part, [now(record)]), next, cause),
    );
  }

  const spent = asIssued("spent");
  const goOn = now(continuation(spent, open));

  await t.test("and catches a decision that does not have the state's `shared`", () =>
    assertContradicts(extended(part, [goOn], { format: 1 }), next, /differs from its issue record/),
  );

  for (const [name, previous, cause] of [
    ["was revoked", asIssued("revoked"), /could not be renewed/],
    ["was used up", spent, /could not be renewed/],
    ["had another scope", { ...spent, scope: "*" }, /differs from its issue record/],
  ]) {
    const record = renewal({ ...previous, status: "active" }, undefined, { subject, source, at });
    await t.test(`and catches a renewal of a grant that ${name} in an earlier part`, () =>
      assertContradicts(extended(part, [record]), next, cause),
    );
  }

  // 1 anchor, 2 state, 3 to 6 grants, 7 a value, 8 the prune record
  const { lines } = part;
  const revoked = lines.findIndex((line) => line.includes('"status":"revoked"')) + 1;
  const state = `,"state":"${part.entries[0].state}"`;
  for (const [name, changed, line, cause] of [
    ["an edited grant", edit(lines, revoked, '"revoked"', '"active"'), 7, /state/],
    ["an edited time", edit(lines, 2, '"latest":"2', '"latest":"3'), 7, /state/],
    ["a dropped grant", lines.toSpliced(revoked - 1, 1), 6, /state/],
    ["a repeated grant", lines.toSpliced(3, 0, lines[2]), 8, /state/],
    ["reordered grants", lines.toSpliced(2, 2, lines[3], lines[2]), 7, /state/],
    ["no state at all", lines.toSpliced(1, 5), 2, /state/],
    ["a state before its anchor", lines.toSpliced(0, 2, lines[1], lines[0]), 1, /state/],
    ["a grant after a record", lines.toSpliced(8, 0, lines[2]), 9, /state/],
    ["an anchor stripped of its state", edit(lines, 1, state, "").toSpliced(1, 5), 1, /this key/],
  ]) {
    await t.test(`but not with ${name}`, () => assertRejected(toText(changed), line, cause));
  }

  await t.test("an edited state is caught in the middle of a log too", () => {
    const changed = [...parts[1].lines, ...edit(lines, revoked, '"revoked"', '"active"')];
    return assertRejected(toText(changed), parts[1].lines.length + 7, /state/);
  });

  await t.test("the state outlasts each archive", async () => {
    const rest = await exportLog(host);
    const lines = extended(rest, [now(allow(asIssued("revoked")))]);
    await assertContradicts(lines, next + 1, /after its grant's revocation/);
  });
});

for (const format of [1, 2]) {
  describe(`records of format ${format} after an anchor of format 1`, () => {
    const after = { seq: 10, head: "ab".repeat(32) };
    const part = (records) => [
      seal("anchor", after.seq, after.head),
      ...forge(records, {
        after,
        format: (seq) => (/restore|renewal/.test(records[seq - 11].kind) ? 2 : format),
      }),
    ];
    const [old, counted] = [aGrant(), aGrant({ grant_id: "g-2", uses: 2, used: 1 })];

    test("verify, and both verifiers say what could not be checked", async () => {
      const [ours, python] = await assertVerifies(toText(part([allow(old), allow(old), allow(counted)])));
      assert.match(
        ours,
        /does not give the grants' state.*\nThe issue of 2 of its grants .*could not be checked/,
      );
      assert.match(python, /without a state.*\n2 grants could not be checked/);
    });

    test("count no grant as unchecked whose issue is in the part", async () => {
      for (const said of await assertVerifies(toText(part([issue(old), allow(old)])))) {
        assert.match(said, /state/);
        assert.doesNotMatch(said, /\d (of its )?grants?/);
      }
    });

    test("take a grant as its renewal shows it", async () => {
      const lines = part([renewal(old), allow(renewed(old))]);
      for (const said of await assertVerifies(toText(lines))) assert.match(said, /\b1 (of its )?grant/);
    });

    const late = "2026-06-07T20:00:00Z";
    for (const [name, records, cause] of [
      ["a revocation", [revocation(old), allow(old)], /after its grant's revocation/],
      ["a restore", [RESTORE, allow(old)], /has no issue record/],
      ["a renewal", [renewal(old), allow(old)], /differs/],
      ["the uses that were left", [allow(counted), allow(counted)], /beyond its grant's uses/],
      ["the terms that were first shown", [allow(old), allow({ ...old, scope: "*" })], /differs/],
      [
        "an issue, if the grant is two days younger than the anchor",
        [allow(aGrant({ issued_at: late }), { facts: { now: late } })],
        /has no issue record/,
      ],
    ]) {
      test(`are still held to ${name}`, () => assertContradicts(part(records), 10 + records.length, cause));
    }
  });
}
