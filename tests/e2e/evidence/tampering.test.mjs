import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { tempDir } from "../support/host.mjs";
import {
  assertRejected,
  assertVerifies,
  bodyOf,
  exportLog,
  forge,
  publicKey,
  seal,
  toText,
} from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { sqliteStore } from "../support/stores.mjs";

const OTHER_SEED = "07".repeat(32);

function replaced(text, from, to) {
  assert.ok(text.includes(from), `${from} is not in ${text}`);
  return text.replace(from, to);
}

test("both verifiers catch tampering, and name the first bad line", async (t) => {
  const registry = await startRegistry(t, { "agent:a": '{"role":"admin","id":81234567890123457}' });
  const host = await sqliteStore(t).host(t, registry.source());
  const { grant, check } = await host.issue({
    source: "registry",
    pending: true,
    uses: 9,
    bind: { "/n": 1 },
  });
  await host.request("POST", `/v1/grants/${grant.grant_id}/approve`);
  await check({ arguments: { n: 1 } });
  const earlier = await exportLog(host);
  registry.entries["agent:a"] = '{"role":"viewer","id":81234567890123457}';
  await check({ arguments: { n: 1 } });
  await host.request("DELETE", `/v1/grants/${grant.grant_id}`);
  // 1 issue, 2 approval, 3 ALLOW, 4 REFUSED_STALE, 5 revocation, 6 checkpoint
  const { lines, text, entries } = await exportLog(host);
  const bodies = lines.slice(0, 5).map(bodyOf);
  const edit = (list, line, from, to) => list.with(line - 1, replaced(list[line - 1], from, to));
  const folder = tempDir(t);
  const keep = (name, contents) => {
    writeFileSync(join(folder, name), contents);
    return join(folder, name);
  };

  await t.test("controls: as exported, as an editor saves it, and signed again unchanged", async () => {
    await assertVerifies(text);
    await assertVerifies(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`);
    await assertVerifies(text.trimEnd());
    assert.deepEqual(forge(bodies).slice(0, 5), lines.slice(0, 5));
    await assertVerifies(toText(forge(bodies)));
  });

  const rehashed = forge(edit(bodies, 3, '"key":"ops"', '"key":"app"'));
  const asAnchor = seal("anchor", 5, entries[5].head);
  for (const [name, changed, line, cause] of [
    ["an edited line", edit(lines, 4, "viewer", "intern"), 4, /its hash/],
    ["white space added to a line", edit(lines, 3, '"kind":', '"kind": '), 3, /its hash/],
    ["an edited line with a new hash", lines.with(2, rehashed[2]), 4, /does not follow the one/],
    ["an edit with every later hash made anew", rehashed.with(5, lines[5]), 6, /another chain|not for the/],
    ["a dropped line", lines.toSpliced(2, 1), 3, /record 3 belongs/],
    ["a dropped first line", lines.slice(1), 1, /record 1 belongs/],
    ["a dropped last record", lines.toSpliced(4, 1), 5, /record before it/],
    ["reordered lines", lines.toSpliced(2, 2, lines[3], lines[2]), 3, /record 3 belongs/],
    ["an inserted line", lines.toSpliced(3, 0, lines[2]), 4, /record 4 belongs/],
    ["a line added at the end", [...lines, forge([...bodies, bodies[2]])[5]], 8, /end in a checkpoint/],
    ["a cut tail", lines.slice(0, 4), 5, /end in a checkpoint/],
    ["a tail cut within a line", [...lines.slice(0, 3), lines[3].slice(0, 200)], 4, /./],
    ["nothing at all", [], 1, /end in a checkpoint/],
    ["an anchor in place of the checkpoint", lines.with(5, asAnchor), 7, /end in a checkpoint/],
    ["a checkpoint passed off as an anchor", edit([lines[5], lines[5]], 1, "checkpoint", "anchor"), 1, /key/],
    ["an anchor that hides a gap", [...lines.slice(0, 2), asAnchor, lines[5]], 3, /record before it/],
    ["a checkpoint with another time", edit(lines, 6, '"at":"2', '"at":"1'), 6, /not made by this key/],
    ["a checkpoint with an unsigned field", edit(lines, 6, "{", '{"note":"x",'), 6, /not a seal/],
    ["a log signed by another key", forge(bodies, OTHER_SEED), 6, /not made by this key/],
    ["a later format", edit(lines, 2, '"v":1', '"v":3'), 2, /format/],
    ["a signed record of an unknown kind", forge(edit(bodies, 3, '"decision"', '"verdict"')), 3, /kind/],
    ["a signed grant with an unknown field", forge(edit(bodies, 3, '"uses"', '"limit"')), 3, /unknown/],
    [
      "a signed grant with an unknown status",
      forge(edit(bodies, 3, "active", "paused")),
      3,
      /status|unknown/,
    ],
    ["a signed duplicate key", forge(edit(bodies, 3, '"key":', '"key":"app","key":')), 3, /duplicate|twice/],
  ]) {
    await t.test(name, () => assertRejected(toText(changed), line, cause));
  }

  await t.test("a wrong key", () => assertRejected(text, 6, /this key/, { key: publicKey(OTHER_SEED) }));

  const stale = '"REFUSED_STALE","reason":"source_changed","changed":["/role"]';
  for (const [name, line, from, to] of [
    ["a stale reading that was allowed", 4, stale, '"ALLOW","reason":"source_unchanged","changed":[]'],
    ["drift passed off as an outage", 4, stale, '"REFUSED_UNREACHABLE","reason":"no_answer","changed":[]'],
    ["the wrong changed path", 4, '["/role"]', '["/id"]'],
    ["a number that differs beyond a float's precision", 3, "457", "456"],
    ["an ALLOW of a revoked grant", 3, '"active"', '"revoked"'],
    ["an ALLOW of an expired grant", 3, '"issued_at":"2', '"issued_at":"1'],
    ["an ALLOW with no use left", 3, '"used":0', '"used":9'],
    ["an ALLOW of other arguments", 3, '"arguments":{"n":1}', '"arguments":{"n":true}'],
    ["an ALLOW with no reading", 3, '"source_recorded":true', '"source_reachable":false'],
    ["an approval of a stale grant", 2, '"source_current":{"role":"admin"', '"source_current":{"role":"x"'],
  ]) {
    await t.test(`correctly signed: ${name}`, () =>
      assertRejected(toText(forge(edit(bodies, line, from, to))), line, /its values/),
    );
  }

  await t.test("a kept checkpoint catches what the log alone cannot", async () => {
    const [third, fifth] = [keep("third", `\uFEFF${earlier.lines[3]}\r\n`), keep("fifth", text)];
    await assertVerifies(text, { kept: [third, fifth] });

    await assertVerifies(earlier.text);
    await assertRejected(earlier.text, 5, /kept checkpoint/, { kept: [fifth] });
    await assertVerifies(toText(rehashed));
    await assertRejected(toText(rehashed), 3, /rewritten/, { kept: [third] });
    const pruned = toText([asAnchor, lines[5]]);
    await assertVerifies(pruned, { kept: [fifth] });
    await assertRejected(pruned, 3, /kept checkpoint/, { kept: [third] });

    const foreign = keep("foreign", forge(bodies, OTHER_SEED)[5]);
    await assertRejected(text, undefined, /this key/, { kept: [foreign] });
  });
});
