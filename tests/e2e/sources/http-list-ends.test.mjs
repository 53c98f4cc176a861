// Where a list that is read by `pages` ends, and when what was read falls short of it.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { names, startService } from "./support.mjs";

const items = names(5);

/** Ways to state how many items there are in all. */
const TOTALS = [
  ...["total", "count", "total_count", "totalSize", "@odata.count"].map((key) => (n) => ({
    body: { [key]: n },
  })),
  (n) => ({ body: { totalResults: `${n}` } }),
  (n) => ({ body: { meta: { total: n } } }),
  (n) => ({ body: { page: { totalElements: n } } }),
  (n) => ({ headers: { "x-total-count": n } }),
  (n) => ({ headers: { "x-total": n } }),
  (n) => ({ headers: { "content-range": `0-4/${n}` } }),
];

/** Ways to say whether there is more. */
const MORE = [
  (more) => ({ body: { has_more: more } }),
  (more) => ({ body: { IsTruncated: more } }),
  (more) => ({ body: { pageInfo: { hasNextPage: more } } }),
  (more) => ({ body: { isLast: !more } }),
  (more) => ({ body: { nextPageToken: more ? "abc" : "" } }),
  (more) => ({ body: { total_pages: more ? 2 : 1 } }),
  (more) => ({ headers: { "x-next-page": more ? "2" : "" } }),
];

test("the end of a list", async (t) => {
  const service = await startService(t);
  const source = (pages) => ({ kind: "http", url: service.url, pages });
  const host = await hostWith(t, {
    scim: source({ items: "/Resources", offset: "startIndex", start: 1 }),
    cursor: source({ items: "/items", next: "/next", cursor: "cursor" }),
  });
  function serve(first, later) {
    service.answer = ({ url }) => (url.search ? later : first);
  }
  const lastPage = ({ body, headers }) => serve({ body: { items, ...body }, headers });
  async function expectShort(source) {
    assert.equal((await expectNoGrant(host, { source }, 503, /./)).reason, "incomplete");
  }

  await t.test("five of eleven, and then an empty page, is incomplete", async () => {
    for (const Resources of [[], undefined]) {
      serve({ body: { totalResults: 11, Resources: items } }, { body: { totalResults: 11, Resources } });
      await expectShort("scim");
    }
  });

  await t.test("a total that only the first page states must be met", async () => {
    serve({ body: { items, total: 11, next: "b" } }, { body: { items: ["last"] } });
    await expectShort("cursor");
  });

  for (const total of TOTALS) {
    await t.test(`${JSON.stringify(total(11))} must be met`, async () => {
      lastPage(total(5));
      const grant = await host.issue({ source: "cursor" });
      await expect(grant, ALLOW);
      lastPage(total(11));
      await expect(grant, unreachable("incomplete"), /states more items than the 5 read/);
    });
  }

  for (const says of MORE) {
    await t.test(`a last page with ${JSON.stringify(says(true))} is incomplete`, async () => {
      lastPage(says(false));
      await expect(await host.issue({ source: "cursor" }), ALLOW);
      lastPage(says(true));
      await expectShort("cursor");
    });
  }

  await t.test("a next of nothing, or of zero, is the end", async () => {
    for (const next of [0, "0", "", null]) {
      serve({ body: { items, next: 17 } }, { body: { items: ["last"], next } });
      const { grant } = await host.issue({ source: "cursor" });
      assert.deepEqual(grant.source_snapshot, { items: [...items, "last"] });
    }
  });

  await t.test("a list that has been emptied is drift, though its array is left out", async () => {
    serve({ body: { totalResults: 5, Resources: items } }, { body: { totalResults: 5 } });
    const grant = await host.issue({ source: "scim" });
    for (const body of [{ totalResults: 0 }, { totalResults: "0" }, { totalResults: 0, Resources: null }]) {
      serve({ body }, { body });
      await expect(grant, CHANGED);
    }
    serve({ body: { schemas: [] } });
    await expect(grant, unreachable("malformed"), /no array/);
  });
});
