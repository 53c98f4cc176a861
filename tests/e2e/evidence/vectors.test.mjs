// The shared vectors, as the signed log that a host would have written of them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/host.mjs";
import { assertVerifies, forge, toText } from "../support/logs.mjs";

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

for (const name of ["grants", "rules", "values"]) {
  test(`both verifiers agree with the vectors in ${name}.json`, async () => {
    const all = JSON.parse(readFileSync(join(root, `tests/vectors/${name}.json`), "utf8"));
    const bodies = all.filter(canBeEvidence).map(({ case: text, expect: { decision, reason, changed } }) => {
      const verdict = JSON.stringify({ decision, reason, changed });
      return `"kind":"decision","case":${recorded(text)},"verdict":${verdict}}`;
    });
    assert.ok(bodies.length > all.length * 0.75);
    await assertVerifies(toText(forge(bodies)));
  });
}
