import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import test from "node:test";
import { ALLOW, CHANGED, evidence, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { tempDir, verdict } from "../support/host.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

const ROLLED_BACK = unreachable("rolled_back");

test("`version`", async (t) => {
  const dir = tempDir(t);
  const service = await startService(t);
  const source = { kind: "http", url: `${service.url}/{subject}`, version: "/revision" };
  const sources = { roles: { ...source, watch: ["/role"] }, strict: source };
  const host = await hostWith(t, sources, { dir });
  function serve(revision, role = "admin") {
    service.answer = () => ({ body: `{"role":"${role}","revision":${revision}}` });
  }
  function grantAt(revision, subject, source = "roles") {
    serve(revision);
    return host.issue({ source, subject });
  }

  await t.test("below the one at issue is an old answer, with both numbers in the evidence", async () => {
    const grant = await grantAt(5, "issue");
    serve(4);
    const record = await expect(grant, ROLLED_BACK);
    assert.deepEqual(record.version, { read: 4, floor: 5 });
    const { source_version, version_floor } = (await evidence(host, record)).case;
    assert.deepEqual([source_version, version_floor], [4, 5]);
    serve(4, "viewer");
    await expect(grant, ROLLED_BACK);
    serve(5);
    await expect(grant, ALLOW);
  });

  await t.test("a replica that still has the old role revives no grant, and gives no new one", async () => {
    const [grant, sibling] = [await grantAt(5, "replica"), await grantAt(5, "replica")];
    const bystander = await grantAt(5, "bystander");
    serve(6, "viewer");
    await expect(grant, CHANGED);
    serve(5);
    assert.deepEqual((await expect(sibling, ROLLED_BACK)).version, { read: 5, floor: 6 });
    const problem = await expectNoGrant(host, { source: "roles", subject: "replica" }, 503, /./);
    assert.equal(problem.reason, "rolled_back");
    await expect(bystander, ALLOW);
  });

  await t.test("a slow read is not old because a later one finished first", async () => {
    const grant = await grantAt(5, "slow");
    const events = new EventEmitter();
    service.answer = async () => {
      events.emit("asked");
      await once(events, "release");
      return { body: { role: "admin", revision: 5 } };
    };
    const slow = grant.check();
    await once(events, "asked");
    serve(6);
    await expect(grant, ALLOW);
    events.emit("release");
    assert.equal(verdict(await slow), ALLOW);
    serve(5);
    await expect(grant, ROLLED_BACK);
  });

  await t.test("is exact, may be a string, and must be a whole number", async () => {
    const grant = await grantAt("9007199254740993", "exact");
    serve('"9007199254740992"');
    await expect(grant, ROLLED_BACK);
    for (const revision of ["null", "1.5", "-1", '"W/7"']) {
      serve(revision);
      await expect(grant, unreachable("malformed"), /version/);
    }
  });

  await t.test("that is compared refuses a change that was undone", async () => {
    const grant = await grantAt(5, "undone", "strict");
    serve(7);
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/revision"]);
  });

  await t.test("is remembered across a crash", async (t) => {
    const grant = await grantAt(5, "restart");
    serve(9);
    await expect(grant, ALLOW);
    await host.stop("SIGKILL");
    serve(8);
    const { body } = await (await hostWith(t, sources, { dir })).request("POST", "/v1/check", grant.call);
    assert.deepEqual([verdict(body), body.version], [ROLLED_BACK, { read: 8, floor: 9 }]);
  });
});
