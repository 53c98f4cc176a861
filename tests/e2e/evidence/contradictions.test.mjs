// Both verifiers, on well-signed logs whose records are each sound, but disagree with each other.
import { describe, test } from "node:test";
import { assertVerifies, toText } from "../support/logs.mjs";
import { each, testContradictions, testSound } from "./agreement.mjs";
import { assertContradicts, forge } from "./forge.mjs";
import {
  aGrant,
  allow,
  approval,
  continuation,
  issue,
  on,
  RESTORE,
  revocation,
  stale,
  withFacts,
} from "./samples.mjs";

const PLAIN = aGrant();
const OTHER = aGrant({ grant_id: "g-2", uses: 1 });
const PENDING = aGrant({ status: "pending" });
const TWICE = aGrant({ uses: 2 });
const MANY = aGrant({ uses: 101 });
const FULL = aGrant({ uses: 5, bind: { "/n": 1 }, compare: { version: "/v" }, source_version: 3 });

const bound = (grant, fields) => allow(grant, { call: { arguments: { n: 1 } }, ...fields });
const times = (count, record) => Array(count).fill(record);

const OTHER_TERMS = {
  recipient: { recipient: "agent:b" },
  scope: { scope: "read:*" },
  "time of issue": { issued_at: on("20:15:00"), ttl_hours: 0.75 },
  lifetime: { ttl_hours: 2 },
  "number of uses": { uses: 6 },
  "limit on uses": { uses: undefined, used: undefined },
  "bound value": { bind: {} },
  "rule of comparison": { compare: { version: "/v", ignore: ["/team"] } },
  counter: { source_version: 2 },
  snapshot: { source_snapshot: { role: "viewer" } },
};

/** By cause and then by name: the records that agree, and after them the one that does not. */
const CONTRADICTIONS = [
  [
    /after its grant's revocation/,
    {
      "an ALLOW after a revocation": [issue(PLAIN), allow(PLAIN), revocation(PLAIN), allow(PLAIN)],
      "an approval after a revocation": [issue(PENDING), revocation(PENDING), approval(PENDING)],
      "a continuation after a revocation": [
        ...[issue(TWICE), allow(TWICE), revocation(TWICE)],
        continuation(TWICE, "r-2"),
      ],
      "an ALLOW after a restore": [issue(PLAIN), allow(PLAIN), RESTORE, allow(PLAIN)],
    },
  ],
  [
    /before its grant's approval/,
    {
      "an ALLOW before an approval": [issue(PENDING), allow(PENDING)],
      "an ALLOW after an approval that failed": [issue(PENDING), stale(approval(PENDING)), allow(PENDING)],
    },
  ],
  [
    /beyond its grant's uses/,
    {
      "a third ALLOW of two": [issue(TWICE), ...times(3, allow(TWICE))],
      "a 102nd ALLOW of 101": [issue(MANY), ...times(102, allow(MANY))],
    },
  ],
  [
    /continues a call that was not allowed/,
    {
      "a second continuation of one ALLOW": [
        issue(TWICE),
        allow(TWICE),
        ...times(2, continuation(TWICE, "r-2")),
      ],
      "a continuation of a refusal": [issue(TWICE), stale(allow(TWICE)), continuation(TWICE, "r-2")],
      "a continuation of another grant's ALLOW": [
        ...[issue(TWICE), issue(OTHER), allow(OTHER)],
        continuation(TWICE, "r-3"),
      ],
      "a continuation of itself": [issue(PLAIN), continuation(PLAIN, "r-2")],
      "a continuation of nothing": [issue(PLAIN), continuation(PLAIN)],
    },
  ],
  [
    /has no issue record/,
    {
      "an ALLOW with no issue record": [issue(OTHER), allow(PLAIN)],
      "an approval with no issue record": [issue(OTHER), approval(PENDING)],
    },
  ],
  [
    /no read/,
    {
      "an ALLOW with no read": [issue(PLAIN), allow(PLAIN, { read: null })],
      "an approval with no read": [issue(PENDING), approval(PENDING, { read: null })],
      "an issue with no read": [issue(PLAIN, { read: null })],
    },
  ],
  [
    /differs from its issue record/,
    {
      ...each(
        OTHER_TERMS,
        (name) => `an ALLOW with another ${name}`,
        (terms) => [issue(FULL), bound({ ...FULL, ...terms })],
      ),
      "an ALLOW with another source": [issue(FULL), bound(FULL, { source: "other" })],
      "an ALLOW with another subject": [issue(FULL), bound(FULL, { subject: "agent:b" })],
      "an approval of another bound value": [issue(FULL), approval(FULL, { bind: { "/n": 2 } })],
      "a refusal with another lifetime": [issue(PLAIN), stale(allow({ ...PLAIN, ttl_hours: 2 }))],
      "an unbound ALLOW that has an approval's fields": [
        issue(FULL),
        allow({ ...FULL, bind: undefined }, { approver: null, bind: FULL.bind }),
      ],
    },
  ],
  [
    /its source did not justify/,
    {
      "an issue against `require`": [issue(PLAIN, { require: { "/role": "owner" } })],
      "an issue that lacks a required value": [issue(PLAIN, { require: { "/role": "admin", "/on": true } })],
      "an issue to one who is not in a required list": [
        withFacts({ members: ["agent:b", "{recipient}"] }, { require: { "/members/*": "{recipient}" } }),
      ],
      "an issue above the `ceiling`": [
        withFacts({ may: ["read:*"] }, { ceiling: "/may" }, { scope: "read:logs write:logs" }),
      ],
      "an issue whose `ceiling` leads nowhere": [issue(PLAIN, { ceiling: "/may" })],
      "an issue for a subject that is gone": [withFacts(null)],
    },
  ],
  [
    /was issued before/,
    {
      "an id that is issued twice": [issue(PLAIN), issue(PLAIN)],
      "an id that is issued again after its revocation": [issue(PLAIN), revocation(PLAIN), issue(PLAIN)],
    },
  ],
];

