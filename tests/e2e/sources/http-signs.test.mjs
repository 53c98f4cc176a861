// An answer that may be one page of a list justifies nothing, until its source says `pages` or `whole`.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { names, startService } from "./support.mjs";

const roles = names(20);
const beside = (fields) => ({ body: { roles, ...fields } });
const under = (headers) => ({ body: { roles }, headers });

/** What the message must name, and an answer with a sign that `whole` excuses. */
const SIGNS = [
  ["array", { body: roles }],
  ["array", { body: ["ops"] }],
  ["total_count", beside({ total_count: 20 })],
  ["total", beside({ total: 45 })],
  ["count", beside({ count: 45 })],
  ["page", beside({ page: 1, total_pages: 1 })],
  ["per_page", beside({ per_page: 20 })],
  ["has_more", beside({ has_more: false })],
  ["hasNextPage", beside({ pageInfo: { hasNextPage: true } })],
  ["IsTruncated", beside({ IsTruncated: true })],
  ["nextPageToken", beside({ nextPageToken: "" })],
  ["next", beside({ next: null })],
  ["totalItems", beside({ "hydra:totalItems": 20 })],
  ["hasAdditionalResults", beside({ hasAdditionalResults: true })],
  ["isLast", beside({ isLast: false })],
  ["limit|offset", beside({ limit: 20, offset: 0 })],
  ["startAt|maxResults", beside({ startAt: 0, maxResults: 20 })],
  ["Marker", beside({ Marker: "AAEAAQ" })],
  ["LastEvaluatedKey", beside({ LastEvaluatedKey: { id: { S: "user-19" } } })],
  ["_scroll_id", beside({ _scroll_id: "DXF1ZXJ5" })],
  ["bookmark", beside({ bookmark: "g1AAAA" })],
  ["more", beside({ more: true })],
  ["nextRecordsUrl", beside({ nextRecordsUrl: "/query/01g-2000" })],
  ["continue", beside({ metadata: { continue: "eyJ2Ijoi" } })],
  ["cursors|after|paging", beside({ paging: { cursors: { after: "MTAx" } } })],
  ["pagination|current_page", beside({ meta: { pagination: { current_page: 1 } } })],
  ["weiter", beside({ weiter: "https://idp.example.com/roles?page=2" })],
  ["endCursor|pageInfo", { body: { data: { team: { members: { roles, pageInfo: { endCursor: "Y3" } } } } } }],
  ["gesamt", { body: { items: roles, gesamt: 45 } }],
  ["done", { body: { records: roles, done: false } }],
  ["weiter", { body: { results: roles, weiter: "b2Zmc2V0PTIwJmxpbWl0PTIw" } }],
  ["X-Total-Count", under({ "x-total-count": "20" })],
  ["X-Next-Page", under({ "x-next-page": "2" })],
  ["X-Per-Page", under({ "x-per-page": "20" })],
  ["Content-Range", under({ "content-range": "0-19/*" })],
  ["x-ms-continuation", under({ "x-ms-continuation": "+RID:abc" })],
  ["Link", under({ link: '<?page=1>; rel="prev"' })],
  ["Link", under({ link: '<?page=3>; rel="last"' })],
];

/** The same for answers that say outright that there is more, which nothing excuses. */
const SHORT = [
  ["total_count", beside({ total_count: 45 })],
  ["totalResults", beside({ totalResults: 45 })],
  ["totalResults", beside({ totalResults: "45" })],
  ["totalCount", beside({ totalCount: 45 })],
  ["totalElements", beside({ totalElements: 45 })],
  ["@odata.count", beside({ "@odata.count": 45 })],
  ["total_count", beside({ meta: { total_count: 45 } })],
  ["page", beside({ page: 1, total_pages: 3 })],
  ["X-Total-Count", under({ "x-total-count": "45" })],
  ["X-WP-TotalPages", under({ "x-wp-totalpages": "3" })],
  ["Content-Range", under({ "content-range": "items 0-19/45" })],
  ["link", under({ link: '<?page=2>; rel="next"' })],
];

