// Both verifiers, on well-signed logs with delegated grants.
import { each, testContradictions, testRejected, testSound } from "./agreement.mjs";
import {
  aGrant,
  allow,
  blocked,
  childOf,
  continuation,
  delegation,
  issue,
  link,
  RESTORE,
  renewal,
  renewed,
  restingOn,
  revocation,
  stale,
  unenforced,
} from "./samples.mjs";

const PARENT = aGrant({ grant_id: "parent", recipient: "agent:p", scope: "read:* list", delegable: true });
const ONCE = { ...PARENT, uses: 1, used: 0 };
const OTHER = { ...PARENT, grant_id: "other" };
const CHILD = childOf(PARENT);
const SIBLING = childOf(PARENT, { grant_id: "sibling" });
const MIDDLE = childOf(PARENT, { grant_id: "middle", delegable: true });
const GRANDCHILD = childOf(MIDDLE);

const OWN = { subject: PARENT.recipient };
const issued = (grant = PARENT) => issue(grant, OWN);
const under = (record, ...parents) => restingOn(record, ...parents.map((parent) => link("parent", parent)));
const delegated = (parent = PARENT, child = CHILD) => [issued(parent), under(delegation(child), parent)];
const inThree = [...delegated(PARENT, MIDDLE), under(delegation(GRANDCHILD), MIDDLE, PARENT)];

/** A delegation that the parent's change refuses. */
const refused = (facts) => ({
  ...restingOn(delegation(CHILD), link("parent", PARENT, { source_current: { role: "viewer" }, ...facts })),
  verdict: stale(allow(PARENT)).verdict,
});
const letThrough = refused({ observed: true });
letThrough.verdict.enforced = false;

testSound({
  "a delegation and its use": [...delegated(), under(allow(CHILD), PARENT)],
  "a delegation of all of the parent's scopes": delegated(PARENT, childOf(PARENT, { scope: "list read:*" })),
  "a chain of three": [...inThree, under(allow(GRANDCHILD), MIDDLE, PARENT)],
  "delegations, which spend nothing": [
    ...delegated(ONCE),
    under(delegation(SIBLING), ONCE),
    under(allow(CHILD), ONCE),
  ],
  "a continuation on the parent's last use": [
    ...[...delegated(ONCE), under(allow(CHILD), ONCE)],
    under(continuation(CHILD, "r-3"), ONCE),
  ],
  "a child of a renewed parent": [
    ...delegated(),
    renewal(PARENT, undefined, OWN),
    under(allow(CHILD), renewed(PARENT)),
  ],
  "a parent that outlives its child": [...delegated(), revocation(CHILD), allow(PARENT, OWN)],
  "a child whose delegation was let through": [issued(), letThrough, under(allow(CHILD), PARENT)],
});

testContradictions(/after its grant's revocation/, {
  "a call after the parent's revocation": [...delegated(), revocation(PARENT), under(allow(CHILD), PARENT)],
  "a call after the child's revocation": [...delegated(), revocation(CHILD), under(allow(CHILD), PARENT)],
  "a call after the grandparent's revocation": [
    ...inThree,
    revocation(PARENT),
    under(allow(GRANDCHILD), MIDDLE, PARENT),
  ],
  "a delegation after the parent's revocation": [
    issued(),
    revocation(PARENT),
    under(delegation(CHILD), PARENT),
  ],
  "a delegation after a restore": [issued(), RESTORE, under(delegation(CHILD), PARENT)],
});

testContradictions(/before its grant's approval/, {
  "a delegation by a pending parent": delegated({ ...PARENT, status: "pending" }),
});

testContradictions(/beyond its grant's uses/, {
  "a child's call on a use that its parent spent": [
    ...delegated(ONCE),
    allow(ONCE, OWN),
    under(allow(CHILD), ONCE),
  ],
  "a parent's call on a use that its child spent": [
    ...delegated(ONCE),
    under(allow(CHILD), ONCE),
    allow(ONCE, OWN),
  ],
  "a second call of a child that has one use": [
    ...delegated(PARENT, childOf(PARENT, { uses: 1 })),
    ...Array(2).fill(under(allow(childOf(PARENT, { uses: 1 })), PARENT)),
  ],
});

