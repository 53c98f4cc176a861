// The shared vectors, as the signed log that a host would have written of them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { regrant, root } from "../support/host.mjs";
import { assertVerifies, seal, toText } from "../support/logs.mjs";
import { chain } from "./forge.mjs";

const vectorsIn = (name) => JSON.parse(readFileSync(join(root, `tests/vectors/${name}.json`), "utf8"));

/** Evidence has no undated grant, and holds an outage in place of a reading that is malformed. */
function canBeEvidence({ case: text, expect }) {
  const { now, grant } = JSON.parse(text);
  return now && (grant === null || grant.issued_at) && expect.reason !== "malformed";
}

/** The case stays text, so that no number is rounded. Evidence holds the counters apart. */
function recorded(text) {
  const { grant, source_current, source_recorded, rests_on } = JSON.parse(text);
  if (source_recorded) return text;
  if (rests_on)
    return text
      .replaceAll('"source_recorded":true,', "")
      .replaceAll('"source_current"', '"source_recorded":true,$&');
  const counter = (document) => {
    const value = grant?.compare?.version && document?.[grant.compare.version.slice(1)];
    return value === undefined ? "" : `"source_version":${value},`;
  };
  return text
    .replace(/[\r\n]/g, " ")
    .replace(/,"dropped_keys":\[\d+\]/, "")
    .replace('"grant":{', `"grant":{${counter(grant?.source_snapshot)}`)
    .replace("{", `{"source_recorded":true,${counter(source_current)}`);
}

/** A chain with no call is that of a delegation or an approval. */
function kindOf({ call, grant, rests_on }) {
  if (call || !rests_on) return "decision";
  return grant.parent ? "delegation" : "approval";
}

/** A decision has a call, so a case with none gets one that its grant covers. */
function withCall(text) {
  const { grant, call, rests_on } = JSON.parse(text);
  if (call || rests_on) return text;
  const covered = { recipient: grant?.recipient ?? "agent:a", scope: grant?.scope.split(" ")[0] ?? "read" };
  return text.replace("{", () => `{"call":${JSON.stringify(covered)},`);
}

/** The log starts at an anchor with no state, so each grant is taken as its one record shows it. */
const START = { seq: 1, head: "ab".repeat(32) };

function body({ case: text, expect: { decision, reason, changed } }, index) {
  const at = "2026-06-05T21:00:00Z";
  const facts = withCall(recorded(text)).replace(/"(?:grant_id|parent)": *"/g, `$&${index}-`);
  const rest = { verdict: { decision, reason, changed }, at, read: { started_at: at, ended_at: at } };
  return `"kind":"${kindOf(JSON.parse(text))}","continues":"r-1","case":${facts},${JSON.stringify(rest).slice(1)}`;
}

for (const name of ["grants", "rules", "values", "match", "limits", "renewable", "chains"]) {
  test(`both verifiers agree with the vectors in ${name}.json`, async () => {
    const all = vectorsIn(name);
    const bodies = all.filter(canBeEvidence).map(body);
    assert.ok(bodies.length > all.length * 0.75);
    const oldest = (seq) => (/"latest_time"|"delegation"/.test(bodies[seq - 2]) ? 2 : 1);
    for (const format of [oldest, 2]) {
      const lines = chain(bodies, { format, after: START });
      await assertVerifies(toText([seal("anchor", START.seq, START.head), ...lines]));
    }
  });
}

test("a verdict lacks the fields that its vector calls absent", async () => {
  for (const { name, case: input, absent } of ["renewable", "chains"].flatMap(vectorsIn)) {
    if (!absent) continue;
    const record = JSON.parse((await regrant(["eval"], { input })).stdout);
    for (const field of absent) assert.equal(record[field], undefined, name);
  }
});
