// Both verifiers, on a host's own log after someone has changed it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { saved } from "../support/fixtures.mjs";
import { assertRejected, assertVerifies, exportLog, publicKey, seal, toText } from "../support/logs.mjs";
import { parseExact, readRecords } from "../support/records.mjs";
import { startRegistry } from "../support/registry.mjs";
import { sqliteStore } from "../support/stores.mjs";
import { bodyOf, chain, edit, exactText, forge, lineOfRecord, OTHER_SEED, replaced } from "./forge.mjs";

const ADMIN = '{"role":"admin","id":81234567890123457}';

test("both verifiers catch tampering, and name the first bad line", async (t) => {
  const registry = await startRegistry(t, { "agent:a": ADMIN });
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
  const exported = await exportLog(host);
  // The values go first, so that `line(n)` is that of: 1 issue, 2 approval, 3 ALLOW, 4 REFUSED_STALE,
  // 5 revocation, 6 checkpoint.
  const isValue = (line) => line.startsWith('{"v":2,"kind":"value"');
  const values = exported.lines.filter(isValue);
  const lines = exported.lines.filter((line) => !isValue(line));
  const logOf = (lines) => toText([...values, ...lines]);
  const line = (number) => values.length + number;
  const bodies = lines.slice(0, 5).map(bodyOf);
  const records = readRecords(exported.text, parseExact);

  await t.test("controls: as exported, as an editor saves it, and signed again unchanged", async () => {
    const { text } = exported;
    await assertVerifies(text);
    await assertVerifies(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`);
    await assertVerifies(text.trimEnd());
    assert.deepEqual(chain(bodies).slice(0, 5), lines.slice(0, 5));
    await assertVerifies(logOf(chain(bodies)));
    for (const format of [1, 2]) await assertVerifies(toText(forge(records, { format })));
  });

  const rehashed = chain(edit(bodies, 3, '"key":"ops"', '"key":"app"'));
  const asAnchor = seal("anchor", 5, exported.entries.at(-1).head);
  for (const [name, changed, number, cause] of [
    ["an edited line", edit(lines, 4, "REFUSED_STALE", "ALLOW"), 4, /its hash/],
    ["white space added to a line", edit(lines, 3, '"kind":', '"kind": '), 3, /its hash/],
    ["an edited line with a new hash", lines.with(2, rehashed[2]), 4, /does not follow the one/],
    ["an edit with every later hash made anew", rehashed.with(5, lines[5]), 6, /another chain|not for the/],
    ["a dropped line", lines.toSpliced(2, 1), 3, /record 3 belongs/],
    ["a dropped first line", lines.slice(1), 1, /record 1 belongs/],
    ["a dropped last record", lines.toSpliced(4, 1), 5, /record before it/],
    ["reordered lines", lines.toSpliced(2, 2, lines[3], lines[2]), 3, /record 3 belongs/],
    ["an inserted line", lines.toSpliced(3, 0, lines[2]), 4, /record 4 belongs/],
    ["a line added at the end", [...lines, chain([...bodies, bodies[4]])[5]], 8, /end in a checkpoint/],
    ["a cut tail", lines.slice(0, 4), 5, /end in a checkpoint/],
    ["a tail cut within a line", [...lines.slice(0, 3), lines[3].slice(0, 200)], 4, /./],
    ["an anchor in place of the checkpoint", lines.with(5, asAnchor), 7, /end in a checkpoint/],
    ["a checkpoint passed off as an anchor", edit([lines[5], lines[5]], 1, "checkpoint", "anchor"), 1, /key/],
    ["an anchor that hides a gap", [...lines.slice(0, 2), asAnchor, lines[5]], 3, /record before it/],
    ["a checkpoint with another time", edit(lines, 6, '"at":"2', '"at":"1'), 6, /not made by this key/],
    ["a checkpoint with an unsigned field", edit(lines, 6, "{", '{"note":"x",'), 6, /not a seal/],
    ["a log signed by another key", chain(bodies, { seed: OTHER_SEED }), 6, /not made by this key/],
    ["a later format", edit(lines, 2, '"v":2', '"v":3'), 2, /format/],
    [
      "a signed record of an unknown kind",
      chain(edit(bodies, 3, '"kind":"decision"', '"kind":"verdict"')),
      3,
      /kind/,
    ],
    ["a signed grant with an unknown field", chain(edit(bodies, 3, '"used"', '"limit"')), 3, /unknown/],
    [
      "a signed grant with an unknown status",
      chain(edit(bodies, 3, "active", "paused")),
      3,
      /status|unknown/,
    ],
    ["a signed duplicate key", chain(edit(bodies, 3, '"key":', '"key":"app","key":')), 3, /duplicate|twice/],
  ]) {
    await t.test(name, () => assertRejected(logOf(changed), line(number), cause));
  }

  await t.test("nothing at all", () => assertRejected("", 1, /end in a checkpoint/));
  await t.test("a wrong key", () =>
    assertRejected(logOf(lines), line(6), /this key/, { key: publicKey(OTHER_SEED) }),
  );

  const stale = '"REFUSED_STALE","reason":"source_changed","changed":["/role"]';
  const reading = `"source_current":${ADMIN}`;
  for (const [name, seq, from, to] of [
    ["a stale reading that was allowed", 4, stale, '"ALLOW","reason":"source_unchanged","changed":[]'],
    ["drift passed off as an outage", 4, stale, '"REFUSED_UNREACHABLE","reason":"no_answer","changed":[]'],
    ["the wrong changed path", 4, '["/role"]', '["/id"]'],
    ["a number that differs beyond a float's precision", 3, reading, replaced(reading, "457", "456")],
    ["an ALLOW of a revoked grant", 3, '"active"', '"revoked"'],
    ["an ALLOW of an expired grant", 3, '"issued_at":"2', '"issued_at":"1'],
    ["an ALLOW with no use left", 3, '"used":0', '"used":9'],
    ["an ALLOW of other arguments", 3, '"arguments":{"n":1}', '"arguments":{"n":true}'],
    ["an ALLOW with no reading", 3, '"source_recorded":true', '"source_reachable":false'],
    ["an approval of a stale grant", 2, '"source_current":{"role":"admin"', '"source_current":{"role":"x"'],
  ]) {
    for (const format of [1, 2]) {
      await t.test(`correctly signed, in format ${format}: ${name}`, () => {
        const forged = forge(edit(records.map(exactText), seq, from, to).map(parseExact), { format });
        return assertRejected(toText(forged), lineOfRecord(forged, seq), /its values/);
      });
    }
  }

  await t.test("a kept checkpoint catches what the log alone cannot", async (t) => {
    const { text } = exported;
    const third = saved(t, "third", `\uFEFF${earlier.lines.at(-1)}\r\n`);
    const fifth = saved(t, "fifth", text);
    await assertVerifies(text, { kept: [third, fifth] });

    await assertVerifies(earlier.text);
    await assertRejected(earlier.text, earlier.lines.length + 1, /kept checkpoint/, { kept: [fifth] });
    await assertVerifies(logOf(rehashed));
    await assertRejected(logOf(rehashed), line(3), /rewritten/, { kept: [third] });
    const pruned = toText([asAnchor, lines[5]]);
    await assertVerifies(pruned, { kept: [fifth] });
    await assertRejected(pruned, 3, /kept checkpoint/, { kept: [third] });

    const foreign = saved(t, "foreign", chain(bodies, { seed: OTHER_SEED })[5]);
    await assertRejected(text, undefined, /this key/, { kept: [foreign] });
  });
});