const RECORDS = {
  "a SCIM user": {
    schemas: ["urn:ietf:params:scim:schemas:core:2.0:User"],
    id: "2819c223",
    userName: "bjensen",
    name: { givenName: "Barbara", familyName: "Jensen" },
    active: true,
    emails: [{ value: "bjensen@example.com", type: "work", primary: true }],
    groups: [{ value: "e9e30dba", $ref: "https://idp.example.com/v2/Groups/e9e30dba", display: "Ops" }],
    meta: { resourceType: "User", lastModified: "2026-05-13T04:42:34Z", version: 'W/"3694e05e9dff591"' },
  },
  "an Okta user": {
    id: "00ub0oNGTSWTBKOLGLNR",
    status: "ACTIVE",
    lastLogin: "2026-06-24T17:39:19.000Z",
    lastUpdated: "2026-06-02T21:36:25.344Z",
    profile: { firstName: "Isaac", lastName: "Brock", countryCode: "US", entitlements: ["billing"] },
    credentials: { emails: [{ value: "isaac@example.com", status: "VERIFIED" }], provider: { type: "OKTA" } },
    _links: { suspend: { href: "https://okta.example.com/users/00ub0/lifecycle/suspend", method: "POST" } },
  },
  "a Vault secret": {
    request_id: "5f1c7d2e-0b0a-4f43-9f5e-2c1d7b6a9e10",
    lease_id: "",
    renewable: false,
    lease_duration: 0,
    data: { data: { role: "admin", teams: ["ops"] }, metadata: { destroyed: false, version: 3 } },
    wrap_info: null,
    warnings: ["Endpoint ignored these unrecognized parameters: [x]"],
  },
  "a RoleBinding": {
    kind: "RoleBinding",
    apiVersion: "rbac.authorization.k8s.io/v1",
    metadata: { name: "deployers", resourceVersion: "412", managedFields: [{ manager: "kubectl" }] },
    subjects: [{ kind: "ServiceAccount", name: "worker", namespace: "shop" }],
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "deployer" },
  },
  "a Keycloak user": { id: "f3b1", enabled: true, totp: false, requiredActions: [], notBefore: 0 },
  "a Google Workspace user": {
    id: "1049",
    lastLoginTime: "2026-06-04T20:00:00Z",
    aliases: ["a@example.com"],
  },
  "an Auth0 user": { user_id: "auth0|1", identities: [{}], logins_count: 7, last_ip: "192.0.2.1" },
  "a member of staff": { groups: ["ops"], loginCount: 12, nextReview: "2027-01-01", homepage: "/staff/7" },
  "an order": { id: 7, items: [{ sku: "a", quantity: 2 }], paid: true, amount: 45 },
  "a record with no list": { role: "admin", limit: 500, total: 45, page: "billing" },
};

test("signs of paging", async (t) => {
  const service = await startService(t);
  const plain = { kind: "http", url: service.url };
  const host = await hostWith(t, {
    plain,
    whole: { ...plain, whole: true },
    watched: { ...plain, watch: ["/roles"] },
    joined: { kind: "all", members: { list: plain } },
  });
  const serve = (reply) => Object.assign(service, { answer: () => reply });
  const shown = (reply) => JSON.stringify(reply).replace(JSON.stringify(roles), "[…]");
  async function refused(source, sign) {
    const problem = await expectNoGrant(host, { source }, 503, new RegExp(sign, "i"));
    assert.equal(problem.reason, "incomplete");
    return problem.detail;
  }

  for (const [sign, reply] of SIGNS) {
    await t.test(`${shown(reply)} needs a setting, and \`whole\` is one`, async () => {
      serve(reply);
      const detail = await refused("plain", sign);
      for (const line of ["pages = {", "whole = true"]) assert.ok(detail.includes(line), detail);
      await expect(await host.issue({ source: "whole" }), ALLOW);
    });
  }

  for (const [sign, reply] of SHORT) {
    await t.test(`${shown(reply)} is short, whatever \`whole\` says`, async () => {
      serve(reply);
      for (const source of ["plain", "whole"]) assert.match(await refused(source, sign), /pages = \{/);
    });
  }

  await t.test("the `pages` that is suggested fits the answer", async () => {
    serve({ body: roles });
    assert.match(await refused("plain", "array"), /`pages = \{ page = "page" \}`.*`pages = \{\}`/);
    serve({ body: { data: { roles, has_more: true } } });
    assert.match(
      await refused("plain", "has_more"),
      /`pages = \{ items = "\/data\/roles", page = "page" \}`/,
    );
  });

  for (const [title, record] of Object.entries(RECORDS)) {
    await t.test(`${title} needs no setting`, async () => {
      serve({ body: record, headers: { link: '</users/7>; rel="self"', "x-ratelimit-remaining": "59" } });
      const grant = await host.issue({ source: "plain" });
      assert.deepEqual(grant.grant.source_snapshot, record);
      await expect(grant, ALLOW);
    });
  }

  await t.test("count at a check too, outside `watch` and in a member of `all`", async () => {
    for (const source of ["plain", "watched", "joined"]) {
      serve(beside({}));
      const grant = await host.issue({ source });
      for (const reply of [beside({ IsTruncated: true }), under({ "x-total-count": "45" })]) {
        serve(reply);
        await expect(grant, unreachable("incomplete"), /IsTruncated|X-Total-Count/i);
      }
    }
  });

  await t.test("under `whole`, a hundredth group is drift like any other", async () => {
    serve({ body: names(99) });
    const grant = await host.issue({ source: "whole" });
    serve({ body: names(100) });
    await expect(grant, CHANGED);
  });
});
