// Both verifiers, on well-signed logs with renewals.
import { each, testContradictions, testSound } from "./agreement.mjs";
import {
  aGrant,
  allow,
  approval,
  continuation,
  issue,
  on,
  RESTORE,
  renewal,
  renewed,
  revocation,
} from "./samples.mjs";

const PLAIN = aGrant();
const PENDING = aGrant({ status: "pending" });
const TWICE = aGrant({ uses: 2 });
const SPENT_ONE = { ...TWICE, used: 1 };
const LIMITS = [{ at: "/n", max: 1 }];
const FULL = aGrant({ uses: 5, bind: { "/n": 1 }, limits: LIMITS, renew_until: on("22:00:00") });
const VIEWER = { source_snapshot: { role: "viewer" } };

const RULES = {
  require: { require: { "/role": "admin" } },
  match: { match: { "/role": { any_of: ["admin"] } } },
  ceiling: { ceiling: "/may" },
};

/** A grant that its holder may renew until a time, and that renewal. By default it ends at 21:15. */
function byHolder(until, { terms, rules = RULES.require } = {}) {
  const grant = aGrant({
    renew_until: until && on(until),
    source_snapshot: { role: "admin", may: "read:*" },
  });
  return [issue(grant), renewal(grant, renewed(grant, terms), { by: "holder", ...rules })];
}

const ANEW = renewed(PLAIN, { ...VIEWER, ttl_hours: 9, compare: { version: "/v" }, source_version: 2 });

testSound({
  "a renewal of all that may change": [issue(PLAIN), renewal(PLAIN, ANEW), allow(ANEW)],
  "one renewal after another": [issue(PLAIN), renewal(PLAIN), renewal(renewed(PLAIN), ANEW)],
  "a renewal after an approval": [issue(PENDING), approval(PENDING), renewal(PLAIN)],
  "a call that is continued after a renewal": [
    ...[issue(TWICE), allow(TWICE), renewal(SPENT_ONE)],
    continuation(renewed(TWICE), "r-2"),
  ],
  "an issuer's renewal after renew_until": byHolder("20:10:00", { rules: { by: "issuer" } }),
  "a holder's renewal that ends at renew_until": byHolder("21:15:00"),
  "a holder's renewal that keeps a later expiry": byHolder("20:20:00", { terms: { ttl_hours: 0.75 } }),
  ...each(
    RULES,
    (name) => `a holder's renewal on \`${name}\` alone`,
    (rules) => byHolder("22:00:00", { rules }),
  ),
});

testContradictions(/renews a grant that could not be renewed/, {
  "a renewal after a revocation": [issue(PLAIN), revocation(PLAIN), renewal(PLAIN)],
  "a renewal after a restore": [issue(PLAIN), RESTORE, renewal(PLAIN)],
  "a renewal before an approval": [issue(PENDING), renewal(PLAIN)],
  "a renewal after the last use": [issue(TWICE), allow(TWICE), allow(TWICE), renewal(TWICE)],
  "a holder's renewal with no renew_until": byHolder(undefined),
  "a holder's renewal at renew_until": byHolder("20:15:00", { terms: { ttl_hours: 0.75 } }),
  "a holder's renewal that ends after renew_until": byHolder("21:14:59.999999"),
  "a holder's renewal with no rule": byHolder("22:00:00", { rules: {} }),
  "a holder's renewal with an empty `match`": byHolder("22:00:00", { rules: { match: {} } }),
});

testContradictions(/differs from its issue record/, {
  ...each(
    {
      id: { grant_id: "g-2" },
      recipient: { recipient: "agent:b" },
      scope: { scope: "read:*" },
      uses: { uses: 6 },
      bind: { bind: undefined },
      limits: { limits: [{ at: "/n", max: 2 }] },
      renew_until: { renew_until: on("23:00:00") },
      delegable: { delegable: true },
      may_approve: { may_approve: true },
    },
    (name) => `a renewal that changes the grant's ${name}`,
    (terms) => [issue(FULL), renewal(FULL, renewed(FULL, terms))],
  ),
  "a renewal of other terms than were issued": [issue(PLAIN), renewal({ ...PLAIN, scope: "*" })],
  "a renewal on another source": [issue(PLAIN), renewal(PLAIN, undefined, { source: "other" })],
  "a renewal for another subject": [issue(PLAIN), renewal(PLAIN, undefined, { subject: "agent:b" })],
  "a second renewal of the first terms": [issue(PLAIN), renewal(PLAIN), renewal(PLAIN)],
  "an ALLOW on the terms before a renewal": [issue(PLAIN), renewal(PLAIN), allow(PLAIN)],
  "an ALLOW on renewed terms with no renewal": [issue(PLAIN), allow(renewed(PLAIN))],
});

testContradictions(/did not justify/, {
  ...each(
    RULES,
    (name) => `a renewal against \`${name}\``,
    (rules) => [issue(PLAIN), renewal(PLAIN, renewed(PLAIN, VIEWER), rules)],
  ),
  "a renewal for a subject that is gone": [
    issue(PLAIN),
    renewal(PLAIN, renewed(PLAIN, { source_snapshot: null })),
  ],
});

testContradictions(/has no issue record/, { "a renewal with no issue record": [renewal(PLAIN)] });

testContradictions(/no read/, {
  "a renewal with no read": [issue(PLAIN), renewal(PLAIN, undefined, { read: null })],
});

testContradictions(/beyond its grant's uses/, {
  "a use that a renewal gave back": [
    ...[issue(TWICE), allow(TWICE), renewal(TWICE)],
    ...[allow(renewed(TWICE)), allow(renewed(TWICE))],
  ],
});
