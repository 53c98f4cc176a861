import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { agent, publicDir, rootTest, shell, VERIFIED } from "./accounts.mjs";
import { startService } from "./support.mjs";

test("several sources as one", async (t) => {
  let replies;
  const answer = ({ url }) => replies[url.pathname];
  const service = await startService(t, answer);
  const member = (path) => ({ kind: "http", url: service.url + path, gone: { status: 404 } });
  const members = { user: member("/users/{user}"), order: member("/orders/{order}") };
  const host = await hostWith(t, { refund: { kind: "all", members, require: { "/user/role": "admin" } } });
  const request = { source: "refund", subject: { user: "u", order: "7" } };
  function reset() {
    replies = { "/users/u": { body: { role: "admin" } }, "/orders/7": { body: { total: 10 } } };
    service.answer = answer;
  }
  reset();
  t.beforeEach(reset);
  const grant = await host.issue(request);

  await t.test("are keyed by name, and a change in either is drift", async () => {
    assert.deepEqual(grant.grant.source_snapshot, { user: { role: "admin" }, order: { total: 10 } });
    replies["/orders/7"].body.total = 1000;
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/order/total"]);
    replies["/users/u"].body.role = "viewer";
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/order/total", "/user/role"]);
    await expectNoGrant(host, request, 422, /\/user\/role/);
  });

  await t.test("are read concurrently", async () => {
    const arrivals = new EventEmitter();
    service.answer = async (request) => {
      if (!arrivals.emit("second")) await once(arrivals, "second");
      return answer(request);
    };
    await expect(grant, ALLOW);
  });

  await t.test("are gone if one is", async () => {
    replies["/orders/7"] = { status: 404 };
    await expect(grant, GONE);
    await expectNoGrant(host, request, 422, /./);
  });

  await t.test("are unreachable if one is, whatever the other says", async () => {
    replies["/orders/7"] = { status: 503 };
    for (const user of [replies["/users/u"], { body: { role: "viewer" } }, { status: 404 }]) {
      replies["/users/u"] = user;
      await expect(grant, unreachable("source_error"), /^order: .*503/);
    }
  });

  await t.test("are unreachable if one sends an error with status 200", async () => {
    replies["/orders/7"] = { body: { error: "busy" } };
    await expect(grant, unreachable("malformed"));
  });

  await t.test("keep one member's text out of another's place", async () => {
    replies["/orders/7"] = { body: '{"total":10},"extra":{}' };
    await expect(grant, unreachable("malformed"), /^order: /);
  });

  await t.test("need a subject that fills every member", async () => {
    await expectNoGrant(host, { source: "refund", subject: { user: "u" } }, 400, /has no "order"/);
  });
});

rootTest("the boundary of several sources is the weakest of theirs", async (t) => {
  const dir = publicDir(t);
  await shell(dir, `echo '{"role":"admin"}' | tee a.json > b.json`);
  const service = await startService(t, () => ({ body: { total: 10 } }));
  const [a, b] = ["a.json", "b.json"].map((path) => ({ kind: "file", path }));
  const sources = {
    files: { kind: "all", members: { a, b } },
    mixed: { kind: "all", members: { a: { kind: "http", url: service.url }, b } },
  };
  const host = await hostWith(t, sources, { agent, dir });
  const [files, mixed] = [await host.issue({ source: "files" }), await host.issue({ source: "mixed" })];
  assert.deepEqual((await expect(files, ALLOW)).boundary, VERIFIED);
  assert.deepEqual((await expect(mixed, ALLOW)).boundary, { finding: "declared" });

  await shell(dir, "chmod o+w b.json");
  service.answer = () => ({ status: 503 });
  for (const grant of [files, mixed]) await expect(grant, unreachable("agent_writable"), /^b: /);
});
