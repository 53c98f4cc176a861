// An error that comes with status 200 is an outage: neither a snapshot nor drift.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

const MALFORMED = unreachable("malformed");
const user = { role: "admin" };

/** A good answer, and then an error that shares a key with it. */
const ERRORS = {
  "a bare error": [{ ...user, error: null }, { error: "busy" }],
  Slack: [
    { ok: true, user },
    { ok: false, error: "ratelimited" },
  ],
  "a refusal that names a permission": [
    { ok: true, user },
    { ok: false, needed: "users:read" },
  ],
  "a failure with a null in the record's place": [
    { success: true, user },
    { success: false, user: null },
  ],
  "the same by a status": [
    { status: "ok", user },
    { status: "error", user: null },
  ],
  "an error that gives only a reference": [
    { status: "ok", user },
    { status: "error", errorId: "a1" },
  ],
  "GraphQL with no data": [{ data: { user } }, { data: null, errors: [{ message: "timeout" }] }],
  "GraphQL with part of its data": [{ data: { user } }, { data: { user }, errors: [{ path: ["teams"] }] }],
  "JSON-RPC": [
    { jsonrpc: "2.0", id: 1, result: user },
    { jsonrpc: "2.0", id: 1, error: { code: -32603 } },
  ],
  Cloudflare: [
    { success: true, errors: [], result: user },
    { success: false, errors: [], result: null },
  ],
  JSend: [
    { status: "success", data: user },
    { status: "error", message: "no database" },
  ],
  "a JSend failure": [
    { status: "success", data: user },
    { status: "fail", data: null },
  ],
  "a status in the body": [
    { code: 200, data: user },
    { code: 503, message: "try later", data: null },
  ],
  "a Lambda function": [
    { statusCode: 200, body: "admin" },
    { statusCode: 500, body: "Internal Server Error" },
  ],
  WeCom: [
    { errcode: 0, errmsg: "ok", ...user },
    { errcode: 45009, errmsg: "api freq out of limit" },
  ],
  "a name in another case": [{ ...user, ErrorMessage: "" }, { ErrorMessage: "Throttled" }],
  "an error inside `data`": [{ data: user }, { data: { error: "busy" } }],
  "an error inside `result`": [{ result: user }, { result: { success: false, message: "try later" } }],
  "a gateway": [{ ...user, message: "Welcome" }, { message: "Endpoint request timed out" }],
};

test("errors with status 200", async (t) => {
  const service = await startService(t);
  const plain = { kind: "http", url: service.url };
  const host = await hostWith(t, {
    plain,
    joined: { kind: "all", members: { user: plain } },
    watched: { ...plain, watch: ["/role"] },
    listed: { ...plain, pages: { items: "/roles", next: "/next" } },
    slack: { ...plain, gone: { status: 200, body: { "/error": "user_not_found" } } },
    builds: { ...plain, errors_are_facts: true },
  });
  const serve = (body) => Object.assign(service, { answer: () => ({ body }) });
  const issueOn = (source, body) => serve(body) && host.issue({ source });

  for (const [title, [good, error]] of Object.entries(ERRORS)) {
    await t.test(`${title}: no grant, and no verdict on an earlier one`, async () => {
      for (const source of ["plain", "joined"]) {
        const grant = await issueOn(source, good);
        serve(error);
        await expect(grant, MALFORMED);
        assert.equal((await expectNoGrant(host, { source }, 503, /errors_are_facts/)).reason, "malformed");
        serve(good);
        await expect(grant, ALLOW);
      }
    });
  }

  await t.test("count outside `watch`, and on a later page", async () => {
    const watched = await issueOn("watched", user);
    serve({ ...user, error: "served from a backup" });
    await expect(watched, MALFORMED);

    const listed = await issueOn("listed", { roles: ["ops"] });
    service.answer = ({ url }) => ({
      body: url.search ? { roles: [], error: "busy" } : { roles: ["ops"], next: "?after=ops" },
    });
    await expect(listed, MALFORMED);
  });

  await t.test("bad news in a record is drift", async () => {
    const record = { id: 7, ...user, status: "active", code: 200, sync: { error: null } };
    const grant = await issueOn("plain", record);
    const changes = [{ status: "suspended" }, { code: 503 }, { sync: { error: "late" } }, { message: "Bye" }];
    for (const change of changes) {
      serve({ ...record, ...change });
      await expect(grant, CHANGED);
    }
  });

  await t.test("so is an error beside the facts inside `data` or `result`", async () => {
    for (const key of ["data", "result"]) {
      const grant = await issueOn("plain", { [key]: { ...user, error: null } });
      serve({ [key]: { ...user, error: "late" } });
      await expect(grant, CHANGED);
    }
  });

  await t.test("`gone` comes first", async () => {
    const grant = await issueOn("slack", { ok: true, user });
    serve({ ok: false, error: "user_not_found" });
    await expect(grant, GONE);
    serve({ ok: false, error: "ratelimited" });
    await expect(grant, MALFORMED);
  });

  await t.test("`errors_are_facts` compares them, but not an answer about something else", async () => {
    const grant = await issueOn("builds", { success: false, errors: ["lint"] });
    await expect(grant, ALLOW);
    serve({ success: false, errors: ["lint", "tests"] });
    await expect(grant, CHANGED);
    serve({ maintenance: "until noon" });
    await expect(grant, MALFORMED);
  });
});
