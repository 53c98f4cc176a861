// What an approver's token opens when it is sent in a key's place.
import assert from "node:assert/strict";
import { HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, MEMBER } from "../support/directory.mjs";
import { expectProblem } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { ok, recordsOf, stateOf } from "../support/renewals.mjs";
import { expectVia, idsOf, onEachStore } from "./support.mjs";

onEachStore("an approver as bearer", async (t, { host, pass, grant, root, request, approver, approve }) => {
  const as = ({ token }, method, path, body) => host.request(method, path, body, token);
  const refund = (amount) => ({ scope: "tool:refund", bind: { "/amount": amount } });
  const by = await approver({ scope: "tool:refund", limits: [{ at: "/amount", max: 100 }], ttl: "1d" });
  const covered = [await request(refund(1)), await request(refund(100))];
  const [done, rejected] = [await request(refund(2)), await request(refund(3))];
  await ok(approve(done, by));
  await revoke(host, rejected);
  const hidden = [
    by,
    done,
    rejected,
    await grant(refund(4)),
    await request(refund(101)),
    await request({ scope: "tool:refund" }),
    await request({ ...refund(5), scope: "tool:deploy" }),
    await request({ ...refund(6), recipient: by.call.recipient }),
    await request({ ...refund(7), subject: by.grant.subject }),
  ];

  await t.test("lists only the waiting requests that it covers, with their snapshots", async () => {
    const { grants } = await ok(as(by, "GET", "/v1/grants"));
    assert.deepEqual(idsOf(grants), idsOf(covered).reverse());
    assert.equal(grants[0].source_snapshot.title, MEMBER.title);
    assert.deepEqual(await ok(as(by, "GET", pathOf(covered[1]))), grants[0]);
  });

  await t.test("finds them all by pages, some of which are empty", async () => {
    const pages = [await ok(as(by, "GET", "/v1/grants?limit=2"))];
    while (pages.at(-1).next)
      pages.push(await ok(as(by, "GET", `/v1/grants?limit=2&after=${pages.at(-1).next}`)));
    assert.deepEqual(pages[0].grants, []);
    assert.deepEqual(idsOf(pages.flatMap(({ grants }) => grants)), idsOf(covered).reverse());
  });

  await t.test("finds no other grant by a filter or by its id, and rejects none", async () => {
    expectProblem(await as(by, "GET", "/v1/grants?status=active"), 403, "forbidden");
    const unknown = await as(by, "GET", "/v1/grants/g-0");
    expectProblem(unknown, 404, "not_found");
    for (const each of hidden) {
      const state = await stateOf(host, each);
      assert.deepEqual((await ok(as(by, "GET", `/v1/grants?recipient=${each.call.recipient}`))).grants, []);
      for (const method of ["GET", "DELETE"])
        assert.equal((await as(by, method, pathOf(each))).text, unknown.text);
      assert.equal(await stateOf(host, each), state);
    }
  });

  await t.test("rejects a request, under its grant's name", async () => {
    const asked = await request(refund(8));
    assert.equal((await ok(as(by, "DELETE", pathOf(asked)))).status, "revoked");
    const { kind, key } = (await recordsOf(host, asked)).at(-1);
    assert.deepEqual([kind, key], ["revocation", `grant:${by.id}`]);
    await expectVia(asked, REVOKED);
  });

  await t.test("is no key for anything else", async () => {
    for (const [method, path, body] of [
      ["POST", "/v1/grants", wanted({ source: "staff" })],
      ["POST", "/v1/check", done.call],
      ["POST", "/v1/covers", done.call],
      ["POST", "/v1/introspect", { token: done.token }],
      ["POST", "/v1/renew", { token: by.token, recipient: by.call.recipient }],
      ["POST", `${pathOf(by)}/renew`],
      ["POST", "/v1/revoke", { recipient: done.call.recipient }],
      ["GET", "/v1/audit/export"],
      ["GET", "/v1/audit/records"],
    ]) {
      expectProblem(await as(by, method, path, body), 401, "unauthorized");
    }
  });

  await t.test("no other grant's token is a credential", async () => {
    for (const each of [await root(), covered[0], { token: "rg_unknown" }]) {
      expectProblem(await as(each, "GET", "/v1/grants"), 401, "unauthorized");
    }
  });

  for (const [name, spoil, status = 403, code = "forbidden"] of [
    ["demoted", (each) => each.set(DEMOTED)],
    ["unknown to a source that fails", (each) => each.set(GARBLED), 503, "unreachable"],
    ["revoked", (each) => revoke(host, each)],
    ["expired", () => pass(2 * HOUR)],
  ]) {
    await t.test(`sees and rejects nothing once it is ${name}`, async () => {
      const [asked, former] = [await request({ ttl: "1d" }), await approver()];
      await ok(as(former, "GET", pathOf(asked)));
      await spoil(former);
      for (const [method, path] of [
        ["GET", "/v1/grants"],
        ["GET", pathOf(asked)],
        ["DELETE", pathOf(asked)],
      ]) {
        expectProblem(await as(former, method, path), status, code);
      }
      assert.equal(await stateOf(host, asked), "pending");
    });
  }
});