/** Each stops just short of a contradiction. */
const SOUND = {
  "the same terms throughout": [issue({ ...FULL, status: "pending" }), approval(FULL), bound(FULL)],
  "an empty `bind` for an absent one": [issue(PENDING), approval(PENDING), allow({ ...PLAIN, bind: {} })],
  "refusals, which spend nothing, and may follow a revocation or have no issue": [
    ...[issue(TWICE), stale(allow(TWICE)), allow(TWICE), allow(TWICE)],
    ...[revocation(TWICE), stale(allow(TWICE)), stale(allow(OTHER))],
  ],
  "continuations, each of the last, which spend nothing": [
    ...[issue(TWICE), allow(TWICE), continuation(TWICE, "r-2"), continuation(TWICE, "r-3")],
    ...[allow(TWICE), continuation(TWICE, "r-5"), continuation(TWICE, "r-4")],
  ],
  "a grant after a restore": [issue(PLAIN), RESTORE, issue(OTHER), allow(OTHER)],
  "an issue that meets its rules": [
    withFacts(
      { members: ["agent:b", "agent:a"], may: ["list read:*", "write:logs"] },
      { require: { "/members/*": "{recipient}" }, ceiling: "/may" },
      { scope: "read:logs write:logs" },
    ),
  ],
};

/** Format 1 has no restore, so that record is always in format 2. */
const inFormat = (records, format) =>
  forge(records, { format: (seq) => (records[seq - 1] === RESTORE ? 2 : format) });

for (const format of [1, 2]) {
  describe(`in format ${format}`, () => {
    const write = (records) => inFormat(records, format);
    testSound(SOUND, write);
    for (const [cause, cases] of CONTRADICTIONS) testContradictions(cause, cases, write);
  });
}

test("a record of format 2 is held to one of format 1", async () => {
  const mixed = (record) => forge([issue(FULL), record], { format: (seq) => seq });
  await assertVerifies(toText(mixed(bound(FULL))));
  await assertContradicts(mixed(bound({ ...FULL, uses: 6 })), 2, /differs from its issue record/);
});

test("among thousands of dead grants, a revoked one is not forgotten while it is in date", () => {
  const dead = Array.from({ length: 3000 }, (_, n) =>
    issue(aGrant({ grant_id: `dead-${n}`, issued_at: "2026-01-01T00:00:00Z" })),
  );
  const records = [issue(PLAIN), issue(OTHER), revocation(PLAIN), ...dead, allow(OTHER), allow(PLAIN)];
  return assertContradicts(forge(records), records.length, /after its grant's revocation/);
});
