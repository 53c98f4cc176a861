// `match`: a grant rests on the values that it names, and not on the whole list.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectFailure, expectNoGrant } from "../support/expect.mjs";
import { CHECKER, configuration } from "../support/host.mjs";
import { seeded } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { withConfiguration } from "../support/settings.mjs";
import { sqliteStore } from "../support/stores.mjs";

const groups = (...values) => ({ groups: values.map((value) => ({ value })) });
const GROUPS = { "/groups/*/value": { any_of: ["support", "leads"], none_of: ["suspended"] } };
const NOT_SUSPENDED = { "/groups/*/value": { none_of: ["suspended"] } };
const user = (name) => ({ kind: "User", name });
const binding = (role, ...subjects) => ({ role, subjects });

/**
 * A grant is issued on `first`. It holds on each of `same`. Each of `changed` ends it and justifies a new one,
 * and each of `unjustified` ends it and does not.
 */
const SOURCES = {
  groups: {
    rules: { match: GROUPS },
    first: groups("chess", "support"),
    same: [groups("support"), groups("support", "go", "chess"), groups("Suspended", "support", 1, null)],
    changed: [groups("leads"), groups("support", "leads"), { ...groups("support"), title: "lead" }],
    unjustified: [
      groups("chess"),
      groups(),
      groups("support", "suspended"),
      groups("Support", "support ", "suppor"),
      '{"groups": [{"value": "support"}, {"value": "\\u0073uspended"}]}',
      { groups: [{ display: "support" }] },
      { groups: "support" },
      { groups: null },
    ],
  },
  order: {
    rules: { match: GROUPS },
    first: groups("support", "chess", "leads"),
    same: [groups("leads", "support")],
    changed: [groups("support", "chess"), groups("support", "support", "leads")],
  },
  watched: {
    rules: { watch: ["/active"], match: GROUPS },
    first: { active: true, title: "agent", groups: [{ value: "support", display: "Support" }] },
    same: [{ active: true, title: "lead", ...groups("chess", "support") }],
    changed: [{ active: false, ...groups("support") }],
    unjustified: [{ active: true, ...groups("support", "suspended") }],
  },
  whole_elements: {
    rules: { match: GROUPS },
    first: { groups: [{ value: "support", role: "owner" }] },
    changed: [{ groups: [{ value: "support", role: "guest" }] }],
  },
  one_value: {
    rules: { match: { "/permission": { any_of: ["write", "admin"] } } },
    first: { permission: "write" },
    changed: [{ permission: "admin" }],
    unjustified: [{ permission: "read" }, { permission: ["write"] }, { permission: null }],
  },
  one_barred_value: {
    rules: { match: { "/status": { none_of: ["locked"] } } },
    first: { status: "ok" },
    changed: [{ status: "away" }],
    unjustified: [{ status: "locked" }, { status: ["locked"] }],
  },
  only_barred: {
    rules: { match: NOT_SUSPENDED },
    first: { id: 1, ...groups("chess") },
    same: [groups(), groups("go")].map((entry) => ({ id: 1, ...entry })),
    unjustified: [{ id: 1, ...groups("chess", "suspended") }, { id: 1 }],
  },
  optional: {
    rules: { watch: ["/id"], optional: ["/groups"], match: NOT_SUSPENDED },
    first: { id: 1 },
    same: [
      { id: 1, groups: [] },
      { id: 1, ...groups("chess") },
    ],
    unjustified: [{ id: 1, ...groups("suspended") }],
  },
  numbers: {
    rules: { match: { "/gids/*": { any_of: [100], none_of: [0, false] } } },
    first: { gids: [100, 7] },
    same: ['{"gids": [1.0e2, "0", null, 1e-400]}'],
    unjustified: [
      { gids: ["100"] },
      '{"gids": [100.00000000000000000001]}',
      '{"gids": [100, -0.0]}',
      { gids: [100, false] },
    ],
  },
  object_members: {
    rules: { match: { "/teams/*": { any_of: ["admin"], none_of: ["banned"] } } },
    first: { teams: { blue: "admin", red: "guest" } },
    same: [{ teams: { green: "guest", blue: "admin" } }],
    changed: [{ teams: { blue: "guest", red: "admin" } }],
    unjustified: [{ teams: { blue: "admin", red: "banned" } }],
  },
  bindings: {
    rules: { match: { "/items/*/subjects/*": { any_of: [user("{recipient}")] } } },
    first: { items: [binding("edit", user("agent:b"), user("agent:a")), binding("view", user("agent:b"))] },
    same: [{ items: [binding("admin", user("agent:c")), binding("edit", user("agent:a"), user("agent:c"))] }],
    changed: [{ items: [binding("edit", user("agent:b")), binding("view", user("agent:a"))] }],
    unjustified: [
      { items: [binding("edit", user("agent:b"), user("{recipient}"))] },
      { items: [binding("edit", { kind: "Group", name: "agent:a" })] },
    ],
  },
  with_require: {
    rules: { match: GROUPS, require: { "/groups/*/value": "staff" } },
    first: groups("staff", "support"),
    same: [groups("support", "chess", "staff")],
    unjustified: [groups("support"), groups("staff")],
  },
  with_require_elsewhere: {
    rules: { match: GROUPS, require: { "/groups/*/type": "direct" } },
    first: { groups: [{ value: "support" }, { value: "chess", type: "direct" }] },
    unjustified: [{ groups: [{ value: "support" }, { value: "chess", type: "indirect" }] }],
  },
  only_require: {
    rules: { require: { "/groups/*/value": "support" } },
    first: groups("support"),
    changed: [groups("support", "chess")],
  },
};

