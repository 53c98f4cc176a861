import assert from "node:assert/strict";
import { CHECKER, verdict } from "../support/host.mjs";
import { holdReads, together } from "../support/load.mjs";
import { assertVerifies, exportLog, grantOf } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

const ADMIN = { role: "admin", team: "blue" };

eachStore("approvals", async (t, store) => {
  const registry = await startRegistry(t, {});
  const sources = registry.source('require = { "/role" = "admin" }') + registry.source("", "other");
  const host = await store.host(t, sources, { requests: ["registry"] });
  t.beforeEach(() => {
    registry.entries["agent:a"] = ADMIN;
    registry.handler = undefined;
  });
  const wanted = { recipient: "agent:a", scope: "read:logs", ttl: "1h", source: "registry", pending: true };
  const ask = (fields, key = CHECKER) => host.issue({ ...wanted, ...fields }, key);
  const post = (fields, key = CHECKER) => host.request("POST", "/v1/grants", { ...wanted, ...fields }, key);
  const path = ({ grant }) => `/v1/grants/${grant.grant_id}`;
  const approve = (issued, body, key) => host.request("POST", `${path(issued)}/approve`, body, key);
  const show = async (issued) => (await host.request("GET", path(issued))).body;
  const recordsOf = async ({ grant }) =>
    (await exportLog(host)).records.filter((record) => grantOf(record) === grant.grant_id);

  await t.test("a pending grant allows nothing, and one call once it is approved", async () => {
    const issued = await ask({ bind: { "/amount": 40 } });
    const check = async (amount) => verdict(await issued.check({ arguments: { amount } }, CHECKER));
    assert.equal("source_snapshot" in issued.grant, false);
    assert.equal(await check(40), "BLOCK pending");

    const { status, body } = await approve(issued, { approver: "on-call" });
    assert.deepEqual(
      [status, body.status, body.requested_by, body.approved_by, body.approver],
      [200, "active", "app", "ops", "on-call"],
    );
    assert.equal(await check(41), "BLOCK wrong_arguments");
    assert.equal(await check(40), "ALLOW source_unchanged");
    assert.equal(await check(40), "BLOCK used_up");
    const approval = (await recordsOf(issued)).find((record) => record.kind === "approval");
    assert.deepEqual([approval.key, approval.approver, approval.bind], ["ops", "on-call", { "/amount": 40 }]);
  });

  await t.test("a checker key can only ask, and only on its sources", async () => {
    const issued = await ask();
    const attempts = [
      post({ pending: false }),
      post({ source: "other" }),
      approve(issued, undefined, CHECKER),
      host.request("DELETE", path(issued), undefined, CHECKER),
      host.request("GET", path(issued), undefined, CHECKER),
      host.request("GET", "/v1/audit/export", undefined, CHECKER),
    ];
    for (const { status, body } of await Promise.all(attempts)) {
      assert.deepEqual([status, body.code], [403, "forbidden"]);
    }
    assert.equal((await show(issued)).status, "pending");
  });

  await t.test("an approver is shown the bound arguments and the snapshot", async () => {
    await ask({ bind: { "/to": "acme\u001b[2J\u202e" } });
    const { stdout } = await host.cli(["grants", "--status", "pending"]);
    assert.match(stdout, /bound argument \/to\n +"acme\\u001b\[2J\\u202e"\n/);
    assert.match(stdout, /snapshot\n +\{\n +"role": "admin",\n +"team": "blue"\n/);
  });

  await t.test("a grant that has gone stale is not approved, and the answer shows why", async () => {
    const issued = await ask();
    registry.entries["agent:a"] = { ...ADMIN, role: "viewer" };
    const { status, body } = await approve(issued);
    assert.deepEqual([status, body.code], [409, "not_approvable"]);
    assert.deepEqual(body.record.condition_delta, { before: ADMIN, after: { ...ADMIN, role: "viewer" } });
    const { code, stdout } = await host.cli(["approve", issued.grant.grant_id]);
    assert.equal(code, 11);
    assert.match(stdout, /Not approved: REFUSED_STALE.*\/role\n +- "admin"\n +\+ "viewer"/s);
    assert.equal((await show(issued)).status, "pending");
    assert.equal((await post()).status, 422, "asking again does not snapshot the demotion");
  });

  await t.test("an expired or rejected grant is not approved", async () => {
    const [expired, rejected] = [await ask({ ttl: "0.001ms" }), await ask()];
    await host.request("DELETE", path(rejected));
    for (const [issued, reason] of [
      [expired, "expired"],
      [rejected, "revoked"],
    ]) {
      const { status, body } = await approve(issued);
      assert.deepEqual([status, verdict(body.record)], [409, `BLOCK ${reason}`]);
    }
  });

  await t.test("an outage keeps the grant pending for another try", async () => {
    const issued = await ask();
    registry.handler = (_, response) => response.writeHead(500).end();
    const { status, body } = await approve(issued);
    assert.deepEqual([status, verdict(body.record)], [503, "REFUSED_UNREACHABLE source_error"]);
    registry.handler = undefined;
    assert.equal((await approve(issued)).body.status, "active");
  });

  await t.test("an approval does not outlive the facts", async () => {
    const issued = await ask();
    await approve(issued);
    registry.entries["agent:a"] = { ...ADMIN, team: "red" };
    assert.equal(verdict(await issued.check()), "REFUSED_STALE source_changed");
  });

  await t.test("a rejection beats an approval whose read is under way", async () => {
    const issued = await ask();
    const reads = holdReads(registry);
    const approving = approve(issued);
    await reads.arrived;
    await host.request("DELETE", path(issued));
    reads.release();
    assert.equal(verdict((await approving).body.record), "BLOCK revoked");
    assert.equal(verdict(await issued.check()), "BLOCK revoked");
  });

  await t.test("of several approvers at once, one is recorded", async () => {
    const issued = await ask();
    const answers = await together(10, (index) => approve(issued, { approver: `reviewer-${index}` }));
    const approvals = (await recordsOf(issued)).filter((record) => record.kind === "approval");
    assert.equal(approvals.length, 1);
    for (const { body } of answers) assert.equal(body.approver, approvals[0].approver);
  });

  await t.test("asking again never retakes the snapshot", async () => {
    const first = await ask({ idempotency_key: "again" });
    registry.entries["agent:a"] = { ...ADMIN, team: "red" };
    const reads = registry.requests.length;
    const second = await ask({ idempotency_key: "again", ttl: "60m", uses: 1, subject: "agent:a" });
    assert.equal(registry.requests.length, reads);
    assert.deepEqual(second.grant, first.grant);
    assert.notEqual(second.token, first.token);
    assert.deepEqual((await show(second)).source_snapshot, ADMIN);
    assert.equal(verdict((await approve(second)).body.record), "REFUSED_STALE source_changed");
  });

  await t.test("asking again revives nothing that is spent, revoked or expired", async () => {
    const spent = await ask({ idempotency_key: "spent" });
    await approve(spent);
    assert.equal(verdict(await spent.check()), "ALLOW source_unchanged");
    assert.equal(verdict(await (await ask({ idempotency_key: "spent" })).check()), "BLOCK used_up");

    await host.request("DELETE", path(await ask({ idempotency_key: "revoked" })));
    assert.equal(verdict(await (await ask({ idempotency_key: "revoked" })).check()), "BLOCK revoked");

    const brief = { idempotency_key: "expired", ttl: "0.001ms" };
    const [expired, again] = [await ask(brief), await ask(brief)];
    assert.equal(again.grant.grant_id, expired.grant.grant_id);
    assert.equal(verdict(await again.check()), "BLOCK expired");
  });

  await t.test("an idempotency key belongs to one request and one API key", async () => {
    const fields = { idempotency_key: "one", bind: { "/amount": 40 } };
    const first = await ask(fields);
    for (const other of [{ bind: { "/amount": 41 } }, { scope: "write:logs" }, { uses: 2 }, { ttl: "2h" }]) {
      const { status, body } = await post({ ...fields, ...other });
      assert.deepEqual([status, body.code], [409, "conflict"]);
    }
    const issuers = await host.issue({ ...wanted, ...fields });
    assert.notEqual(issuers.grant.grant_id, first.grant.grant_id);
  });

  await t.test("requests that race under one idempotency key get one grant", async () => {
    const all = await together(20, () => ask({ idempotency_key: "race" }));
    assert.equal(new Set(all.map(({ grant }) => grant.grant_id)).size, 1);
    assert.equal(new Set(all.map(({ token }) => token)).size, 20);
    const kinds = (await recordsOf(all[0])).map((record) => record.kind);
    assert.deepEqual(kinds, ["issue", ...Array(19).fill("token")]);
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});
