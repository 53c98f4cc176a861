// Renewal, on both gates. What needs a clock or a store of one's own is in renewal-store.test.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { guard } from "regrant";
import { grantFor, INSTANT, onBothGates } from "./support/both-gates.mjs";
import { ADMIN, holdNextRead, PROMOTED, status, VIEWER } from "./support/world.mjs";

const SOURCES = { counted: { watch: ["/role"], require: { "/role": "admin" }, version: "/v" } };
const RENEWABLE = { renew_for: "1d" };
const lifetimeOf = ({ expires_at, renewed_at }) => Date.parse(expires_at) - Date.parse(renewed_at);

await onBothGates(({ world, gate, granted, start }) => {
  test("an issuer's renewal keeps the id, the token, the terms and the uses left", async () => {
    const limits = [{ at: "/n", max: 1 }];
    const { user, grant, id, check, reason } = await granted({ uses: 2, limits, bind: { "/env": "dev" } });
    const call = { arguments: { n: 1, env: "dev" } };
    await check(call);
    user.answer = PROMOTED;
    const refusal = await check(call);
    assert.deepEqual([refusal.reason, refusal.renewable], ["source_changed", undefined]);
    const renewed = await gate.renew(id);
    const { expires_at, renewed_at, source_snapshot } = renewed;
    assert.deepEqual(renewed, { ...grant, used: 1, expires_at, renewed_at, source_snapshot });
    assert.deepEqual([lifetimeOf(renewed), source_snapshot], [3_600_000, JSON.parse(PROMOTED)]);
    assert.deepEqual(await gate.get(id), renewed);
    assert.equal(await reason({ arguments: { n: 2, env: "dev" } }), "wrong_arguments");
    assert.deepEqual([await reason(call), await reason(call)], ["source_unchanged", "used_up"]);
  });

  test("a renewal passes the tests of an issue, and one that fails changes nothing", async () => {
    const { user, grant, id, renewAsHolder } = await granted(RENEWABLE);
    for (const [answer, error] of [
      [VIEWER, { code: "unjustified" }],
      ['{"role":"admin","ceiling":"tool:*"}', { code: "unjustified", message: /must cover/ }],
      [status(404), { code: "unjustified" }],
      [status(503), { code: "unreachable", reason: "source_error" }],
      ["<html>", { code: "unreachable", reason: "malformed" }],
    ]) {
      user.answer = answer;
      for (const renew of [() => gate.renew(id), renewAsHolder]) await assert.rejects(renew(), error);
    }
    assert.deepEqual(await gate.get(id), grant);
  });

  test("a version that goes back renews nothing", async () => {
    const { user, id, check } = await granted({ source: "versioned" }, world.addUser('{"role":"a","v":5}'));
    user.answer = '{"role":"b","v":7}';
    await gate.renew(id);
    user.answer = '{"role":"b","v":6}';
    await assert.rejects(gate.renew(id), { code: "unreachable", reason: "rolled_back" });
    assert.equal((await check()).reason, "rolled_back");
  });

  test("a version that only a refused issue or renewal has read is not gone back on", async () => {
    for (const refused of [({ id }) => gate.renew(id), ({ request }) => gate.issue(request)]) {
      const made = await granted({ source: "counted" }, world.addUser('{"role":"admin","v":5}'));
      made.user.answer = '{"role":"viewer","v":6}';
      await assert.rejects(refused(made), { code: "unjustified" });
      made.user.answer = '{"role":"admin","v":5}';
      assert.equal(await made.reason(), "rolled_back");
    }
  });

  test("what a refusal showed is compared by the grant's rules", async () => {
    const { user, id, check } = await granted(
      { source: "groups" },
      world.addUser('{"groups":["a"],"seen":1}'),
    );
    user.answer = '{"groups":["a","b"],"seen":2}';
    const { record_id } = await check();
    user.answer = '{"seen":3,"groups":["b","a"]}';
    assert.equal((await gate.renew(id, { record_id })).state, "active");
  });

  test("with a record_id, only what that refusal showed is accepted", async () => {
    const { user, id, check, reason } = await granted();
    user.answer = PROMOTED;
    const { record_id } = await check();
    for (user.answer of [ADMIN, VIEWER, status(404)])
      await assert.rejects(gate.renew(id, { record_id }), { code: "changed_since" });
    user.answer = status(503);
    await assert.rejects(gate.renew(id, { record_id }), { code: "unreachable" });
    user.answer = JSON.stringify({ seen: 9, ...JSON.parse(PROMOTED) });
    await assert.rejects(gate.renew((await granted()).id, { record_id }), {
      code: "invalid",
      field: "record_id",
    });
    await gate.renew(id, { record_id });
    assert.equal(await reason(), "source_unchanged");
  });

  test("a refusal that read nothing showed the snapshot", async () => {
    const { user, id, check } = await granted({ ttl: INSTANT });
    const { record_id, reason } = await check();
    user.answer = PROMOTED;
    await assert.rejects(gate.renew(id, { record_id }), { code: "changed_since" });
    user.answer = ADMIN;
    assert.deepEqual([reason, "renewed_at" in (await gate.renew(id, { record_id }))], ["expired", true]);
  });

  test("what is revoked, pending, used up or approved for one call is not renewed, or read", async () => {
    const grants = {
      revoked: await granted(),
      pending: await granted({ pending: true }),
      used_up: await granted({ uses: 1 }),
      approved_once: await granted({ pending: true }),
    };
    await Promise.all([
      gate.revoke(grants.revoked.id),
      grants.used_up.check(),
      gate.approve(grants.approved_once.id),
    ]);
    for (const [reason, { id, user }] of Object.entries(grants)) {
      user.reads = 0;
      await assert.rejects(gate.renew(id), { code: "not_renewable", reason, message: /cannot be renewed/ });
      assert.equal(user.reads, 0);
    }
    assert.equal((await gate.renew((await granted({ uses: 1 })).id)).state, "active");
  });

  test("a holder renews with its token and recipient, and never past renew_until", async () => {
    const { user, grant, check, reason, renewAsHolder } = await granted({ renew_for: "90m" });
    assert.equal(Date.parse(grant.renew_until) - Date.parse(grant.issued_at), 5_400_000);
    user.answer = PROMOTED;
    assert.deepEqual([(await check()).renewable, await reason()], [true, "source_changed"]);
    assert.equal((await check({ scope: "write:logs" })).renewable, undefined);
    for (const other of [{ recipient: "other" }, { token: "rg_unknown" }, { token: grant.grant_id }])
      await assert.rejects(renewAsHolder(other), { code: "not_found" });
    assert.equal(lifetimeOf(await renewAsHolder()), 3_600_000);
    assert.equal(await reason(), "source_unchanged");

    const brief = await granted({ renew_for: "30m" });
    assert.equal((await brief.renewAsHolder()).expires_at, brief.grant.expires_at);
  });

  test("a holder may not renew without renew_for, or after it", async () => {
    for (const [reason, fields] of Object.entries({ issuer_only: {}, too_late: { renew_for: INSTANT } })) {
      const { user, id, check, renewAsHolder } = await granted(fields);
      user.answer = PROMOTED;
      assert.equal((await check()).renewable, undefined);
      await assert.rejects(renewAsHolder(), { code: "not_renewable", reason });
      assert.equal((await gate.renew(id)).state, "active");
    }
  });

  test("renew_for needs a source that can say no, and does not go with pending", async () => {
    for (const fields of [{ source: "whole" }, { pending: true }, { renew_for: "soon" }])
      await assert.rejects(granted({ ...RENEWABLE, ...fields }), { code: "invalid", message: /renew_for/ });
  });

  test("a redefined grant takes its source's present rules, if those can say no", async (t) => {
    let own = await start(world, { whole: { require: { "/role": "admin" } } });
    t.after(() => own.close());
    const { user, call } = await grantFor(own.gate, world.addUser(), { ...RENEWABLE, source: "whole" });
    const holder = { token: call.token, recipient: user.name };
    const checkWith = async (whole) => {
      own = await own.restart({ whole });
      const { reason, renewable } = await own.gate.check(call);
      return [reason, renewable, (await own.gate.covers(call)).covered];
    };
    assert.deepEqual(await checkWith({ watch: ["/role"] }), ["source_redefined", undefined, false]);
    await assert.rejects(own.gate.renewAsHolder(holder), { code: "not_renewable", reason: "no_rule" });
    const match = { "/role": { any_of: ["admin"] } };
    assert.deepEqual(await checkWith({ watch: ["/role"], match }), ["source_redefined", true, true]);
    assert.deepEqual((await own.gate.renewAsHolder(holder)).source_snapshot, { role: "admin" });
    user.answer = PROMOTED;
    assert.equal((await own.gate.check(call)).decision, "ALLOW");
  });

  test("a renewal loses to a revocation during its read", async () => {
    const { user, id, reason, renewAsHolder } = await granted(RENEWABLE);
    const held = holdNextRead(user);
    const refused = assert.rejects(renewAsHolder(), { code: "not_renewable", reason: "revoked" });
    const release = await held;
    await gate.revoke(id);
    release();
    await refused;
    assert.equal(await reason(), "revoked");
  });

  test("a paused call is continued across a renewal", async () => {
    const { user, id, check, reason } = await granted({ uses: 2 });
    const continues = (await check()).record_id;
    user.answer = PROMOTED;
    await gate.renew(id);
    assert.deepEqual(
      [await reason({ continues }), await reason({ continues })],
      ["source_unchanged", "used_up"],
    );
  });

  test("many calls that are refused together all run, under one token", async () => {
    const { user, call } = await granted(RENEWABLE);
    const run = guard(() => "ran", { gate, ...call });
    user.answer = PROMOTED;
    assert.deepEqual(await Promise.all(Array.from({ length: 24 }, () => run())), Array(24).fill("ran"));
  });

  test("a bad request to renew names its field", async () => {
    const { id, renewAsHolder } = await granted(RENEWABLE);
    for (const options of [{ record_id: 7 }, { record_id: null }, { record_id: "" }, { recordId: "r-1" }])
      await assert.rejects(gate.renew(id, options), { code: "invalid", field: Object.keys(options)[0] });
    for (const fault of [
      { token: null },
      { recipient: 7 },
      { scope: "read:logs" },
      { reference: "x".repeat(257) },
    ])
      await assert.rejects(renewAsHolder(fault), { code: "invalid", field: Object.keys(fault)[0] });
    await assert.rejects(gate.renew("g-none"), { code: "not_found" });
    await assert.rejects(gate.renewAsHolder(), { code: "invalid" });
  });
}, SOURCES);
