// Both verifiers, on well-signed logs with refusals that were let through.
import { each, testContradictions, testSound } from "./agreement.mjs";
import {
  aGrant,
  allow,
  approval,
  blocked,
  continuation,
  issue,
  revocation,
  stale,
  unanswered,
  unenforced,
} from "./samples.mjs";

const PLAIN = aGrant();
const PENDING = aGrant({ status: "pending" });
const ONCE = aGrant({ uses: 1 });

const letThrough = (record) => unenforced(stale(record));

testSound({
  "a change and an outage that are let through": [
    ...[issue(PLAIN), letThrough(allow(PLAIN))],
    unenforced(unanswered(allow(PLAIN))),
  ],
  "a continuation of a call that was let through": [
    ...[issue(ONCE), letThrough(allow(ONCE))],
    ...[letThrough(continuation(ONCE, "r-2")), continuation(ONCE, "r-3")],
  ],
});

testContradictions(
  /does not enforce what is always enforced/,
  each(
    {
      "an ALLOW": allow(PLAIN),
      "a BLOCK": blocked(allow(PLAIN, { call: { scope: "write" } }), "wrong_scope"),
      "a check with no grant": blocked(allow(PLAIN, { facts: { grant: null } }), "no_grant"),
      "an approval": stale(approval(PLAIN)),
    },
    (name) => `${name} that is not enforced`,
    (record) => [issue(PLAIN), unenforced(record)],
  ),
);

for (const [name, cause, before, record] of [
  ["after a revocation", /after its grant's revocation/, [issue(PLAIN), revocation(PLAIN)], allow(PLAIN)],
  ["before an approval", /before its grant's approval/, [issue(PENDING)], allow(PLAIN)],
  ["twice on one use", /beyond its grant's uses/, [issue(ONCE), letThrough(allow(ONCE))], allow(ONCE)],
  ["with no issue record", /has no issue record/, [], allow(PLAIN)],
  ["with no read", /no read/, [issue(PLAIN)], allow(PLAIN, { read: null })],
  ["to continue a refusal", /continues a call/, [issue(ONCE), stale(allow(ONCE))], continuation(ONCE, "r-2")],
]) {
  testContradictions(cause, { [`a call that is let through ${name}`]: [...before, letThrough(record)] });
}
