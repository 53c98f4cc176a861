// An approved grant rests on its approver's.
import assert from "node:assert/strict";
import { HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, MEMBER, PROMOTED } from "../support/directory.mjs";
import { ALLOW, CHANGED, GONE, unreachable } from "../support/expect.mjs";
import { pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { holdReads } from "../support/load.mjs";
import { asHolder, asIssuer, ok, RENEWABLE, recordsOf, shown } from "../support/renewals.mjs";
import { assertVia, expectVia, onEachStore } from "./support.mjs";

onEachStore(
  "an approved grant",
  async (t, { host, directory, pass, request, delegate, approve, approved }) => {
    await t.test("has its own source and its approver's read at once", async () => {
      const [asked, by] = await approved();
      const [before, reads] = [directory.requests.length, holdReads(directory, 2)];
      const checking = asked.check();
      const first = await Promise.race([reads.arrived.then(() => "both reads"), checking]);
      const read = directory.requests.slice(before).map(({ url }) => url);
      reads.release();
      assert.equal(first, "both reads");
      assertVia(await checking, asked, ALLOW);
      assert.deepEqual(read.sort(), [asked, by].map(({ grant }) => `/agents/${grant.subject}`).sort());
    });

    await t.test("is refused while its approver is demoted, gone or unknown", async () => {
      const [asked, by] = await approved();
      by.set(DEMOTED);
      const { source, changed } = await expectVia(asked, CHANGED, by);
      assert.deepEqual([source, changed], ["managers", ["/groups"]]);
      by.set(undefined);
      await expectVia(asked, GONE, by);
      by.set(GARBLED);
      await expectVia(asked, unreachable("malformed"), by);
      by.set(MEMBER);
      await expectVia(asked, ALLOW);
    });

    await t.test("is refused for a change before an outage, and for its own change first", async () => {
      const [asked, by] = await approved();
      by.set(DEMOTED);
      asked.set(GARBLED);
      await expectVia(asked, CHANGED, by);
      asked.set(DEMOTED);
      await expectVia(asked, CHANGED);
    });

    await t.test("outlasts its approver's expiry, and still rests on their record", async () => {
      const [asked, by] = await approved({ ttl: "10h", uses: 2 });
      pass(2 * HOUR);
      assert.equal(Math.round((await expectVia(asked, ALLOW)).ttl_remaining_hours), 8);
      by.set(DEMOTED);
      await expectVia(asked, CHANGED, by);
    });

    await t.test("sees the approver's renewal, which its holder cannot make", async () => {
      const [asked, by] = await approved({}, RENEWABLE);
      by.set(PROMOTED);
      assert.ok(!(await expectVia(asked, CHANGED, by)).renewable);
      await ok(asHolder(host, by));
      await expectVia(asked, ALLOW);
    });

    await t.test("is not freed from its approver by its own renewal", async () => {
      const [asked, by] = await approved();
      by.set(DEMOTED);
      await asIssuer(host, asked);
      await expectVia(asked, CHANGED, by);
    });

    await t.test("is revoked with its approver's, and so are its children", async () => {
      const [asked, by] = await approved({ delegable: true, uses: 2 });
      const child = await delegate(asked);
      await expectVia(child, ALLOW);
      await revoke(host, by);
      for (const each of [asked, child]) {
        assert.equal((await shown(host, each)).status, "revoked");
        assert.equal((await recordsOf(host, each)).at(-1).kind, "revocation");
        await expectVia(each, REVOKED, by);
      }
    });

    await t.test("takes nothing from its approver when it is revoked", async () => {
      const [asked, by] = await approved();
      await revoke(host, asked);
      await ok(approve(await request(), by));
    });

    await t.test("rests on whoever approved its approver, too", async () => {
      const [by, head] = await approved({ may_approve: true, source: "managers" });
      const asked = await request({ uses: 2 });
      await ok(approve(asked, by));
      await expectVia(asked, ALLOW);
      head.set(DEMOTED);
      await expectVia(asked, CHANGED, head);
    });

    await t.test("rests on nothing if an issuer key approved it, whoever approves it again", async () => {
      const [asked, [, by]] = [await request(), await approved()];
      await ok(host.request("POST", `${pathOf(asked)}/approve`, { approver: by.call.recipient }));
      assert.ok(!(await ok(approve(asked, by))).approved_with);
      await revoke(host, by);
      await expectVia(asked, ALLOW);
    });
  },
);
