// Both verifiers, on the values that records of format 2 share.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import * as grants from "../support/grants.mjs";
import { run, tempDir } from "../support/host.mjs";
import {
  assertRejected,
  assertVerifies,
  exportLog,
  publicKey,
  seal,
  toText,
  VERIFIERS,
} from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { bodyOf, chain, digest, edit, FORGET, forge, lineOfRecord, valueLine } from "./forge.mjs";
import { aGrant, allow, COUNT, issue, stale } from "./samples.mjs";

const MiB = 1 << 20;
const GRANT = aGrant();
const MISSING = /no (earlier )?line (before it )?gives/;

test("a record's values must stand before it, as they were", async (t) => {
  const lines = forge([issue(GRANT), stale(allow(GRANT))]);
  const reading = valueLine('{"role":"viewer"}');
  // The reading is the line before the second record.
  const [first, second] = [1, 2].map((seq) => lineOfRecord(lines, seq));
  assert.equal(lines[second - 2], reading);
  const without = lines.toSpliced(second - 2, 1);
  const anchor = seal("anchor", 1, JSON.parse(lines[first - 1]).hash);

  await t.test("controls: given early, twice, needlessly, or again after `forget`", async () => {
    await assertVerifies(toText([reading, ...without]));
    await assertVerifies(toText([reading, valueLine("[]"), ...lines]));
    await assertVerifies(toText(lines.toSpliced(first, 0, FORGET, ...lines.slice(0, first - 1))));
  });

  const unclosed = '1,"source_current":2';
  for (const [name, changed, line, cause] of [
    ["an edited value", edit(lines, second - 1, "viewer", "admin"), second - 1, /its digest/],
    ["white space in a value", edit(lines, second - 1, '"role":', '"role": '), second - 1, /its digest/],
    ["an edited value with a new digest", lines.with(second - 2, valueLine("{}")), second, MISSING],
    [
      "an edited copy of a value",
      lines.toSpliced(second, 0, reading.replace("viewer", "x")),
      second + 1,
      /its digest/,
    ],
    ["a missing value", without, second - 1, MISSING],
    ["a missing value that only a shared one names", lines.slice(1), first - 1, MISSING],
    ["a value after its record", without.toSpliced(second - 1, 0, reading), second - 1, MISSING],
    ["a value before `forget`", lines.toSpliced(first, 0, FORGET), second + 1, MISSING],
    ["a value before an anchor", lines.toSpliced(first, 0, anchor), second + 1, MISSING],
    ["a value after the checkpoint", [...lines, reading], lines.length + 2, /end in a checkpoint/],
    ["a value's line in another form", edit(lines, second - 1, '"v":2,', '"v": 2,'), second - 1, /value/],
    ["a value that is not JSON by itself", [valueLine(unclosed), ...lines], 1, /./],
    ["a value with a duplicate key", [valueLine('{"a":1,"a":2}'), ...lines], 1, /duplicate|twice/],
  ]) {
    await t.test(name, () => assertRejected(toText(changed), line, cause));
  }
});

test("a well-signed record refers to values only as the format allows", async (t) => {
  const counting = (members, ...values) =>
    toText(chain([...values.map(valueLine), JSON.stringify({ ...COUNT, ...members }).slice(1)]));
  const nested = `{"shared":"${digest("{}")}"}`;

  for (const [name, members, values, cause] of [
    ["a shared value that is no object", { shared: digest("[]") }, ["[]"], /refers to a value|not an object/],
    [
      "a shared value within another",
      { shared: digest(nested) },
      ["{}", nested],
      /refers to a value|of its own/,
    ],
    [
      "a shared member that the record has too",
      { shared: digest('{"key":1}') },
      ['{"key":1}'],
      /duplicate|twice/,
    ],
    ["a member both whole and as a digest", { requests_digest: digest("4") }, ["4"], /duplicate|twice/],
  ]) {
    await t.test(name, () => assertRejected(counting(members, ...values), values.length + 1, cause));
  }

  await t.test("a user's own `shared` and `_digest` refer to nothing", () => {
    const own = { shared: digest("unknown"), team_digest: digest("unknown") };
    const grant = aGrant({ source_snapshot: own });
    return assertVerifies(toText(forge([issue(grant, { subject: own }), allow(grant, { subject: own })])));
  });

  await t.test("a record of format 1 refers to nothing", () => {
    const lines = chain(
      forge([issue(GRANT)])
        .slice(0, -1)
        .map(bodyOf),
      { format: 1 },
    );
    return assertRejected(toText(lines), lineOfRecord(lines, 1), /./);
  });
});

test("a reader holds at most 72 MiB of values", () => {
  const values = Array.from({ length: 10 }, (_, n) => valueLine(`"${String(n).repeat(8 * MiB - 2)}"`));
  return assertRejected(toText(chain(values)), 9, /72 MiB/);
});

eachStore("a host writes each value once, until it has said to forget them", async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source('timeout = "30s"'));
  const [issued, snapshot] = [await grants.issue(host), registry.entries["agent:a"]];
  const checkOn = (entry, wanted) => {
    registry.entries["agent:a"] = entry;
    return expect(issued, wanted);
  };
  for (const n of [0, 0, 1, 0, 2, 3, 4, 5, 6, 7, 8, 0]) {
    await checkOn({ ...snapshot, role: String(n).repeat(4 * MiB) }, CHANGED);
  }
  await checkOn(snapshot, ALLOW);

  const { lines, entries, text } = await exportLog(host);
  const large = entries.filter(({ kind, value }) => kind === "forget" || value?.role?.length > MiB);
  assert.equal(large.map(({ value }) => value?.role[0] ?? " ").join(""), "01234567 80");
  assert.equal(lines.filter((line) => line === valueLine(JSON.stringify(snapshot))).length, 2);
  await assertVerifies(text);
});

const PEAK = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)`;

test("a long log of distinct readings verifies in bounded memory", async (t) => {
  const [python] = VERIFIERS["verify.py"];
  const file = join(tempDir(t), "log.jsonl");
  /** The most MiB that each verifier holds, on this many windows of 32 MiB. */
  function peaks(windows) {
    const readings = Array.from({ length: windows * 1024 }, (_, n) => [
      ...(n % 1024 === 0 ? [FORGET] : []),
      stale(allow(GRANT), String(n).padEnd(32 << 10, "x")),
    ]);
    writeFileSync(file, toText(forge([issue(GRANT), ...readings.flat()])));
    return Promise.all(
      Object.values(VERIFIERS).map(async (command) => {
        const { stdout, stderr } = await run(python, ["-c", PEAK, ...command, file, "--key", publicKey()]);
        assert.match(stdout, new RegExp(`^Verified ${readings.length + 1} records`), stderr);
        return Number(stdout.trim().split("\n").at(-1)) / 1024;
      }),
    );
  }
  const [short, long] = [await peaks(1), await peaks(6)];
  for (const [index, name] of Object.keys(VERIFIERS).entries()) {
    const said = `${name} held ${short[index]} MiB for a log of 32, and ${long[index]} for one of 192`;
    assert.ok(long[index] - short[index] < 32, said);
  }
});
