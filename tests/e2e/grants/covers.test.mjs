// Asking about a token without using it: /v1/covers and /v1/introspect.
import assert from "node:assert/strict";
import { AUDITOR, AUDITOR_TABLE } from "../support/auditor.mjs";
import { fakeClock, HOUR } from "../support/clock.mjs";
import { DEMOTED, IN_SUPPORT, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectProblem } from "../support/expect.mjs";
import { revoke } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { recordsOn } from "../support/records.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { ok, RENEWABLE } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

eachStore("asking about a token", async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const host = await clock.host(t, store, AUDITOR_TABLE + directory.sources());
  const grant = (fields) => directory.grant(host, fields);
  const covers = ({ call }, more) => host.request("POST", "/v1/covers", { ...call, ...more }, CHECKER);
  const introspect = (token) => host.request("POST", "/v1/introspect", { token }, CHECKER);
  const expectCover = async (issued, reason, more) =>
    assert.deepEqual(await ok(covers(issued, more)), { covered: reason === null, reason });

  await t.test("reads, spends and records nothing, and is no verdict", async () => {
    const issued = await grant({ uses: 1 });
    const traces = async () => [directory.requests.length, (await recordsOn(host)).length];
    const before = await traces();
    for (let again = 0; again < 3; again++) await expectCover(issued, null);
    await expectCover(issued, "wrong_scope", { scope: "write:logs" });
    assert.equal((await covers(issued)).headers.get("regrant-decision"), null);
    await ok(introspect(issued.token));
    assert.deepEqual(await traces(), before);
    await expect(issued, ALLOW);
    await expectCover(issued, "used_up");
  });

  await t.test("a call is not covered for the reason that a check gives", async () => {
    const issued = await grant({ bind: { "/id": 1 }, limits: [{ at: "/amount", max: 5 }] });
    const [pending, revoked] = [await grant({ pending: true }), await grant()];
    await expect(revoked, ALLOW);
    await revoke(host, revoked);
    await expectCover(issued, null, { arguments: { id: 1, amount: 5 } });
    for (const [reason, each, more] of [
      ["no_grant", issued, { token: undefined }],
      ["no_grant", issued, { token: "rg_unknown" }],
      ["wrong_recipient", issued, { recipient: "agent:b" }],
      ["wrong_scope", issued, { scope: "write:logs" }],
      ["wrong_arguments", issued, { arguments: { id: 2, amount: 5 } }],
      ["wrong_arguments", issued, { arguments: { id: 1, amount: 6 } }],
      ["pending", pending],
      ["revoked", revoked],
    ]) {
      await expectCover(each, reason, more);
      assert.equal((await each.check(more)).reason, reason);
    }
  });

  await t.test("a stale grant still covers its calls, since only a read can tell", async () => {
    const issued = await grant();
    issued.set(DEMOTED);
    await expect(issued, CHANGED);
    await expectCover(issued, null);
  });

  await t.test("introspection gives whose grant it is and its state, and no snapshot", async () => {
    const issued = await grant();
    const { grant_id, recipient, scope, source, subject, expires_at } = issued.grant;
    const wanted = { grant_id, recipient, scope, source, subject, expires_at };
    assert.deepEqual(await ok(introspect(issued.token)), { ...wanted, state: "active" });
    await revoke(host, issued);
    assert.deepEqual(await ok(introspect(issued.token)), { ...wanted, state: "revoked" });
    for (const token of ["rg_unknown", "", grant_id])
      expectProblem(await introspect(token), 404, "not_found");
  });

  await t.test("both need a key that may check, and a whole request", async () => {
    const { call, token } = await grant();
    for (const [path, body] of Object.entries({ "/v1/covers": call, "/v1/introspect": { token } })) {
      await ok(host.request("POST", path, body));
      expectProblem(await host.request("POST", path, body, null), 401, "unauthorized");
      expectProblem(await host.request("POST", path, body, AUDITOR), 403, "forbidden");
      for (const bad of [{}, { ...body, other: 1 }]) {
        expectProblem(await host.request("POST", path, bad), 400, "invalid");
      }
    }
    expectProblem(await covers({ call }, { scope: "read:*" }), 400, "invalid");
  });

  await t.test("a redefined or expired grant covers a call only if its holder may renew it", async () => {
    const [plain, brief, lasting] = [
      await grant(),
      await grant({ renew_for: "90m" }),
      await grant(RENEWABLE),
    ];
    const define = (staff) => reload(host, withSources(directory.sources({ staff })));
    await define({ ...IN_SUPPORT, ignore: ["/title"] });
    await expectCover(plain, "source_redefined");
    await expectCover(brief, null);
    clock.set(2 * HOUR);
    for (const issued of [plain, brief]) await expectCover(issued, "expired");
    await expectCover(lasting, null);
    await expectCover(lasting, "expired", { scope: "write:logs" });
    await define({});
    await expectCover(lasting, "expired");
  });
});
