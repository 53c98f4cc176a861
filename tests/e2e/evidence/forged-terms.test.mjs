// Both verifiers, on well-signed logs: what justifies a grant under `match`, and which of its terms must last.
import { each, testContradictions, testRejected, testSound } from "./agreement.mjs";
import { aGrant, allow, approval, issue, on, withFacts } from "./samples.mjs";

const SUPPORT = { any_of: ["support", "leads"], none_of: ["suspended"] };
const NOT_SUSPENDED = { none_of: ["suspended"] };
const IS_SUBJECT = { any_of: ["{subject}"] };

const matched = (groups, lists, fields) => [
  withFacts({ groups }, { match: { "/groups/*": lists }, ...fields }),
];
const matchedWhole = (groups, lists) => [withFacts({ groups }, { match: { "/groups": lists } })];
const required = (groups) => [
  withFacts({ groups }, { require: { "/groups": ["a", "b"] } }, { compare: { unordered: ["/groups"] } }),
];

testSound({
  "one value of `any_of`": matched(["chess", "leads"], SUPPORT),
  "`none_of` on an empty list": matched([], NOT_SUSPENDED),
  "`none_of` on null": matched(null, NOT_SUSPENDED),
  "`none_of` on nothing": matched(undefined, NOT_SUSPENDED),
  "the recipient within an object": matched([{ id: "agent:a" }], { any_of: [{ id: "{recipient}" }] }),
  "the subject": matched(["ann"], IS_SUBJECT, { subject: "ann" }),
  "the subject in an object": matched(["ann"], IS_SUBJECT, { subject: { org: "acme", subject: "ann" } }),
  "an array, where an array is listed": matchedWhole(["a"], { any_of: [["a"]] }),
  "a required array in its order": required(["a", "b"]),
});

testContradictions(/did not justify/, {
  "an issue with no value of `any_of`": matched(["chess"], SUPPORT),
  "an issue with a value of `none_of`": matched(["support", "suspended"], SUPPORT),
  "an issue with `any_of` on nothing": matched(undefined, SUPPORT),
  "an issue to a recipient in `none_of`": matched(["agent:a"], { none_of: ["{recipient}"] }),
  "an issue on the placeholder's own text": matched(["{subject}"], IS_SUBJECT),
  "an issue on the recipient in place of the subject": matched(["agent:a"], IS_SUBJECT, { subject: "ann" }),
  "an issue on another member of the subject": matched(["acme"], IS_SUBJECT, {
    subject: { org: "acme", subject: "ann" },
  }),
  "an issue on a placeholder within an array": matchedWhole(["agent:a"], { any_of: [["{recipient}"]] }),
  "an issue whose `match` leads to an array": matchedWhole(["suspended"], NOT_SUSPENDED),
  ...each(
    { string: "suspended", number: 7, boolean: false },
    (type) => `an issue whose \`match\` has its star on a ${type}`,
    (value) => matched(value, NOT_SUSPENDED),
  ),
  "an issue that meets one pattern of two": [
    withFacts({ a: ["support"], b: ["suspended"] }, { match: { "/a/*": SUPPORT, "/b/*": NOT_SUSPENDED } }),
  ],
  "an issue on a required array in another order, though it is unordered": required(["b", "a"]),
});

const LIMITED = aGrant({
  limits: [{ at: "/n", one_of: [1, 2] }],
  renew_until: on("22:00:00"),
  compare: { unordered: ["/groups"], match: { "/roles/*": SUPPORT } },
  source_snapshot: { groups: ["a", "b"], roles: ["support"] },
});
const within = (terms) => allow({ ...LIMITED, ...terms }, { call: { arguments: { n: 1 } } });

testSound({
  "the same limits throughout": [issue({ ...LIMITED, status: "pending" }), approval(LIMITED), within()],
  "empty `limits` for absent ones": [
    issue(aGrant()),
    approval(aGrant({ limits: [] })),
    allow(aGrant({ limits: [] })),
  ],
});

testContradictions(/differs from its issue record/, {
  ...each(
    {
      "no limits": { limits: undefined },
      "a wider limit": { limits: [{ at: "/n", one_of: [1, 2, 3] }] },
      "a limit in another order": { limits: [{ at: "/n", one_of: [2, 1] }] },
      "a later renew_until": { renew_until: on("23:00:00") },
      "leave to delegate": { delegable: true },
      "another `match`": { compare: { ...LIMITED.compare, match: { "/roles/*": { any_of: ["support"] } } } },
      "an unordered snapshot in another order": {
        source_snapshot: { groups: ["b", "a"], roles: ["support"] },
      },
    },
    (name) => `an ALLOW with ${name}`,
    (terms) => [issue(LIMITED), within(terms)],
  ),
  "an ALLOW that hides `may_approve`": [issue(aGrant({ may_approve: true })), allow(aGrant())],
  "an approval that hides the limits": [issue(LIMITED), approval(LIMITED, { limits: undefined })],
});

testRejected(/its values/, {
  "an ALLOW beyond a limit": [issue(LIMITED), allow(LIMITED, { call: { arguments: { n: 3 } } })],
});

testRejected(/pattern/, {
  "a limit of an unknown kind": [issue(aGrant({ limits: [{ at: "/n", max: 1, pattern: "a*" }] }))],
});

testRejected(/call/, {
  "a decision with no call": [issue(aGrant()), allow(aGrant(), { facts: { call: undefined } })],
  "an approval with a call": [issue(aGrant()), approval(aGrant(), { case: allow(aGrant()).case })],
});
