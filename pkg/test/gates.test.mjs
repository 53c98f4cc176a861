// What both gates do alike when they issue, check, approve and revoke.
import assert from "node:assert/strict";
import { test } from "node:test";
import { guard } from "regrant";
import { INSTANT, onBothGates, requestFor } from "./support/both-gates.mjs";
import { ADMIN, holdNextRead, status, VIEWER } from "./support/world.mjs";

await onBothGates(({ world, gate, granted, start }) => {
  test("a grant holds the watched facts, and its token is opaque", async () => {
    const { user, token, grant, id } = await granted();
    assert.match(token, /^rg_[\w-]{43}$/);
    assert.deepEqual(grant.source_snapshot, { role: "admin", ceiling: "tool:* read:*" });
    assert.deepEqual(
      [grant.status, grant.subject, grant.uses, grant.used, grant.bind],
      ["active", user.name, null, 0, {}],
    );
    assert.equal(Date.parse(grant.expires_at) - Date.parse(grant.issued_at), 3_600_000);
    assert.deepEqual(await gate.get(id), grant);
  });

  test("each check reads again: unchanged, changed, changed back", async () => {
    const { user, check, reason, id } = await granted();
    user.answer = '{ "seen": 2, "ceiling": "tool:* read:*", "role": "admin" }';
    assert.equal((await check()).decision, "ALLOW");
    user.answer = VIEWER;
    const record = await check();
    assert.deepEqual(
      [record.decision, record.grant_id, record.boundary],
      ["REFUSED_STALE", id, { finding: "declared" }],
    );
    assert.deepEqual(record.changed.toSorted(), ["/ceiling", "/role"]);
    assert.deepEqual(record.condition_delta.after, { role: "viewer", ceiling: "read:*" });
    user.answer = ADMIN;
    assert.equal(await reason(), "source_unchanged");
    assert.equal(user.reads, 4);
  });

  test("a check never shares a read that began before it", async () => {
    const { user, reason } = await granted();
    const held = holdNextRead(user);
    const first = reason();
    const release = await held;
    user.answer = VIEWER;
    const second = reason();
    release();
    assert.deepEqual(await Promise.all([first, second]), ["source_unchanged", "source_changed"]);
  });

  test("numbers stay exact in snapshots, deltas and bindings", async () => {
    const user = world.addUser('{"id":81234567890123457}');
    const { check, reason } = await granted({ source: "whole", bind: { "/n": 2n ** 60n } }, user);
    assert.equal(await reason({ arguments: { n: 2n ** 60n + 1n } }), "wrong_arguments");
    user.answer = '{"id":81234567890123456}';
    assert.deepEqual((await check({ arguments: { n: 2n ** 60n } })).condition_delta, {
      before: { id: 81234567890123457n },
      after: { id: 81234567890123456n },
    });
  });

  test("rules apply, and a subject stays one name", async () => {
    const user = world.addUser('{"groups":["a","b"],"seen":1}', "a b/c#d?e%f");
    const { reason } = await granted({ source: "groups", recipient: "agent", subject: user.name }, user);
    user.answer = '{"groups":["b","a"],"seen":2}';
    assert.equal(await reason({ recipient: "agent" }), "source_unchanged");
  });

  test("an outage is never drift", async () => {
    const { user, check } = await granted({ source: "whole" });
    const outages = [
      ...[202, 401, 404, 429, 503].map((code) => [status(code), "source_error"]),
      ["<html>", "malformed"],
      ['{"error":"busy"}', "malformed"],
      ['{"role":"admin","role":"viewer"}', "malformed"],
      [(response) => response.end(Buffer.from('{"role":"\xff"}', "latin1")), "malformed"],
      ['{"role":"adm', "incomplete"],
      [`{"role":"${"x".repeat(8 << 20)}"}`, "incomplete"],
      [(response) => response.writeHead(200, { age: "3" }).end(ADMIN), "not_fresh"],
    ];
    for (const [answer, reason] of outages) {
      user.answer = answer;
      const record = await check();
      assert.deepEqual(
        [record.decision, record.reason, record.condition_delta],
        ["REFUSED_UNREACHABLE", reason, null],
      );
    }
    user.answer = `\ufeff${ADMIN}\r\n`;
    assert.equal((await check()).decision, "ALLOW");
  });

  test("a silent source times out", async () => {
    const request = { ...requestFor(world.addUser(() => {})), source: "hasty" };
    await assert.rejects(gate.issue(request), { code: "unreachable", reason: "no_answer" });
  });

  test("404 means gone only where the source says so", async () => {
    const { user, check } = await granted();
    user.answer = status(404);
    const { reason, condition_delta } = await check();
    assert.deepEqual([reason, condition_delta.after], ["subject_gone", null]);
  });

  test("a version that goes back is not believed", async () => {
    const at = (v) => `{"role":"admin","v":${v}}`;
    const { user, reason, request } = await granted({ source: "versioned" }, world.addUser(at(5)));
    user.answer = at(7);
    assert.equal(await reason(), "source_unchanged");
    user.answer = at(6);
    assert.equal(await reason(), "rolled_back");
    await assert.rejects(gate.issue(request), { code: "unreachable", reason: "rolled_back" });
  });

  test("what needs no source is blocked without a read", async () => {
    const { user, reason, id } = await granted({ bind: { "/env": "dev" } });
    const call = { arguments: { env: "dev" } };
    for (const token of [undefined, null, "", "rg_unknown", id])
      assert.equal(await reason({ token }), "no_grant");
    assert.equal(await reason({ ...call, recipient: "other" }), "wrong_recipient");
    assert.equal(await reason({ ...call, scope: "write:logs" }), "wrong_scope");
    assert.equal(await reason({ arguments: { env: "prod" } }), "wrong_arguments");
    assert.equal(await reason(), "wrong_arguments");
    assert.equal((await gate.revoke(id)).status, "revoked");
    assert.equal(await reason(call), "revoked");
    assert.equal(user.reads, 1);
    assert.equal(await (await granted({ ttl: INSTANT })).reason(), "expired");
  });

  test("a revocation during the read blocks", async () => {
    const { user, reason, id } = await granted();
    const held = holdNextRead(user);
    const pending = reason();
    const release = await held;
    await gate.revoke(id);
    release();
    assert.equal(await pending, "revoked");
  });

  test("racing checks spend each use once, and a refusal spends none", async () => {
    const { user, reason, id } = await granted({ uses: 3 });
    user.answer = status(503);
    assert.equal(await reason(), "source_error");
    user.answer = ADMIN;
    const reasons = await Promise.all(Array.from({ length: 12 }, () => reason()));
    assert.deepEqual(reasons.toSorted(), [...Array(3).fill("source_unchanged"), ...Array(9).fill("used_up")]);
    assert.equal((await gate.get(id)).used, 3);
  });

  test("an ALLOW is continued once, by the same call, on a new read", async () => {
    const { user, check, reason, request } = await granted({ uses: 1, idempotency_key: "continued" });
    const call = { arguments: { a: 1, b: 2 } };
    const again = { arguments: { b: 2, a: 1 }, continues: (await check(call)).record_id };
    const { token } = await gate.issue(request);
    for (const other of [{ arguments: { a: 2 } }, { scope: "read:mail" }, { token }, { continues: "r-0" }]) {
      assert.equal(await reason({ ...again, ...other }), "used_up");
    }
    user.answer = VIEWER;
    const stale = await check(again);
    assert.equal(stale.reason, "source_changed");
    user.answer = ADMIN;
    assert.equal(await reason({ ...call, continues: stale.record_id }), "used_up");
    assert.deepEqual((await Promise.all([reason(again), reason(again)])).toSorted(), [
      "source_unchanged",
      "used_up",
    ]);
  });

  test("a pending grant allows one call, once it is approved", async () => {
    const { reason, id } = await granted({ pending: true, bind: { "": [1] } });
    const call = { arguments: [1] };
    assert.equal(await reason(call), "pending");
    const approved = await gate.approve(id, { approver: "on-call" });
    assert.deepEqual([approved.status, approved.approver, approved.used], ["active", "on-call", 0]);
    assert.equal(await reason(call), "source_unchanged");
    assert.equal((await gate.approve(id)).approver, "on-call");
    assert.equal(await reason(call), "used_up");
  });

  test("a grant that is stale, unreadable or revoked is not approved", async () => {
    const { user, id } = await granted({ pending: true });
    const failure = () => gate.approve(id).then(assert.fail, ({ code, record }) => [code, record.reason]);
    user.answer = VIEWER;
    assert.deepEqual(await failure(), ["not_approvable", "source_changed"]);
    user.answer = status(500);
    assert.deepEqual(await failure(), ["unreachable", "source_error"]);
    assert.equal((await gate.get(id)).status, "pending");
    user.answer = ADMIN;
    await gate.revoke(id);
    assert.deepEqual(await failure(), ["not_approvable", "revoked"]);
  });

  test("an idempotency key keeps one grant, snapshot and count of uses", async () => {
    const user = world.addUser();
    const same = () => granted({ uses: 1, idempotency_key: "once" }, user);
    const [first, second] = await Promise.all([same(), same()]);
    assert.equal(first.id, second.id);
    assert.notEqual(first.token, second.token);
    assert.deepEqual([await first.reason(), await second.reason()], ["source_unchanged", "used_up"]);
    user.answer = status(503);
    assert.deepEqual((await same()).grant, { ...first.grant, used: 1, state: "used_up" });
    await assert.rejects(gate.issue({ ...first.request, uses: 2 }), { code: "conflict" });
  });

  test("a reference is no part of a repeated request", async () => {
    const { request, id } = await granted({ idempotency_key: "named", reference: "call-1" });
    for (const reference of ["call-2", undefined, null])
      assert.equal((await gate.issue({ ...request, reference })).grant.grant_id, id);
  });

  test("a reference is text of at most 256 bytes", async () => {
    const longest = "é".repeat(128);
    const { request, check, reason } = await granted({ reference: longest });
    assert.equal(await reason({ reference: longest }), "source_unchanged");
    for (const reference of [`${longest}x`, 7]) {
      const refusal = { code: "invalid", message: /reference/ };
      await assert.rejects(check({ reference }), refusal);
      await assert.rejects(gate.issue({ ...request, reference }), refusal);
    }
  });

  test("a repeated request is the same however it is spelt", async () => {
    const { user, request, id } = await granted({ ttl: "15m", idempotency_key: "spelt" });
    const spellings = [
      { ttl: undefined, ttl_hours: 0.25 },
      { ttl: "900s" },
      { subject: user.name, bind: {}, pending: false, uses: null },
    ];
    for (const spelling of spellings)
      assert.equal((await gate.issue({ ...request, ...spelling })).grant.grant_id, id);
    await assert.rejects(gate.issue({ ...request, ttl: "16m" }), { code: "conflict" });
    assert.equal(user.reads, 1);
  });

  test("a grant with no limit counts no uses", async () => {
    const { reason, id } = await granted();
    assert.deepEqual([await reason(), await reason()], ["source_unchanged", "source_unchanged"]);
    assert.equal((await gate.get(id)).used, 0);
  });

  test("reordering watch keeps a grant, and changing it does not", async (t) => {
    let own = await start(world, { whole: { watch: ["/role", "/ceiling"] } });
    t.after(() => own.close());
    const user = world.addUser();
    const { token } = await own.gate.issue({ ...requestFor(user), source: "whole" });
    const reasonWith = async (watch) => {
      own = await own.restart({ whole: { watch } });
      return (await own.gate.check({ token, recipient: user.name, scope: "read:logs" })).reason;
    };
    assert.equal(await reasonWith(["/ceiling", "/role"]), "source_unchanged");
    assert.equal(await reasonWith(["/role"]), "source_redefined");
  });

  test("a call on a pending grant is to be retried once it is approved", async () => {
    const { user, token, id } = await granted({ pending: true });
    const run = guard(() => "ran", { gate, token, recipient: user.name, scope: "read:logs" });
    await assert.rejects(run({}), { advice: "retry", message: /once it is approved/ });
    await gate.approve(id);
    assert.equal(await run({}), "ran");
  });

  test("an idempotency key and an approver's name are short, with no control character", async () => {
    const { request, id } = await granted({ pending: true });
    for (const label of ["", "a\nb", "é".repeat(129)]) {
      await assert.rejects(gate.issue({ ...request, idempotency_key: label }), {
        code: "invalid",
        message: /idempotency_key/,
      });
      await assert.rejects(gate.approve(id, { approver: label }), { code: "invalid", message: /approver/ });
    }
    assert.equal((await gate.approve(id, { approver: "é".repeat(128) })).status, "active");
  });

  test("no grant is issued that the source does not justify", async () => {
    const issue = (answer, fields) => gate.issue({ ...requestFor(world.addUser(answer)), ...fields });
    await assert.rejects(issue(VIEWER), { code: "unjustified", message: /"\/role" must be "admin"/ });
    await assert.rejects(issue(ADMIN, { scope: "write:logs" }), {
      code: "unjustified",
      message: /must cover/,
    });
    await assert.rejects(issue(status(404)), { code: "unjustified" });
    await assert.rejects(issue("{}", { source: "whole" }), { code: "unjustified" });
  });

  test("grants are listed newest first, in pages, by filter", async () => {
    const user = world.addUser();
    const ids = [];
    for (const key of ["x&y", "b", "c"]) ids.unshift((await granted({ idempotency_key: key }, user)).id);
    await gate.revoke(ids[1]);
    const list = async (query) => {
      const { grants, next } = await gate.list({ recipient: user.name, ...query });
      return { ids: grants.map((grant) => grant.grant_id), next };
    };
    const first = await list({ limit: 2 });
    assert.deepEqual(first.ids, ids.slice(0, 2));
    assert.deepEqual(await list({ limit: 2, after: first.next }), { ids: [ids[2]], next: null });
    assert.deepEqual((await list({ status: "revoked" })).ids, [ids[1]]);
    assert.deepEqual((await list({ idempotency_key: "x&y" })).ids, [ids[2]]);
  });

  test("bad input is an error that names its field", async () => {
    const { request, check, user } = await granted();
    const faults = {
      ttl: "soon",
      scope: "a::b",
      recipient: "",
      source: "nowhere",
      uses: 0,
      pending: "yes",
      subject: 7,
      binds: {},
      bind: { env: 1 },
    };
    for (const [field, value] of Object.entries(faults)) {
      await assert.rejects(gate.issue({ ...request, [field]: value }), {
        code: "invalid",
        message: new RegExp(field),
      });
    }
    for (const [field, value] of Object.entries({
      scope: "read:*",
      recipient: undefined,
      token: 7,
      now: "2020",
      continues: "",
    })) {
      await assert.rejects(check({ [field]: value }), { code: "invalid", message: new RegExp(field) });
    }
    await assert.rejects(check({ arguments: { ids: new Set() } }), {
      code: "invalid",
      field: "arguments.ids",
    });
    await assert.rejects(check({ arguments: "x".repeat(1 << 20) }), { code: "too_large" });
    for (const method of ["get", "approve", "revoke"]) {
      await assert.rejects(gate[method]("g-none/../x"), { code: "not_found" });
      await assert.rejects(gate[method](".."), { code: "invalid", field: "grant_id" });
    }
    for (const method of ["issue", "check"]) await assert.rejects(gate[method](), { code: "invalid" });
    assert.equal(user.reads, 1);
  });
});
