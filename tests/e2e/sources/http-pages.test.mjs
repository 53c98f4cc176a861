import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { names, startService } from "./support.mjs";

const INCOMPLETE = unreachable("incomplete");

/** Each style's `pages`, and its answer for `items`, when the next page starts at `next` if there is one. */
const STYLES = {
  link: {
    pages: {},
    page: (items, next, url) => ({
      headers: {
        link: `<${url}?at=0>; rel="first"${next ? `, <${url}?a=1,2;3&at=${next}>; rel="next"` : ""}`,
      },
      body: items,
    }),
  },
  relative: {
    pages: {},
    page: (items, next) => ({ headers: next && { link: `<?at=${next}>; REL=next` }, body: items }),
  },
  url: {
    pages: { items: "/value", next: "/@odata.nextLink" },
    page: (value, next, url) => ({ body: { value, "@odata.nextLink": next && `${url}?at=${next}` } }),
  },
  cursor: {
    pages: { items: "/items", next: "/metadata/continue", cursor: "cursor" },
    // No two reads get the same cursor.
    page: (items, next) => ({
      body: { metadata: { continue: next ? `${next}&+= ${cursors++}` : "" }, items },
    }),
  },
  offset: { pages: { offset: "at" }, page: (items) => ({ body: items }) },
  scim: {
    pages: { items: "/Resources", offset: "startIndex", start: 1 },
    page: (items, _next, _url, totalResults) => ({
      body: { totalResults, Resources: items.length > 0 ? items : undefined },
    }),
  },
};
let cursors = 0;

test("lists that come a page at a time", async (t) => {
  let list = names(101);
  function paged({ url }) {
    const { at, cursor, startIndex = 1 } = Object.fromEntries(url.searchParams);
    if (cursor) assert.match(cursor, /^\d+&\+= \d+$/);
    const from = Number.parseInt(at ?? cursor ?? startIndex - 1, 10);
    const next = from + 100 < list.length ? from + 100 : undefined;
    const { page } = STYLES[url.pathname.slice(1)];
    return page(list.slice(from, from + 100), next, url.origin + url.pathname, list.length);
  }
  const [service, other] = [await startService(t, paged), await startService(t, paged)];
  const source = (style, more) => ({ kind: "http", url: `${service.url}/${style}`, ...more });
  const host = await hostWith(t, {
    ...Object.fromEntries(
      Object.entries(STYLES).flatMap(([style, { pages }]) => [
        [style, source(style, { pages, headers: { Authorization: "secret" }, gone: { status: 404 } })],
        [`${style}-unpaged`, source(style)],
      ]),
    ),
    bounded: source("link", { pages: { max: 2 } }),
    keyed: source("link", { pages: {}, secret_query: { key: "a&b" } }),
  });
  t.beforeEach(() => {
    [list, service.answer, service.requests] = [names(101), paged, []];
  });
  const onLaterPages = (reply) => (request) => (request.url.search ? reply : paged(request));

  for (const [style, { pages }] of Object.entries(STYLES)) {
    await t.test(`${style}: a change to the 101st member is found`, async () => {
      const grant = await host.issue({ source: style });
      const snapshot = grant.grant.source_snapshot;
      assert.deepEqual(pages.items ? snapshot[pages.items.slice(1)] : snapshot, list);
      await expect(grant, ALLOW);
      list[100] = "intruder";
      assert.deepEqual((await expect(grant, CHANGED)).changed, [`${pages.items ?? ""}/100`]);
      assert.ok(service.requests.every(({ headers }) => headers.authorization === "secret"));
    });

    await t.test(`${style}: a next page that is not followed is incomplete`, async () => {
      const { reason } = await expectNoGrant(host, { source: `${style}-unpaged` }, 503, /pages = \{/);
      assert.equal(reason, "incomplete");
    });
  }

  await t.test("other common signs of a next page are incomplete too", async () => {
    const next = `${service.url}/2`;
    const signs = [
      ...["next", "next_page", "nextLink"].map((key) => ({ [key]: next })),
      ...["nextPageToken", "next_cursor", "NextToken", "nextToken"].map((key) => ({ [key]: "abc" })),
      ...["has_more", "hasMore"].map((key) => ({ [key]: true })),
      ...["links", "paging"].map((key) => ({ [key]: { next } })),
      ...["meta", "response_metadata"].map((key) => ({ [key]: { next_cursor: "abc" } })),
      { _links: { next: { href: next } } },
    ];
    for (const sign of signs) {
      service.answer = () => ({ body: { results: [1], ...sign } });
      await expectNoGrant(host, { source: "url-unpaged" }, 503, /pages = \{/);
    }
  });

  await t.test("an empty page is not the end while it has a next", async () => {
    const grant = await host.issue({ source: "url" });
    service.answer = (request) =>
      request.url.search ? paged(request) : { body: { value: [], "@odata.nextLink": "/url?at=0" } };
    await expect(grant, ALLOW);
  });

  await t.test("another origin is not asked, so it gets no credential", async () => {
    const [link, url] = [await host.issue({ source: "link" }), await host.issue({ source: "url" })];
    for (const target of [other.url, other.url.replace("http:", ""), service.url.replace("http", "https")]) {
      service.answer = ({ url }) => STYLES[url.pathname.slice(1)].page([], 100, target + url.pathname);
      for (const grant of [link, url]) await expect(grant, INCOMPLETE, /another origin/);
    }
    assert.deepEqual(other.requests, []);
  });

  await t.test("a later page that fails is an outage, even with the status of `gone`", async () => {
    const grant = await host.issue({ source: "link" });
    const failures = [
      [{ status: 404 }, "source_error"],
      [{ status: 429 }, "source_error"],
      [{ body: { error: "busy" } }, "malformed"],
      [{ body: '["user-100"' }, "incomplete"],
      [{ body: ["user-100"], headers: { age: "3" } }, "not_fresh"],
    ];
    for (const [reply, reason] of failures) {
      service.answer = onLaterPages(reply);
      await expect(grant, unreachable(reason));
    }
  });

  await t.test("pages are bounded in number and in size", async () => {
    list = names(200);
    const [bounded, link] = [await host.issue({ source: "bounded" }), await host.issue({ source: "link" })];
    list = names(201);
    await expect(bounded, INCOMPLETE, /limit of 2; raise pages.max/);

    const endless = (item) => () => ({
      headers: { link: '<?again>; rel="next"' },
      body: [item, service.requests.length],
    });
    [service.answer, service.requests] = [endless("x"), []];
    await expect(link, INCOMPLETE, /limit of 100/);
    assert.equal(service.requests.length, 100);
    [service.answer, service.requests] = [endless("x".repeat(3 << 20)), []];
    await expect(link, INCOMPLETE, /limit of 8 MiB/);
    assert.equal(service.requests.length, 3);
  });

  await t.test("a credential in the query goes with every page", async () => {
    await host.issue({ source: "keyed" });
    const keys = service.requests.map(({ url }) => url.searchParams.getAll("key"));
    assert.deepEqual(keys, Array(4).fill(["a&b"]));
  });
});
