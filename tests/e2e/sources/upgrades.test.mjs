// Settings that say how to read a source safely can be added under its grants.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import test from "node:test";
import { ALLOW, CHANGED, unreachable } from "../support/expect.mjs";
import { tempDir, verdict } from "../support/host.mjs";
import { checkOn } from "../support/load.mjs";
import { hostWith } from "../support/settings.mjs";
import { sqlite, startService } from "./support.mjs";

const REDEFINED = "BLOCK source_redefined";
const pages = { items: "/roles", next: "/next" };

/** A source's settings at issue and after a restart, and the verdict then. */
const EDITS = {
  "adding pages": [{}, { pages }, ALLOW],
  "adding whole": [{}, { whole: true }, ALLOW],
  "adding errors_are_facts": [{}, { errors_are_facts: true }, ALLOW],
  "raising max": [{ pages }, { pages: { ...pages, max: 500 } }, ALLOW],
  "removing pages": [{ pages }, {}, REDEFINED],
  "changing items": [{ pages }, { pages: { ...pages, items: "/teams" } }, REDEFINED],
  "changing next": [{ pages }, { pages: { ...pages, next: "/after" } }, REDEFINED],
};

/** The pin that version 0.1 stored for a source with this address and no rules. */
const oldPin = (address) =>
  createHash("sha256")
    .update(`${JSON.stringify(address)}\xff[{},{},null]\xff`, "latin1")
    .digest("hex");

test("grants across an edit of their source", async (t) => {
  const first = () => ({ body: { roles: ["ops"], teams: ["web"] } });
  const service = await startService(t);
  t.beforeEach(() => Object.assign(service, { answer: first }));
  const http = (more) => ({ kind: "http", url: service.url, ...more });
  const all = (a, b) => ({ kind: "all", members: { a: http(a), b: http(b) } });

  /** Issues a grant on `before`, and gives its check on a host that has `after`. */
  async function restarted(t, before, after, pin) {
    const dir = tempDir(t);
    const earlier = await hostWith(t, { roles: before }, { dir });
    const { call } = await earlier.issue({ source: "roles" });
    await earlier.stop();
    const rewrite = `UPDATE grants SET body = json_set(body, '$.pin', '${pin}')`;
    if (pin) await sqlite(join(dir, "state/regrant.db"), rewrite);
    const host = await hostWith(t, { roles: after }, { dir });
    return async () => verdict(await checkOn(host, call));
  }

  for (const [title, [before, after, outcome]] of Object.entries(EDITS)) {
    await t.test(`${title} gives ${outcome}, also in a member of \`all\``, async (t) => {
      assert.equal(await (await restarted(t, http(before), http(after)))(), outcome);
      assert.equal(await (await restarted(t, all(before, { pages }), all(after, { pages })))(), outcome);
    });
  }

  await t.test("adding any_subject keeps them", async (t) => {
    assert.equal(await (await restarted(t, http(), http({ any_subject: true })))(), ALLOW);
  });

  await t.test("those that version 0.1 stored are kept, with or without `pages`", async (t) => {
    const [plain, paged] = [null, ["/roles", "/next"]].map((shape) => ["http", service.url, shape]);
    const members = (a, b) => ({ a: JSON.stringify(a), b: JSON.stringify(b) });
    for (const [before, after, address] of [
      [http(), http({ pages }), plain],
      [http({ pages }), http({ pages }), paged],
      [all(), all({ pages }, { whole: true }), members(plain, plain)],
      [all({}, { pages }), all({ pages }, { pages }), members(plain, paged)],
    ]) {
      assert.equal(await (await restarted(t, before, after, oldPin(address)))(), ALLOW);
    }
  });

  await t.test("one that saw only a first page is stale once `pages` reads the rest", async (t) => {
    const [plain, paged] = [await restarted(t, http(), http()), await restarted(t, http(), http({ pages }))];
    service.answer = ({ url }) => ({
      body: url.search ? { roles: ["suspended"] } : { ...first().body, next: "?after=ops" },
    });
    assert.deepEqual([await plain(), await paged()], [unreachable("incomplete"), CHANGED]);
  });
});
