// What only the in-process gate has. The rest is in gates.test.mjs.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { createGate, memoryStore } from "regrant";
import { admin, gateOn, granted, HOUR } from "./support/granted.mjs";

test("null is gone; a throw, undefined and a value that JSON would flatten are outages", async () => {
  const { state, check } = await granted();
  const page = (headers, body = admin()) => Response.json(body, { headers });
  const reads = [
    [() => null, "subject_gone"],
    [() => undefined, "no_answer"],
    [() => assert.fail("down"), "source_error"],
    [() => Promise.reject(new Error("down")), "source_error"],
    [() => ({ role: new Set() }), "malformed"],
    [() => ({ role: undefined }), "malformed"],
    [() => page({ link: '</a>; rel="prev", </b>; rel="next"' }), "incomplete"],
    [() => page({}, { role: "admin", "@odata.nextLink": "/b" }), "incomplete"],
    [
      () => new Response(new ReadableStream({ pull: (stream) => stream.error(new Error("reset")) })),
      "incomplete",
    ],
    [() => Object.defineProperty(page(), "redirected", { value: true }), "source_error"],
    [() => page({ link: '</a>; rel="prev"' }), "incomplete"],
    [() => page({ age: "0", link: '</a>; rel="self"' }), "source_unchanged"],
  ];
  for (const [read, reason] of reads) {
    state.read = read;
    assert.equal((await check()).reason, reason, String(read));
  }
});

test("a snapshot is a copy, so changing the reader's own object is drift", async () => {
  const user = admin();
  const { check, grant } = await granted({ source: { read: () => user } });
  user.role = "viewer";
  grant.source_snapshot.role = "viewer";
  assert.equal((await check()).decision, "REFUSED_STALE");
});

test("at the time-out the signal aborts, whether or not the reader listens", async () => {
  const { state, check } = await granted({ source: { timeout: 20 } });
  let signal;
  state.read = (_, options) => {
    signal = options.signal;
    return new Promise(() => {});
  };
  assert.equal((await check()).reason, "no_answer");
  assert.equal(signal.reason.name, "TimeoutError");
});

test("a grant expires by the clock after the read", async () => {
  let now = Date.parse("2026-06-04T20:00:00Z");
  const { state, check, grant } = await granted({ clock: () => new Date(now) });
  assert.equal(grant.expires_at, "2026-06-04T21:00:00Z");
  now += HOUR - 1;
  assert.equal((await check()).decision, "ALLOW");
  state.read = () => {
    now++;
    return admin();
  };
  assert.equal((await check()).reason, "expired");
});

test("onDecision gets each record before the caller does, and what the reader threw", async () => {
  const seen = [];
  const onDecision = async (record, event) => {
    await new Promise(setImmediate);
    seen.push([record.record_id, event]);
    record.decision = "ALLOW";
  };
  const { state, check } = await granted({ onDecision });
  const cause = new Error("postgres://app:secret@db");
  state.read = () => Promise.reject(cause);
  const record = await check();
  const event = { kind: "check", recipient: "ada", scope: "pay", source: "roles", subject: "ada", cause };
  assert.deepEqual(seen, [[record.record_id, event]]);
  assert.equal(record.decision, "REFUSED_UNREACHABLE");
  assert.doesNotMatch(JSON.stringify(record), /secret/);
});

test("onDecision gets a check's reference, and the caller's record does not", async () => {
  const seen = [];
  const onDecision = (_, event) => seen.push(event.reference);
  const { check } = await granted({ onDecision, fields: { reference: "the request" } });
  assert.doesNotMatch(JSON.stringify(await check({ reference: "the call" })), /the call/);
  assert.deepEqual(seen, ["the call"]);
});

test("if onDecision throws there is no answer and no approval", async () => {
  const onDecision = () => Promise.reject(new Error("disk full"));
  await assert.rejects((await granted({ onDecision })).check(), { code: "gate_failure" });
  const { gate, grant } = await granted({ onDecision, fields: { pending: true } });
  await assert.rejects(gate.approve(grant.grant_id), { code: "gate_failure" });
  assert.equal((await gate.get(grant.grant_id)).status, "pending");
});

test("a revocation while an approval is being logged wins", async () => {
  const { gate, grant } = await granted({
    fields: { pending: true },
    onDecision: () => gate.revoke(grant.grant_id),
  });
  await assert.rejects(gate.approve(grant.grant_id), { code: "not_approvable" });
  assert.equal((await gate.get(grant.grant_id)).status, "revoked");
});

