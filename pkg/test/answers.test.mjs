// createGate never takes part of a list, or an error, for the facts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { memoryStore } from "regrant";
import { admin, gateOn, granted } from "./support/granted.mjs";

const items = Array.from({ length: 20 }, (_, id) => ({ id }));
const valueAndResponse = (body) => [() => body, () => Response.json(body)];
const withHeaders = (body, headers) => () => Response.json(body, { headers });
const outcome = ({ decision, reason }) => `${decision} ${reason}`;

test("what may be a page justifies no grant, and the error names the sign", async () => {
  const signs = {
    total_count: { total_count: 45 },
    page: { page: 1, total_pages: 3 },
    "pageInfo|hasNextPage": { pageInfo: { hasNextPage: true } },
    IsTruncated: { IsTruncated: true },
    totalResults: { totalResults: "45" },
    has_more: { has_more: true },
    "links|next": { links: { next: "/items?page=2" } },
    nextPageToken: { nextPageToken: "2" },
    continue: { metadata: { continue: "abc" } },
    NextMarker: { NextMarker: "m" },
    "odata.count": { "@odata.count": 45 },
    cursor: { response_metadata: { next_cursor: "c" } },
  };
  const reads = [
    ...Object.entries(signs).flatMap(([sign, beside]) =>
      valueAndResponse({ items, ...beside }).map((read) => [sign, read]),
    ),
    ["x-total-count", withHeaders({ items }, { "X-Total-Count": "45" })],
    ["x-next-page", withHeaders({ items }, { "X-Next-Page": "2" })],
    ["link", withHeaders({ items }, { Link: '</items?page=2>; rel="next"' })],
  ];
  for (const [sign, read] of reads) {
    const message = new RegExp(`(${sign}).*fetch every page in read`, "i");
    await assert.rejects(
      granted({ source: { read } }),
      { code: "unreachable", reason: "incomplete", message },
      sign,
    );
  }
});

test("a bare array needs whole, and may then grow to any length", async () => {
  for (const read of valueAndResponse(["admins"]))
    await assert.rejects(granted({ source: { read } }), { reason: "incomplete", message: /whole: true/ });
  const groups = Array.from({ length: 99 }, (_, index) => `group-${index}`);
  const { check } = await granted({ source: { read: () => Response.json(groups), whole: true } });
  assert.equal((await check()).decision, "ALLOW");
  groups.push("one more");
  assert.equal((await check()).decision, "REFUSED_STALE");
});

test("whole does not excuse an answer that is surely short", async () => {
  for (const read of [
    withHeaders(items, { link: '</items?page=2>; rel="next"' }),
    withHeaders(items, { "x-total-count": "45" }),
    () => ({ totalResults: 11, Resources: items.slice(0, 5) }),
  ]) {
    const isRefusal = ({ reason, message }) => reason === "incomplete" && !/whole: true/.test(message);
    await assert.rejects(granted({ source: { read, whole: true } }), isRefusal, String(read));
  }
});

test("a list that becomes a page is an outage, and one that empties is drift", async () => {
  const paged = await granted({ source: { read: () => ({ items }), watch: ["/items"] } });
  paged.state.read = () => ({ items, total_count: 45 });
  assert.equal(outcome(await paged.check()), "REFUSED_UNREACHABLE incomplete");

  const read = () => ({ totalResults: 20, Resources: items });
  const emptied = await granted({ source: { read, whole: true, watch: ["/Resources"] } });
  emptied.state.read = () => ({ totalResults: 0 });
  assert.equal((await emptied.check()).decision, "REFUSED_STALE");
});

test("an error in a 200 is an outage, at issue and at a check", async () => {
  const { state, check } = await granted();
  const errors = [
    { error: "busy" },
    { ok: false, error: "ratelimited" },
    { data: null, errors: [{ message: "timeout" }] },
    { role: "admin", errors: [{ message: "groups could not be read" }] },
    { error: { code: 503, message: "unavailable" } },
    { success: false, message: "try later" },
    { errorCode: "E0000047", errorSummary: "rate limit" },
    { kind: "Status", status: "Failure", code: 500 },
  ];
  for (const body of errors) {
    for (state.read of valueAndResponse(body)) {
      const refusal = { code: "unreachable", reason: "malformed", message: /errorsAreFacts: true/ };
      await assert.rejects(granted({ source: { read: state.read } }), refusal, JSON.stringify(body));
      assert.equal(outcome(await check()), "REFUSED_UNREACHABLE malformed", JSON.stringify(body));
    }
  }
});

