// Pages are read at different moments, so together they count only if the list held still.
import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, CHANGED, expect, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { names, startService } from "./support.mjs";

const SIZE = 3;
const STYLES = {
  offset: { items: "/roles", offset: "skip" },
  numbers: { items: "/roles", page: "page", start: 1 },
  cursor: { items: "/roles", next: "/after", cursor: "skip" },
  link: { items: "/roles" },
};

test("a list that moves while it is read", async (t) => {
  let [list, afterFirstPage, frame] = [];
  const service = await startService(t, ({ url }) => {
    const { skip, page = 1 } = Object.fromEntries(url.searchParams);
    const from = Number(skip ?? (page - 1) * SIZE);
    const [roles, after] = [list.slice(from, from + SIZE), from + SIZE < list.length && from + SIZE];
    if (from === 0) afterFirstPage();
    return {
      body: { roles, ...frame(), ...(after && url.pathname === "/cursor" && { after }) },
      headers: after && url.pathname === "/link" && { link: `<?skip=${after}>; rel="next"` },
    };
  });
  const source = (style, more) => ({
    kind: "http",
    url: `${service.url}/${style}`,
    pages: STYLES[style],
    ...more,
  });
  const host = await hostWith(t, {
    ...Object.fromEntries(Object.keys(STYLES).map((style) => [style, source(style)])),
    joined: { kind: "all", members: { list: source("offset") } },
    ruled: source("link", { ignore: ["/request_id"], unordered: ["/roles"] }),
  });
  t.beforeEach(() => {
    [list, afterFirstPage, frame] = [names(5), () => {}, () => ({})];
  });

  for (const source of [...Object.keys(STYLES), "joined"]) {
    await t.test(`${source}: a deletion between two pages does not hide an addition`, async () => {
      const grant = await host.issue({ source });
      list.splice(SIZE, 0, "suspended");
      afterFirstPage = () => list[0] === "user-0" && list.shift();
      const { condition_delta } = await expect(grant, CHANGED);
      assert.deepEqual((condition_delta.after.list ?? condition_delta.after).roles, list);
    });
  }

  await t.test(
    "one that never holds still is incomplete after three reads, and what moved is named",
    async () => {
      const grant = await host.issue({ source: "link" });
      let reads = 0;
      afterFirstPage = () => list.splice(-1, 1, `visitor-${++reads}`);
      await expect(grant, unreachable("incomplete"), /did not hold still.*"\/roles\/4"/);
      assert.equal(reads, 3);
    },
  );

  await t.test("what the source's rules leave out may move", async () => {
    afterFirstPage = () => list.push(...list.splice(SIZE).reverse());
    frame = () => ({ request_id: `request ${service.requests.length}` });
    await expect(await host.issue({ source: "ruled" }), ALLOW);
  });

  await t.test("several pages are read twice, and a single page once", async () => {
    for (const [length, requests] of [
      [SIZE + 1, 4],
      [SIZE, 1],
    ]) {
      [list, service.requests] = [names(length), []];
      await host.issue({ source: "link" });
      assert.equal(service.requests.length, requests);
    }
  });
});
