// Both verifiers, on logs that hold both formats.
import { test } from "node:test";
import { assertRejected, assertVerifies, toText } from "../support/logs.mjs";
import { forge, lineOfRecord } from "./forge.mjs";
import { aGrant, allow, approval, COUNT, issue, on, RESTORE, renewal } from "./samples.mjs";

const GRANT = aGrant();

function timed(now, latest, reason, record = allow(GRANT)) {
  const decision = reason === "source_unchanged" ? "ALLOW" : "BLOCK";
  const facts = { ...record.case, now: on(now), latest_time: on(latest) };
  return { ...record, case: facts, verdict: { decision, reason, changed: [] } };
}

const NEWER = {
  "a count": COUNT,
  "a refused issue": {
    kind: "issue_refusal",
    request: { recipient: "agent:a", scope: "write" },
    cause: { reason: "forbidden", detail: "not this key's to ask" },
    at: COUNT.at,
    key: "app",
  },
  "a renewal": renewal(GRANT, GRANT),
  "a refused renewal": {
    kind: "renewal_refusal",
    grant_id: GRANT.grant_id,
    recipient: GRANT.recipient,
    by: "holder",
    cause: { reason: "unjustified", detail: "the source no longer justifies it" },
    at: COUNT.at,
    key: "app",
  },
  "a decision with `latest_time`": timed("20:30:00", "21:00:00", "expired"),
  "an approval with `latest_time`": timed("20:30:00", "21:00:00", "expired", approval(GRANT)),
  "a restore": RESTORE,
};

test("one log holds both formats", () => {
  const records = [issue(GRANT), ...Object.values(NEWER).flatMap((record) => [allow(GRANT), record])];
  return assertVerifies(toText(forge(records, { format: (seq) => 1 + (seq % 2) })));
});

for (const [name, record] of Object.entries(NEWER)) {
  test(`${name} does not verify in format 1`, () =>
    assertRejected(toText(forge([issue(GRANT), record], { format: 1 })), 2, /format/));
}

test("a checkpoint does not verify in format 2", () => {
  const [record, seal] = forge([COUNT]);
  return assertRejected(toText([record, seal.replace('"v":1', '"v":2')]), 2, /format|seal/);
});

for (const [now, latest, right, wrong] of [
  ["20:30:00", "21:00:00", "expired", "source_unchanged"],
  ["20:30:00", "20:59:59.999999", "source_unchanged", "expired"],
  ["21:00:00", "20:30:00", "expired", "source_unchanged"],
  ["19:00:00", "21:00:00", "expired", "not_yet_valid"],
  ["19:00:00", "20:30:00", "not_yet_valid", "source_unchanged"],
]) {
  test(`at ${now}, with a latest time of ${latest}, the reason is ${right}`, async () => {
    const [good, bad] = [right, wrong].map((reason) => forge([issue(GRANT), timed(now, latest, reason)]));
    await assertVerifies(toText(good));
    await assertRejected(toText(bad), lineOfRecord(bad, 2), /its values/);
  });
}