test("match", async (t) => {
  const directory = await startDirectory(t);
  const members = { match: { "/members/*": { any_of: ["{subject}"] } } };
  const own = { match: { "/name": { any_of: ["{recipient}"] } } };
  const shared = { match: { "/name": { any_of: ["{recipient}", "everyone"] } } };
  const rules = Object.fromEntries(Object.entries(SOURCES).map(([name, { rules }]) => [name, rules]));
  const host = await sqliteStore(t).host(t, directory.sources({ ...rules, members, own, shared }), {
    requests: ["own", "shared"],
  });

  for (const [source, { first, same = [], changed = [], unjustified = [] }] of Object.entries(SOURCES)) {
    await t.test(source.replaceAll("_", " "), async () => {
      const issued = await directory.grant(host, { source }, first);
      const fields = { source, subject: issued.grant.subject };
      for (const entry of [...changed, ...unjustified, ...same, first]) {
        issued.set(entry);
        await expect(issued, entry === first || same.includes(entry) ? ALLOW : CHANGED);
        if (unjustified.includes(entry)) await expectNoGrant(host, fields, 422, /match|require/);
        else await expect(await host.issue(fields), ALLOW);
      }
    });
  }

  await t.test("neither the grant nor the log has what is not named", async () => {
    const issued = await directory.grant(host, { source: "groups" }, groups("union", "support"));
    assert.deepEqual(issued.grant.source_snapshot, groups("support"));
    issued.set(groups("union", "suspended", "support"));
    const { changed, condition_delta } = await expect(issued, CHANGED);
    assert.deepEqual([changed, condition_delta.after], [["/groups"], groups("suspended", "support")]);
    assert.doesNotMatch((await exportLog(host)).text, /union/);
  });

  await t.test("a name takes the place of its placeholder once, and is then plain text", async () => {
    for (const subject of ["ada", "{recipient}", 'a","b', "*"]) {
      directory.entries[subject] = { members: ["agent:a", "a", "b", subject] };
      const issued = await host.issue({ source: "members", subject });
      assert.deepEqual(issued.grant.compare.match, { "/members/*": { any_of: [subject] } });
      directory.entries[subject] = { members: [subject] };
      await expect(issued, ALLOW);
      directory.entries[subject] = { members: ["agent:a", "a", "b", "{subject}"] };
      await expect(issued, CHANGED);
      await expectNoGrant(host, { source: "members", subject }, 422, /match/);
    }
  });

  await t.test("a checker may ask on another's record only if every value names the recipient", async () => {
    const ask = (source, name) =>
      host.issue({ ...directory.add({ name }).fields, source, pending: true }, CHECKER);
    assert.equal((await ask("own", "agent:a")).grant.state, "pending");
    await assert.rejects(ask("own", "agent:b"), /"code":"unjustified"/);
    await assert.rejects(ask("shared", "everyone"), /"code":"forbidden"/);
  });

  await t.test(
    "over random memberships, a grant holds exactly while the named ones are the same",
    async () => {
      const random = seeded(1);
      const NAMES = ["support", "leads", "suspended", "chess", "go"];
      const named = (names) => `${names.filter((name) => NAMES.indexOf(name) < 3).sort()}`;
      for (const first of [["support"], ["leads", "chess", "support"]]) {
        const issued = await directory.grant(host, { source: "groups" }, groups(...first));
        for (let round = 0; round < 150; round++) {
          const names = Array.from({ length: random.below(5) }, () => random.pick(NAMES));
          issued.set(groups(...names));
          await expect(issued, named(names) === named(first) ? ALLOW : CHANGED);
        }
      }
    },
  );

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});

test("a match that is unclear, or that hides what another rule needs, does not load", async (t) => {
  const directory = await startDirectory(t);
  const many = Array.from({ length: 1025 }, (_, index) => index);
  for (const [rules, message] of [
    [{ match: { "/a": {} } }, /needs any_of, none_of or both/],
    [{ match: { "/a": "x" } }, /match.*object/],
    [{ match: { "/a": { any_of: "x" } } }, /any_of.*array/],
    [{ match: { "/a": { any_of: [] } } }, /from 1 to 1024/],
    [{ match: { "/a": { none_of: many } } }, /from 1 to 1024/],
    [{ match: { "/a": { any_of: [1], non_of: [2] } } }, /non_of.*unknown/],
    [{ match: { a: { any_of: [1] } } }, /match/],
    [{ match: GROUPS, ignore: ["/groups"] }, /hides/],
    [{ match: GROUPS, ignore: ["/*/*/value"] }, /hides/],
    [{ match: GROUPS, watch: ["/groups/0"] }, /picks from/],
    [{ match: GROUPS, require: { "/groups/0/value": "staff" } }, /picks from/],
    [{ match: GROUPS, require: { "/groups": [] } }, /needs all of/],
    [{ match: GROUPS, ceiling: "/groups/*/scopes" }, /needs all of/],
  ]) {
    const text = configuration(directory.sources({ staff: rules }));
    expectFailure(await withConfiguration(t, text, ["doctor"]), 2, message);
  }
});
