// version-1.json holds what createGate stored in its first format. Every later release must open it, so it never changes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import { createGate, memoryStore } from "regrant";

const { tokens, records, entries } = JSON.parse(readFileSync(new URL("./version-1.json", import.meta.url)));
const REQUEST = { recipient: "ada", scope: "pay", source: "roles", ttl: "1h" };

/** A gate on the stored entries, with each grant's text passed through `edit`. */
function open(edit = (text) => text, otherRules = {}) {
  const store = memoryStore();
  for (const [key, text] of Object.entries(entries))
    store.swap(key, undefined, key.startsWith("grant/") ? edit(text) : text, Infinity);
  const user = { role: "admin", groups: ["b", "a"], id: 81234567890123457n, revision: 6 };
  const rules = { ignore: ["/revision"], unordered: ["/groups"], version: "/revision" };
  const sources = { roles: { agentWritable: false, read: () => user, ...rules, ...otherRules } };
  const time = { now: Date.parse("2026-06-05T21:30:00Z") };
  const gate = createGate({ store, sources, clock: () => time.now });
  const call = { recipient: "ada", scope: "pay", arguments: { amount: 40 } };
  const reason = async (token, more) => (await gate.check({ token, ...call, ...more })).reason;
  return { gate, store, user, time, reason };
}

test("a store of version 1 opens, and means what it meant", async () => {
  const { gate, user, reason } = open();
  assert.equal(await reason(tokens.revoked), "revoked");
  assert.equal(await reason(tokens.counted, { arguments: { amount: 41 } }), "wrong_arguments");
  user.revision--;
  assert.equal(await reason(tokens.counted), "rolled_back");
  user.revision++;
  user.id--;
  assert.equal(await reason(tokens.counted), "source_changed");
  user.id++;
  assert.deepEqual(
    [await reason(tokens.counted), await reason(tokens.counted)],
    ["source_unchanged", "used_up"],
  );
  assert.equal(await reason(tokens.counted, { continues: records.continued }), "used_up");
  assert.equal(await reason(tokens.counted, { continues: records.open }), "source_unchanged");

  assert.equal(await reason(tokens.pending), "pending");
  const { grant } = await gate.issue({ ...REQUEST, pending: true, idempotency_key: "asked" });
  const named = await gate.issue({
    ...REQUEST,
    pending: true,
    idempotency_key: "asked",
    reference: "call-1",
  });
  assert.equal(named.grant.grant_id, grant.grant_id);
  await assert.rejects(gate.issue({ ...REQUEST, idempotency_key: "asked" }), { code: "conflict" });
  await gate.approve(grant.grant_id);
  assert.equal(await reason(tokens.pending), "source_unchanged");
});

test("a grant of version 1 stays expired when the clock is set back", async () => {
  const { time, reason } = open();
  const expiry = Date.parse("2026-06-05T22:00:00Z");
  const reasons = [];
  for (time.now of [expiry - 1, expiry, expiry - 60_000]) reasons.push(await reason(tokens.counted));
  assert.deepEqual(reasons, ["source_unchanged", "expired", "expired"]);
});

test("a grant of version 1 holds while its source's rules mean the same", async () => {
  const reasonWith = (rules) => open(undefined, rules).reason(tokens.counted);
  assert.equal(await reasonWith({ ignore: ["/revision", "/seen"] }), "source_redefined");
  assert.equal(await reasonWith({ require: {} }), "source_unchanged");
});

test("a grant of version 1 is renewed, unless it may have been approved for one call", async () => {
  const { gate, user, reason } = open();
  const idOf = async (state) => (await gate.list({ state })).grants[0].grant_id;
  const [counted, pending] = [await idOf("active"), await idOf("pending")];
  await gate.approve(pending);
  await assert.rejects(gate.renew(pending), { reason: "approved_once" });
  user.role = "owner";
  const { issued_at, expires_at } = await gate.renew(counted);
  assert.deepEqual([issued_at, expires_at], ["2026-06-05T21:00:00Z", "2026-06-05T22:30:00Z"]);
  assert.equal(await reason(tokens.counted, { continues: records.open }), "source_unchanged");
});

test("a grant of version 1 that may have been approved is enforced on an observed source", async () => {
  const { gate, user } = open(undefined, { mode: "observe" });
  await gate.approve((await gate.list({ state: "pending" })).grants[0].grant_id);
  user.role = "viewer";
  const { decision, enforced } = await gate.check({ token: tokens.pending, recipient: "ada", scope: "pay" });
  assert.deepEqual([decision, enforced], ["REFUSED_STALE", undefined]);
});

test("a token of version 1 is kept with its grant once it is used after a renewal", async (t) => {
  const { gate, store, reason } = open();
  const { grant_id } = (await gate.list({ state: "active" })).grants[0];
  const swap = t.mock.method(store, "swap");
  const keptTokens = () => swap.mock.calls.filter((call) => call.arguments[0].startsWith("token/")).length;
  await gate.renew(grant_id);
  for (const _ of [1, 2]) await reason(tokens.counted, { arguments: {} });
  assert.equal(keptTokens(), 1);
  await gate.renew(grant_id);
  assert.equal(keptTokens(), 2);
});

test("a grant is stored as version 2 exactly when a reader of version 1 would misread it", async () => {
  const versionOf = async (rules, fields, then) => {
    const { gate, store } = open(undefined, rules);
    const { grant_id } = (await gate.issue({ ...REQUEST, ...fields })).grant;
    await then?.(gate, grant_id);
    return JSON.parse(store.get(`grant/${grant_id}`)).v;
  };
  assert.equal(await versionOf({ mode: "observe" }, { limits: [] }), 1);
  assert.equal(await versionOf({ match: { "/role": { any_of: ["admin"] } } }), 2);
  assert.equal(await versionOf({ require: { "/role": "admin" } }, { renew_for: "1d" }), 2);
  assert.equal(await versionOf({}, {}, (gate, id) => gate.renew(id)), 2);
  const limited = { limits: [{ at: "/amount", max: 1 }], pending: true };
  assert.equal(await versionOf({}, limited, (gate, id) => gate.approve(id)), 2);
});

test("a grant that is newer or damaged gives no verdict, and is not quoted", async () => {
  const edits = [
    (text) => text.replace('"v":1', '"v":3'),
    (text) => text.replace('"secret":"', '"secret":HIDDEN"'),
    (text) => text.replace('"v":1,', ""),
    () => "{}",
    () => "null",
  ];
  const isRefusal = (error) =>
    error.code === "store_unavailable" &&
    /not in format 1 or 2/.test(error.message) &&
    !/HIDDEN/.test(inspect(error));
  for (const edit of edits) {
    const { gate, reason } = open(edit);
    await assert.rejects(reason(tokens.counted), isRefusal, String(edit));
    await assert.rejects(gate.list(), isRefusal, String(edit));
  }
});
