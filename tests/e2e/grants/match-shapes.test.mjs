// What would not justify a new grant does not leave an old one allowed, whatever shape it comes in.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startDirectory } from "../support/directory.mjs";
import { expectNoGrant } from "../support/expect.mjs";
import { assertNoStart, sqliteStore } from "../support/stores.mjs";

const BARRED = { none_of: ["suspended"] };
const BOTH = { any_of: ["support"], ...BARRED };

const SHAPES = {
  "a single value in place of a list": [
    { match: { "/groups/*": BARRED } },
    { groups: ["chess"] },
    { groups: "suspended" },
  ],
  "a single value in place of an optional list": [
    { watch: ["/id"], optional: ["/groups"], match: { "/groups/*": BARRED } },
    { id: 1 },
    { id: 1, groups: "suspended" },
  ],
  "a single value in place of an inner list": [
    { match: { "/teams/*/roles/*": BOTH } },
    { teams: [{ roles: ["support"] }] },
    { teams: [{ roles: ["support"] }, { roles: "suspended" }] },
  ],
  "a list in place of a value": [
    { match: { "/groups/*/value": BOTH } },
    { groups: [{ value: "support" }] },
    { groups: [{ value: "support" }, { value: ["suspended"] }] },
  ],
  "a field that is renamed": [
    { match: { "/groups/*/value": BARRED } },
    { groups: [{ value: "chess" }] },
    { groups: [{ display: "suspended" }] },
  ],
};

test("a barred value is not hidden by", async (t) => {
  const directory = await startDirectory(t);
  const sources = Object.values(SHAPES).map(([rules], index) => [`s${index}`, rules]);
  const host = await sqliteStore(t).host(t, directory.sources(Object.fromEntries(sources)));
  for (const [index, [title, [, before, after]]] of Object.entries(SHAPES).entries()) {
    await t.test(title, async () => {
      const source = `s${index}`;
      const issued = await directory.grant(host, { source }, before);
      issued.set(after);
      await expectNoGrant(host, { source, subject: issued.grant.subject }, 422, /match/);
      assert.match((await issued.check()).decision, /^REFUSED_/);
    });
  }
});

test("a list cannot be unordered while one of its places justifies a grant", async (t) => {
  const directory = await startDirectory(t);
  for (const [name, rule] of Object.entries({
    require: { "/roles/0": "admin" },
    match: { "/roles/0": { any_of: ["admin"] } },
    ceiling: "/roles/0",
  })) {
    await t.test(name, (t) => {
      const source = directory.sources({ staff: { unordered: ["/roles"], [name]: rule } });
      return assertNoStart(sqliteStore(t).host(t, source), 2, /\/roles/);
    });
  }
});