test("gates that share a store share uses, and pin a source's rules", async () => {
  const store = memoryStore();
  const { call, check } = await granted({ store, fields: { uses: 1 } });
  const other = (name, rules) =>
    createGate({ store, sources: { [name]: { agentWritable: false, read: admin, ...rules } } });
  assert.equal((await other("roles", { watch: ["/role"] }).check(call)).reason, "source_redefined");
  assert.equal((await other("renamed").check(call)).reason, "source_redefined");
  const records = await Promise.all([check(), other("roles").check(call)]);
  assert.deepEqual(records.map((record) => record.reason).toSorted(), ["source_unchanged", "used_up"]);
});

test("the store never sees a token or an unwatched value, and its failure is no verdict", async () => {
  const memory = memoryStore();
  const written = [];
  const store = { ...memory, swap: (...args) => written.push(args) && memory.swap(...args) };
  const source = { watch: ["/role"], read: () => ({ role: "admin", salary: "hidden" }) };
  const { call, check } = await granted({ store, source, fields: { uses: 5 } });
  assert.ok(!written.join().includes(call.token) && !/salary|hidden/.test(written.join()));
  for (const swap of [() => Promise.reject(new Error("down")), () => undefined]) {
    store.swap = swap;
    await assert.rejects(check(), { code: "store_unavailable" });
  }
});

test("a burst of checks on one grant writes once for each use, and never without a limit", async () => {
  for (const uses of [200, null]) {
    const memory = memoryStore();
    const store = { ...memory, swap: mock.fn(memory.swap) };
    const { check } = await granted({ store, clock: () => HOUR, fields: { uses } });
    store.swap.mock.resetCalls();
    await Promise.all(Array.from({ length: 200 }, () => check()));
    assert.equal(store.swap.mock.callCount(), uses ?? 0);
  }
});

test("the store is asked to keep a grant and its token for 30 days after the expiry", async () => {
  const memory = memoryStore();
  const store = { ...memory, swap: mock.fn(memory.swap) };
  await granted({ store, clock: () => HOUR, fields: { ttl: "1h" } });
  const writes = store.swap.mock.calls.map((call) => call.arguments);
  const kept = writes.filter(([key]) => /^(grant|token)\//.test(key)).map(([, , , keepFor]) => keepFor);
  assert.deepEqual(kept, Array(2).fill(HOUR + 30 * 24 * HOUR));
});

test("a time-out is written like a lifetime", () => {
  const open = (timeout) => () => gateOn({ timeout });
  for (const timeout of [500, "500ms", "1m30s", "1h", " 2 seconds "]) assert.doesNotThrow(open(timeout));
  for (const timeout of ["", "2", "2s later", "-2s", "1 constructor", "30d"])
    assert.throws(open(timeout), { code: "invalid", message: /timeout/ }, timeout);
});

test("the memory store drops only what has passed its time", () => {
  let now = 0;
  const store = memoryStore(() => now);
  store.swap("kept", undefined, "1", HOUR);
  for (; now < 10_000; now++) store.swap(`brief/${now}`, undefined, "1", 10);
  assert.equal(store.get("kept"), "1");
  assert.ok(store.values("brief/").length <= 1024);
});

test("a request with a field that only a host knows is refused", async () => {
  await assert.rejects(granted({ fields: { parent: "rg_token" } }), { code: "invalid", field: "parent" });
});

test("a bad source or option fails at once, by name", () => {
  const faults = {
    agentWritable: undefined,
    read: "url",
    wacth: ["/role"],
    watch: ["role"],
    timeout: "soon",
    mode: "off",
    match: [],
    whole: "yes",
    errorsAreFacts: 1,
    anyFacts: "false",
    anySubject: null,
  };
  for (const [field, value] of Object.entries(faults)) {
    const roles = { agentWritable: false, read: admin, [field]: value };
    assert.throws(() => createGate({ sources: { roles } }), {
      code: "invalid",
      field: `sources.roles.${field}`,
    });
  }
  const sources = { roles: { agentWritable: false, read: admin } };
  for (const [field, value] of Object.entries({
    sources: {},
    clock: 0,
    store: new Map(),
    storeTimeout: 0,
    onRenewal: "log",
    ondecision: admin,
  })) {
    assert.throws(() => createGate({ sources, [field]: value }), { code: "invalid", field });
  }
});