test("with errorsAreFacts, such a field is compared like any other", async () => {
  const job = { role: "admin", error: "last run failed" };
  const { check } = await granted({ source: { read: () => job, errorsAreFacts: true } });
  assert.equal((await check()).decision, "ALLOW");
  job.error = "another failure";
  assert.equal((await check()).decision, "REFUSED_STALE");
});

test("no grant rests on watched facts that are all empty, unless they are optional", async () => {
  for (const groups of [null, "", [], {}]) {
    const source = { read: () => ({ id: "ada", groups }), watch: ["/groups"] };
    await assert.rejects(granted({ source }), { code: "unjustified" }, JSON.stringify(groups));
    const { check } = await granted({ source: { ...source, optional: ["/groups"] } });
    assert.equal((await check()).decision, "ALLOW");
  }
});

test("a cached answer is not fresh, even one that says the subject is gone", async () => {
  const { state, reason } = await granted({ source: { gone: { status: 404 } } });
  for (const [status, age, expected] of [
    [200, "3", "not_fresh"],
    [404, "3", "not_fresh"],
    [404, "0", "subject_gone"],
  ]) {
    state.read = () => Response.json({ error: "no such user" }, { status, headers: { age } });
    assert.equal(await reason(), expected);
  }
});

test("ordinary records need no setting", async () => {
  const records = {
    scim: {
      schemas: ["urn:ietf:params:scim:schemas:core:2.0:User"],
      ...{ id: "2819c223", userName: "ada", active: true, lastLogin: "2026-06-04T20:00:00Z" },
      groups: [{ value: "e9e30dba", display: "Admins" }],
      meta: { resourceType: "User", lastModified: "2026-06-01T00:00:00Z", version: 'W/"3"' },
    },
    okta: {
      ...{
        id: "00u1",
        status: "ACTIVE",
        lastLogin: "2026-06-04T20:00:00.000Z",
        lastUpdated: "2026-06-01T00:00:00.000Z",
      },
      profile: { firstName: "Ada", lastName: "Byron", countryCode: "GB", roles: ["admin"] },
      credentials: { emails: [{ value: "ada@example.com", status: "VERIFIED" }] },
      _links: { self: { href: "https://example.okta.com/api/v1/users/00u1" } },
    },
    vault: {
      ...{
        request_id: "5f3c",
        lease_id: "",
        renewable: false,
        lease_duration: 0,
        warnings: null,
        auth: null,
      },
      data: { data: { roles: ["admin"] }, metadata: { destroyed: false, deletion_time: "", version: 3 } },
    },
    roleBinding: {
      ...{ kind: "RoleBinding", apiVersion: "rbac.authorization.k8s.io/v1" },
      metadata: {
        name: "deploy",
        namespace: "prod",
        resourceVersion: "812",
        managedFields: [{ manager: "kubectl" }],
      },
      subjects: [{ kind: "ServiceAccount", name: "ada", namespace: "prod" }],
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "deployer" },
    },
  };
  for (const [name, record] of Object.entries(records)) {
    for (const read of valueAndResponse(record))
      assert.equal((await (await granted({ source: { read } })).check()).decision, "ALLOW", name);
  }
});

test("the settings that lift a refusal do not redefine a source", async () => {
  const store = memoryStore();
  const { call } = await granted({ store });
  const lifted = gateOn({ whole: true, errorsAreFacts: true, anyFacts: true, anySubject: true }, { store });
  assert.equal((await lifted.check(call)).decision, "ALLOW");
});

test("a body that never ends is given up, and is read no further", async () => {
  const { state, reason } = await granted({ source: { read: admin, timeout: 50 } });
  let cancelled = 0;
  const endless = (pull) => () => new Response(new ReadableStream({ pull, cancel: () => cancelled++ }));
  let chunks = 0;
  // It does end, so that a gate that reads on fails this test and does not hang it.
  state.read = endless((stream) => (chunks++ < 100_000 ? stream.enqueue(new Uint8Array()) : stream.close()));
  assert.deepEqual([await reason(), cancelled], ["incomplete", 1]);
  state.read = endless(() => new Promise(() => {}));
  assert.deepEqual([await reason(), cancelled], ["no_answer", 2]);
  state.read = () => setTimeout(80).then(endless(() => new Promise(() => {})));
  assert.equal(await reason(), "no_answer");
  await setTimeout(80);
  assert.equal(cancelled, 3);
});
