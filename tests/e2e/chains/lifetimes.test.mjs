// A child's expiry and state come from its chain, and it sees its root's renewal.
import assert from "node:assert/strict";
import { HOUR } from "../support/clock.mjs";
import { DEMOTED, MEMBER, PROMOTED } from "../support/directory.mjs";
import { ALLOW, CHANGED, expectProblem } from "../support/expect.mjs";
import { EXPIRED, revoke } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { asHolder, asIssuer, expectBarred, ok, RENEWABLE, shown } from "../support/renewals.mjs";
import { expectVia, idsOf, onEachStore, USED_UP, WRONG_SCOPE } from "./support.mjs";

const STATES = ["active", "stale", "redefined", "pending", "used_up", "expired", "revoked"];

onEachStore("a child's life", async (t, { host, pass, askToDelegate, chain, approved }) => {
  const introspect = ({ token }) => ok(host.request("POST", "/v1/introspect", { token }, CHECKER));

  /** Asserts a grant's state when it is shown, when its token is asked about, and in each list. */
  async function expectState(issued, state) {
    assert.deepEqual([(await shown(host, issued)).state, (await introspect(issued)).state], [state, state]);
    for (const status of STATES) {
      for (const more of [{}, { recipient: issued.call.recipient }, { subject: issued.grant.subject }]) {
        const { grants } = await ok(
          host.request("GET", `/v1/grants?${new URLSearchParams({ status, ...more })}`),
        );
        assert.equal(idsOf(grants).includes(issued.id), status === state, `${status} ${Object.keys(more)}`);
      }
    }
  }

  await t.test("ends with its root's, and goes on when that is renewed", async () => {
    const [top, , leaf] = await chain({ ttl: "2h" }, { ttl: "1d" }, { ttl: "10h" });
    assert.deepEqual([leaf.grant.ttl_hours, leaf.grant.expires_at], [10, top.grant.expires_at]);
    assert.equal(Math.round((await expectVia(leaf, ALLOW)).ttl_remaining_hours), 2);
    pass(3 * HOUR);
    await expectVia(leaf, EXPIRED, top);
    await expectState(leaf, "expired");

    const { expires_at } = await ok(asIssuer(host, top));
    await expectState(leaf, "active");
    assert.deepEqual(
      [(await shown(host, leaf)).expires_at, (await introspect(leaf)).expires_at],
      [expires_at, expires_at],
    );
    await expectVia(leaf, ALLOW);

    pass(8 * HOUR);
    await ok(asIssuer(host, top));
    await expectVia(leaf, EXPIRED);
    await expectState(leaf, "expired");
  });

  await t.test("ends with that of a parent between, whatever becomes of the root", async () => {
    const [top, middle, leaf] = await chain({ ttl: "1d" }, {}, { ttl: "1d" });
    assert.equal(leaf.grant.expires_at, middle.grant.expires_at);
    pass(2 * HOUR);
    await ok(asIssuer(host, top));
    await expectVia(leaf, EXPIRED, middle);
    await expectState(leaf, "expired");
  });

  await t.test("is blocked for a reason of its own though its root has expired too", async () => {
    const [, leaf] = await chain({}, { ttl: "1d", uses: 1 });
    await expectVia(leaf, ALLOW);
    pass(2 * HOUR);
    await expectVia(leaf, WRONG_SCOPE, undefined, { scope: "write:logs" });
    await expectVia(leaf, USED_UP);
    expectProblem(await askToDelegate(leaf), 409, "not_delegable");
  });

  await t.test("is stale with its root, whichever was checked", async () => {
    const [top, leaf] = await chain({}, {});
    for (const checked of [top, leaf]) {
      for (const [entry, state] of [
        [DEMOTED, "stale"],
        [MEMBER, "active"],
      ]) {
        top.set(entry);
        await checked.check();
        for (const each of [top, leaf]) await expectState(each, state);
      }
    }
  });

  await t.test("is used up and revoked with its root", async () => {
    const [top, leaf] = await chain({ uses: 1 }, {});
    await expectVia(top, ALLOW);
    await expectState(leaf, "used_up");
    await revoke(host, top);
    await expectState(leaf, "revoked");
  });

  await t.test("an approved grant is stale with its approver's, and does not expire with it", async () => {
    const [asked, by] = await approved({ ttl: "1d" });
    pass(2 * HOUR);
    await expectState(by, "expired");
    await expectState(asked, "active");
    assert.equal((await shown(host, asked)).expires_at, asked.grant.expires_at);
    by.set(DEMOTED);
    await asked.check();
    await expectState(asked, "stale");
  });

  await t.test("cannot be renewed, nor can its holder renew the root", async () => {
    const [top, leaf] = await chain(RENEWABLE, {});
    await expectVia(leaf, ALLOW);
    top.set(PROMOTED);
    assert.equal((await expectVia(top, CHANGED)).renewable, true);
    assert.ok(!(await expectVia(leaf, CHANGED, top)).renewable);
    for (const renew of [asHolder, asIssuer]) expectBarred(await renew(host, leaf), "delegated");
    expectProblem(await asHolder(host, leaf, { recipient: top.call.recipient }), 404, "not_found");
    await expectVia(leaf, CHANGED, top);

    await ok(asHolder(host, top));
    await expectVia(leaf, ALLOW);
    top.set(MEMBER);
    await expectVia(leaf, CHANGED, top);
  });

  await t.test("an issuer renews the root on what the child's refusal showed", async () => {
    const [[top, , leaf], [other]] = [await chain({}, {}, {}), await chain({})];
    top.set(PROMOTED);
    const { record_id } = await expectVia(leaf, CHANGED, top);
    expectProblem(await asIssuer(host, other, { record_id }), 400, "invalid", /record_id/);
    top.set({ ...MEMBER, title: "director" });
    expectProblem(await asIssuer(host, top, { record_id }), 409, "changed_since");
    top.set(PROMOTED);
    await ok(asIssuer(host, top, { record_id }));
    await expectVia(leaf, ALLOW);
  });
});
