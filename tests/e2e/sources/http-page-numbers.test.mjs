// Lists whose pages are asked for by number.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { names, startService } from "./support.mjs";

const SIZE = 50;
const pagesOf = (list) => Math.ceil(list.length / SIZE);

/**
 * Each API's first page number, what it says beside a page's items, and what it does past the last page if
 * that is not to send an empty one.
 */
const APIS = {
  "from-one": { first: 1 },
  "from-zero": { first: 0 },
  github: { first: 1, says: (list) => ({ total_count: list.length }) },
  auth0: { first: 0, says: (list, page) => ({ start: page * SIZE, limit: SIZE, total: list.length }) },
  spring: {
    first: 0,
    says: (list, number) => ({ number, totalPages: pagesOf(list), last: number + 1 >= pagesOf(list) }),
  },
  strict: { first: 1, says: (list) => ({ totalItems: list.length }), past: () => ({ status: 404 }) },
  django: { first: 1, says: (list) => ({ count: list.length }), past: () => ({ status: 404 }) },
  "last-page": { first: 0, says: (list, page) => ({ page, last_page: pagesOf(list) - 1 }) },
  "own-count": { first: 1, says: (_list, _page, roles) => ({ count: roles.length }) },
  "own-total": { first: 1, says: (_list, _page, roles) => ({ total: roles.length }) },
  wordpress: {
    first: 1,
    headers: (list) => ({ "x-wp-totalpages": pagesOf(list) }),
    past: () => ({ status: 400 }),
  },
  clamping: {
    first: 1,
    says: (list, page) => ({ page, total_pages: pagesOf(list) }),
    past: (list) => ({ body: { roles: list.slice((pagesOf(list) - 1) * SIZE) } }),
  },
};

test("page numbers", async (t) => {
  let list;
  function paged({ url }) {
    const { first, says, headers, past } = APIS[url.pathname.slice(1)];
    const page = Number(url.searchParams.get("page") ?? first);
    const roles = list.slice((page - first) * SIZE, (page - first + 1) * SIZE);
    if (roles.length === 0 && past) return past(list);
    return { body: { roles, ...says?.(list, page, roles) }, headers: headers?.(list) };
  }
  const service = await startService(t);
  const source = (api, pages) => ({
    kind: "http",
    url: `${service.url}/${api}?state=all`,
    pages: { items: "/roles", ...pages },
  });
  const host = await hostWith(t, {
    ...Object.fromEntries(Object.keys(APIS).map((api) => [api, source(api, { page: "page" })])),
    "told-one": source("from-one", { page: "page", start: 1 }),
    "told-zero": source("from-zero", { page: "page", start: 0 }),
    misnamed: source("from-one", { page: "seite" }),
    "misnamed-with-total": source("github", { page: "seite" }),
    "misnamed-offset": source("github", { offset: "skip" }),
    "wrong-start": source("github", { page: "page", start: 0 }),
    "later-page": { ...source("from-one", { page: "page" }), url: `${service.url}/from-one?page=2` },
    "later-offset": { ...source("from-one", { offset: "skip" }), url: `${service.url}/from-one?skip=50` },
    "first-page": {
      ...source("from-one", { page: "page", start: 1 }),
      url: `${service.url}/from-one?page=1`,
    },
    "second-page": { ...source("from-zero", { page: "page" }), url: `${service.url}/from-zero?page=1` },
    "high-start": source("last-page", { page: "page", start: 1 }),
    "as-offset": source("from-one", { offset: "page" }),
  });
  t.beforeEach(() => {
    [list, service.answer, service.requests] = [names(108), paged, []];
  });
  async function expectIncomplete(source, detail) {
    assert.equal((await expectNoGrant(host, { source }, 503, detail)).reason, "incomplete");
  }

  for (const api of [...Object.keys(APIS), "told-one", "told-zero"]) {
    await t.test(`${api}: every role is read once, and a change on any page is found`, async () => {
      for (const length of [3, 50, 100, 108]) {
        list = names(length);
        const grant = await host.issue({ source: api });
        assert.deepEqual(grant.grant.source_snapshot.roles, list);
        await expect(grant, ALLOW);
        for (const at of [0, length >> 1, length - 1]) {
          list = names(length).with(at, "suspended");
          assert.deepEqual((await expect(grant, CHANGED)).changed, [`/roles/${at}`]);
        }
      }
      assert.ok(service.requests.every(({ url }) => url.searchParams.get("state") === "all"));
    });
  }

  await t.test("`start` saves the request that finds out where the numbers begin", async () => {
    await host.issue({ source: "told-one" });
    const asked = service.requests.map(({ url }) => url.searchParams.get("page") ?? "1");
    assert.equal(asked.join(""), "12341234");
  });

  await t.test("a 404 before a bare count is met is not the end", async () => {
    const grant = await host.issue({ source: "django" });
    service.answer = (request) =>
      request.url.searchParams.get("page") === "3" ? { status: 404 } : paged(request);
    assert.equal((await grant.check()).decision, "REFUSED_UNREACHABLE");
  });

  await t.test(
    "a parameter that the service ignores gives no grant, though copies would meet a total",
    async () => {
      for (const source of ["misnamed", "misnamed-with-total", "misnamed-offset"]) {
        await expectIncomplete(source, /the same page came twice/);
      }
    },
  );

  await t.test("a `start` that reads the first page twice gives no grant", async () => {
    list = names(100);
    await expectIncomplete("wrong-start", /the same page came twice.*`start`/);
  });

  await t.test("pages that overlap do not meet a total", async () => {
    service.answer = ({ url }) => {
      const from = ((url.searchParams.get("page") ?? 1) - 1) * (SIZE / 2);
      return { body: { roles: list.slice(from, from + SIZE), total_count: list.length } };
    };
    await expectIncomplete("github", /total_count.*overlap/);
  });

  await t.test("`url` may name the first page, and no later one", async () => {
    assert.deepEqual((await host.issue({ source: "first-page" })).grant.source_snapshot.roles, list);
    await expectIncomplete("later-page", /later page.*"page"/);
    await expectIncomplete("later-offset", /later page.*"skip"/);
    await expectIncomplete("second-page", /later page.*`start`/);
  });

  await t.test("pages whose numbers skip one give no grant", async () => {
    await expectIncomplete("high-start", /skip one.*`start`/);
  });

  await t.test("pages that overlap do not end where they happen to meet the total", async () => {
    service.answer = ({ url }) => {
      const from = ((url.searchParams.get("page") ?? 1) - 1) * 2;
      return { body: { roles: names(9).slice(from, from + 3), total_count: 9 } };
    };
    await expectIncomplete("github", /total_count.*overlap/);
  });

  await t.test("`offset` on a page number gives no grant, and names `page`", async () => {
    await expectIncomplete("as-offset", /`page`|page = "/);
  });

  await t.test("a page that comes back empty before the stated number of pages is not the end", async () => {
    const grant = await host.issue({ source: "clamping" });
    service.answer = (request) =>
      request.url.searchParams.get("page") === "2" ? { body: { roles: [], total_pages: 3 } } : paged(request);
    await expect(grant, unreachable("incomplete"));
  });

  await t.test("`page` does not go with `offset` or `next`", async (t) => {
    for (const other of [{ offset: "skip" }, { next: "/next" }]) {
      const roles = source("from-one", { page: "page", ...other });
      await assert.rejects(hostWith(t, { roles }), /sources\.roles\.pages.*cannot go with/);
    }
  });
});