testContradictions(/continues a call that was not allowed/, {
  "a second continuation of a call that spent the parent's use": [
    ...[...delegated(ONCE), under(allow(CHILD), ONCE)],
    ...Array(2).fill(under(continuation(CHILD, "r-3"), ONCE)),
  ],
});

testContradictions(/has no issue record/, {
  "a child that was never delegated": [issued(), under(allow(CHILD), PARENT)],
  "a child whose delegation was refused": [issued(), refused(), under(allow(CHILD), PARENT)],
  "a delegation by a parent that was never issued": [under(delegation(CHILD), PARENT)],
});

testContradictions(/differs from its issue record/, {
  "a parent that was not issued as delegable": [
    issued({ ...PARENT, delegable: undefined }),
    under(delegation(CHILD), PARENT),
  ],
  "a parent whose uses are hidden": [...delegated(ONCE), under(allow(CHILD), PARENT)],
  "a child with another parent": [...delegated(), issued(OTHER), under(allow(childOf(OTHER)), OTHER)],
  "a child with no parent": [...delegated(), allow(aGrant({ grant_id: CHILD.grant_id }))],
  "a refusal that shows another parent's terms": [issued(ONCE), refused()],
  ...each(
    { source: { source: "other" }, subject: { subject: "agent:b" } },
    (name) => `a link with another ${name}`,
    (facts) => [...delegated(), restingOn(allow(CHILD), link("parent", PARENT, facts))],
  ),
});

testContradictions(
  /did not justify/,
  each(
    { "another scope": "write", "one scope too many": "read:logs write", "a wider star": "*" },
    (name) => `a delegation of ${name}`,
    (scope) => delegated(PARENT, childOf(PARENT, { scope })),
  ),
);

testContradictions(/was issued before/, {
  "an id that is delegated twice": [...delegated(), under(delegation(CHILD), PARENT)],
  "a delegation of an id that was issued": [
    issued(OTHER),
    ...delegated(PARENT, childOf(PARENT, { grant_id: "other" })),
  ],
});

testContradictions(/no read/, {
  "a delegation with no read": [issued(), under(delegation(CHILD, { read: null }), PARENT)],
});

testContradictions(/does not enforce what is always enforced/, {
  "a blocked delegation that is not enforced": [
    issued(),
    unenforced(
      blocked(
        restingOn(delegation(CHILD), link("parent", PARENT, { source_redefined: true })),
        "source_redefined",
      ),
    ),
  ],
});

testRejected(/its values/, {
  "a delegation that its parent's change should refuse": [
    issued(),
    { ...refused(), verdict: allow(PARENT).verdict },
  ],
});

const ancestors = Array.from({ length: 7 }, (_, n) =>
  childOf({ grant_id: n < 6 ? `a-${n + 1}` : "parent" }, { grant_id: `a-${n}`, delegable: true }),
);

testRejected(/rests_on|parent/, {
  "a child with no link": [...delegated(), allow(CHILD)],
  "a child with a link to another grant": [...delegated(), issued(OTHER), under(allow(CHILD), OTHER)],
  "a child with an approver's link to its parent": [
    ...delegated(),
    restingOn(allow(CHILD), link("approver", PARENT)),
  ],
  "a chain that stops short": [...inThree, under(allow(GRANDCHILD), MIDDLE)],
  "a link to a parent that the grant does not name": [
    issued(),
    issue(aGrant()),
    under(allow(aGrant()), PARENT),
  ],
  "a link with links of its own": [
    ...delegated(),
    restingOn(allow(CHILD), link("parent", PARENT, { rests_on: [link("approver", OTHER)] })),
  ],
  "a child with a snapshot": delegated(PARENT, childOf(PARENT, { source_snapshot: { role: "admin" } })),
  "eight links": [under(allow(childOf(ancestors[0])), ...ancestors, PARENT)],
});

testRejected(/link/, {
  "a case that is itself a link": [issued(), allow(PARENT, { ...OWN, facts: { link: "parent" } })],
});

testRejected(/call/, {
  "a delegation with a call": [issued(), under(delegation(CHILD, { case: allow(CHILD).case }), PARENT)],
});
