// The shared vectors, as the signed log that a host would have written of them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/host.mjs";
import { assertVerifies, seal, toText } from "../support/logs.mjs";
import { chain } from "./forge.mjs";

/** Evidence has no undated grant, and holds an outage in place of a reading that is malformed. */
function canBeEvidence({ case: text, expect }) {
  const { now, grant } = JSON.parse(text);
  return now && (grant === null || grant.issued_at) && expect.reason !== "malformed";
}

/** The case stays text, so that no number is rounded. Evidence holds the counters apart. */
function recorded(text) {
  const { grant, source_current, source_recorded } = JSON.parse(text);
  if (source_recorded) return text;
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

/** A decision has a call, so a case with none gets one that its grant covers. */
function withCall(text) {
  const { grant, call } = JSON.parse(text);
  if (call) return text;
  const covered = { recipient: grant?.recipient ?? "agent:a", scope: grant?.scope.split(" ")[0] ?? "read" };
  return text.replace("{", () => `{"call":${JSON.stringify(covered)},`);
}

/** The log starts at an anchor with no state, so each grant is taken as its one record shows it. */
const START = { seq: 1, head: "ab".repeat(32) };

function body({ case: text, expect: { decision, reason, changed } }, index) {
  const at = "2026-06-05T21:00:00Z";
  const facts = withCall(recorded(text)).replace(/"grant_id": *"/, `$&${index}-`);
  const rest = { verdict: { decision, reason, changed }, at, read: { started_at: at, ended_at: at } };
  return `"kind":"decision","continues":"r-1","case":${facts},${JSON.stringify(rest).slice(1)}`;
}

for (const name of ["grants", "rules", "values"]) {
  test(`both verifiers agree with the vectors in ${name}.json`, async () => {
    const all = JSON.parse(readFileSync(join(root, `tests/vectors/${name}.json`), "utf8"));
    const bodies = all.filter(canBeEvidence).map(body);
    assert.ok(bodies.length > all.length * 0.75);
    const oldest = (seq) => (bodies[seq - 2].includes('"latest_time"') ? 2 : 1);
    for (const format of [oldest, 2]) {
      const lines = chain(bodies, { format, after: START });
      await assertVerifies(toText([seal("anchor", START.seq, START.head), ...lines]));
    }
  });
}
