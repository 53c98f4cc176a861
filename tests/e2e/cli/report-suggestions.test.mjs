// The rules that `regrant report` gives quieten the noise, and never hide what justifies a grant.
import assert from "node:assert/strict";
import { test } from "node:test";
import { IN_SUPPORT, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { reload } from "../support/reloads.mjs";
import { ok, REDEFINED } from "../support/renewals.mjs";
import { sqliteStore } from "../support/stores.mjs";

const time = (n) => `2026-06-${10 + n}T12:00:00Z`;
const rotated = (items, by) => items.map((_, index) => items[(index + by) % items.length]);
const clubs = (n) => Array.from({ length: n }, (_, index) => `club-${index}`);
const VARIABLE = `$\{HOME}`;
const ACTIVE = { require: { "/active": true } };

/** A source's rules, its noise at the nth read, and the lines to paste. Every record also has `active`. */
const NOISE = {
  "a time and a tag": [
    ACTIVE,
    (n) => ({ synced: time(n), meta: { etag: `v${n}` } }),
    ['ignore = ["/meta/etag", "/synced"]'],
  ],
  "a value that changes at every call": [ACTIVE, (n) => ({ hits: n }), ['ignore = ["/hits"]']],
  "beside an `ignore` that is there": [
    { ...ACTIVE, ignore: ["/hits"] },
    (n) => ({ hits: n, last_login: n }),
    ['ignore = ["/hits", "/last_login"]'],
  ],
  "a watched path": [
    { ...ACTIVE, watch: ["/title", "/updated_at"], optional: ["/updated_at"] },
    (n) => ({ title: "agent", updated_at: n }),
    ["optional = []", 'watch = ["/title"]'],
  ],
  "a part of a watched path": [
    { ...ACTIVE, watch: ["/profile"] },
    (n) => ({ profile: { title: "agent", modified: n } }),
    ['ignore = ["/profile/modified"]'],
  ],
  "a list's order": [
    ACTIVE,
    (n) => ({ teams: rotated(["a", "b", "c", "d"], n) }),
    ['unordered = ["/teams"]'],
  ],
  "a shuffled list whose elements have times": [
    ACTIVE,
    (n) => ({ teams: rotated([1, 2, 3, 4], n).map((id) => ({ id, synced: time(n) })) }),
    ['ignore = ["/teams/*/synced"]', 'unordered = ["/teams"]'],
  ],
  "a time in an element that `match` names": [
    { ...ACTIVE, match: { "/teams/*/id": { any_of: [1] } } },
    (n) => ({ teams: [{ id: 1, synced: time(n) }] }),
    ['ignore = ["/teams/*/synced"]'],
  ],
  "a time in an element that `match` names, in a list that is shuffled": [
    { ...ACTIVE, match: { "/teams/*/id": { any_of: [1, 2] } } },
    (n) => ({ teams: rotated([1, 2], n).map((id) => ({ id, synced: time(n) })) }),
    ['ignore = ["/teams/*/synced"]'],
  ],
  "the rest of a list of which one element is required": [
    { require: { "/active": true, "/groups/*": "support" } },
    (n) => ({ groups: [...clubs(n), "support"] }),
    ['match = { "/groups/*" = { any_of = ["support"] } }', 'require = { "/active" = true }'],
  ],
  "the colleagues of a recipient": [
    { require: { "/members/*": { kind: "User", name: "{recipient}" } } },
    (n) => ({ members: ["agent:a", ...clubs(n)].map((name) => ({ kind: "User", name })) }),
    ['match = { "/members/*" = { any_of = [{ kind = "User", name = "{recipient}" }] } }', "require = {}"],
  ],
  "keys that need escaping": [
    ACTIVE,
    (n) => ({ 'a/b~"c\\ etag': n, [`${VARIABLE}etag`]: n }),
    [`ignore = ["/$${VARIABLE}etag", '/a~1b~0"c\\ etag']`],
  ],
};

/** A source's rules, and what changes at each read. No rule may be given for any of it. */
const FACTS = {
  "a required time": [{ require: { "/synced": time(0) } }, (n) => ({ synced: time(n) })],
  "a tag within what is required": [{ require: { "/meta": { etag: 0 } } }, (n) => ({ meta: { etag: n } })],
  "a tag around what is required": [
    { require: { "/etag/ok": true } },
    (n) => ({ etag: n === 0 ? { ok: true } : n }),
  ],
  "a tag that a star requires": [{ require: { "/*/etag": 0 } }, (n) => ({ meta: { etag: n } })],
  "a matched tag": [{ match: { "/etag": { none_of: [3] } } }, (n) => ({ etag: n })],
  "a matched list": [IN_SUPPORT, (n) => ({ groups: [["support"], [], ["suspended"], []][n] })],
  "a ceiling": [{ ceiling: "/modified" }, (n) => ({ modified: `read:logs other:${n}` })],
  "a counter": [{ version: "/resourceVersion" }, (n) => ({ resourceVersion: n })],
  "the order of a list whose first element is required": [
    { require: { "/roles/0": "admin" } },
    (n) => ({ roles: rotated(["admin", "a", "b", "c"], n) }),
  ],
  "names that suggest access": [
    {},
    (n) => ({ role: `r${n}`, expires_at: time(n), password_updated: time(n), locked_until: time(n) }),
  ],
  "a value that changed once": [{}, (n) => ({ desk: Math.min(n, 1) })],
  "a time that appears": [{}, (n) => ({ left_at: n === 0 ? null : time(1) })],
  "a list that gains elements, and that no rule speaks of": [{}, (n) => ({ teams: clubs(Math.min(n, 1)) })],
};

/** Puts `lines` in the place of the keys of the same names, in the table of `source`. */
const pasting = (source, lines) => (text) => {
  const names = lines.map((line) => line.split(" ")[0]);
  const isReplaced = (line) => names.some((name) => line.startsWith(`"${name}" =`));
  const paste = (table) =>
    [...table.split("\n").filter((line) => !isReplaced(line)), ...lines, ""].join("\n");
  return text
    .split(/^(?=\[sources\.)/m)
    .map((table) => (table.startsWith(`[sources.${source}]`) ? paste(table) : table))
    .join("");
};

/** Runs `then` for each row, on an observed source of its own, after three calls that would have been refused. */
async function eachObserved(t, rows, then) {
  const directory = await startDirectory(t);
  const sources = Object.values(rows).map(([rules], index) => [`s${index}`, { ...rules, mode: "observe" }]);
  const host = await sqliteStore(t).host(t, directory.sources(Object.fromEntries(sources)));
  for (const [index, [title, [, noise, lines]]] of Object.entries(rows).entries()) {
    await t.test(title, async () => {
      const [source, entry] = [`s${index}`, (n) => ({ active: true, ...noise(n) })];
      const issued = await directory.grant(host, { source }, entry(0));
      for (const n of [1, 2, 3]) {
        issued.set(entry(n));
        await expect(issued, CHANGED);
      }
      const suggested = async () => (await ok(host.request("GET", "/v1/report"))).sources[source].suggested;
      await then({ host, source, issued, entry, lines, suggested });
    });
  }
}

test("the rules to paste quieten", (t) =>
  eachObserved(t, NOISE, async ({ host, source, issued, entry, lines, suggested }) => {
    const { stdout } = await host.cli(["report"]);
    const [, after = ""] = stdout.split(`[sources.${source}], in place of those keys:\n`);
    const pasted = after.split("\n\n")[0].trim().split(/\n */);
    assert.deepEqual(pasted, lines);

    await reload(host, pasting(source, [...pasted, 'mode = "enforce"']));
    await expect(issued, REDEFINED);
    assert.match((await host.cli(["renew", "--source", source])).stdout, /Renewed 1 of the 1 /);
    for (const n of [4, 5, 6, 0]) {
      issued.set(entry(n));
      await expect(issued, ALLOW);
    }
    assert.deepEqual(await suggested(), {});
    const losses = ["groups", "members"]
      .filter((list) => list in entry(0))
      .map((list) => ({ [list]: clubs(1) }));
    for (const loss of [{ active: false }, ...losses]) {
      issued.set({ ...entry(0), ...loss });
      assert.equal((await expect(issued, CHANGED)).enforced, undefined);
    }
  }));

test("no rule is given for", (t) =>
  eachObserved(t, FACTS, async ({ suggested }) => assert.deepEqual(await suggested(), {})));
