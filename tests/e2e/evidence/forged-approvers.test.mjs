// Both verifiers, on well-signed logs with grants that another grant approved.
import { each, testContradictions, testRejected, testSound } from "./agreement.mjs";
import {
  aGrant,
  allow,
  approval,
  childOf,
  delegation,
  issue,
  link,
  renewal,
  renewed,
  restingOn,
  revocation,
  stale,
} from "./samples.mjs";

const LEAD = aGrant({ grant_id: "lead", recipient: "lead", may_approve: true });
const DEPUTY = { ...LEAD, grant_id: "deputy", recipient: "deputy" };
const ONCE = { ...LEAD, uses: 1, used: 0 };
const REQUEST = aGrant({ status: "pending", delegable: true });
const CHILD = childOf(REQUEST);

const issued = (approver) => issue(approver, { subject: approver.recipient });
const approvedBy = (approver) => restingOn(approval(REQUEST), link("approving", approver));
const calledWith = (approver) => restingOn(allow(REQUEST), link("approver", approver));
const asked = (approver = LEAD) => [issued(approver), issued(DEPUTY), issue(REQUEST)];
const approved = (approver = LEAD) => [...asked(approver), approvedBy(approver)];
const ofChild = (record, ...links) => restingOn(record, link("parent", REQUEST), ...links);
const delegated = [...approved(), ofChild(delegation(CHILD), link("approver", LEAD))];

/** An approval where the request and the approver each have this recipient and subject. */
function between([[recipient, subject], [approver, itsSubject]]) {
  const [request, lead] = [
    { ...REQUEST, recipient },
    { ...LEAD, recipient: approver },
  ];
  return [
    issue(lead, { subject: itsSubject }),
    issue(request, { subject }),
    restingOn(approval(request, { subject }), link("approving", lead, { subject: itsSubject })),
  ];
}
const subjects = ([one, other]) =>
  between([
    ["agent:a", one],
    ["lead", other],
  ]);

testSound({
  "an approval and its use": [...approved(), calledWith(LEAD)],
  "a second approval with the same grant": [...approved(), approvedBy(LEAD)],
  "an approval after another's that failed": [
    ...asked(),
    stale(approvedBy(DEPUTY)),
    approvedBy(LEAD),
    calledWith(LEAD),
  ],
  "an approval, which spends nothing": [...approved(ONCE), calledWith(ONCE)],
  "a refusal with no link to the approver": [...approved(), stale(allow(REQUEST))],
  "a call after the approver's renewal": [
    ...approved(),
    renewal(LEAD, undefined, { subject: "lead" }),
    calledWith(renewed(LEAD)),
  ],
  "a child of an approved grant": [...delegated, ofChild(allow(CHILD), link("approver", LEAD))],
  "subjects that differ in one key that they share": subjects([
    { org: "acme", id: "ann" },
    { org: "acme", id: "bob" },
  ]),
  "subjects that share no key": subjects([{ id: "ann" }, { name: "ann" }]),
});

testContradictions(/does not rest on the grant that its own was approved with/, {
  "a call with no link to its approver": [...approved(), allow(REQUEST)],
  "a call with a link to another approver": [...approved(), calledWith(DEPUTY)],
  "a call with an approver, though an issuer approved": [...asked(), approval(REQUEST), calledWith(LEAD)],
  "a call with an approver, though none was needed": [
    issued(LEAD),
    issue({ ...REQUEST, status: "active" }),
    calledWith(LEAD),
  ],
  "a second approval with another grant": [...approved(), approvedBy(DEPUTY)],
  "a second approval with no grant": [...approved(), approval(REQUEST)],
  "an approval with a grant after one with none": [...asked(), approval(REQUEST), approvedBy(LEAD)],
  "a delegation with no link to the parent's approver": [...approved(), ofChild(delegation(CHILD))],
  "a child's call with no link to the parent's approver": [...delegated, ofChild(allow(CHILD))],
  "a call on a renewed grant with no link to its approver": [
    ...[...approved(), renewal({ ...REQUEST, status: "active" })],
    allow(renewed(REQUEST)),
  ],
});

testContradictions(
  /approves the approver's own request/,
  each(
    {
      "the same recipient": between([
        ["ann", "a"],
        ["ann", "b"],
      ]),
      "the same subject": subjects(["ann", "ann"]),
      "the request's subject as its recipient": subjects(["lead", "b"]),
      "the request's recipient as its subject": subjects(["a", "agent:a"]),
      "a subject that is a member of the request's": subjects([{ org: "acme", id: "ann" }, "ann"]),
      "a subject that has the request's recipient as a member": subjects(["a", { id: "agent:a" }]),
      "a subject that agrees on each key that they share": subjects([
        { id: "ann", org: "acme" },
        { id: "ann", team: "x" },
      ]),
    },
    (name) => `an approver with ${name}`,
    (records) => records,
  ),
);

testContradictions(/after its grant's revocation/, {
  "an approval after the approver's revocation": [...asked(), revocation(LEAD), approvedBy(LEAD)],
  "a call after the approver's revocation": [...approved(), revocation(LEAD), calledWith(LEAD)],
});

testContradictions(/before its grant's approval/, {
  "an approval by an approver who is pending": approved({ ...LEAD, status: "pending" }),
});

testContradictions(/beyond its grant's uses/, {
  "a second call on an approver's one use": [...approved(ONCE), calledWith(ONCE), calledWith(ONCE)],
});

testContradictions(/has no issue record/, {
  "an approval by a grant that was never issued": [issue(REQUEST), approvedBy(LEAD)],
});

testContradictions(/differs from its issue record/, {
  "an approver who was not issued `may_approve`": [
    ...asked({ ...LEAD, may_approve: undefined }),
    approvedBy(LEAD),
  ],
  "an approver whose limits are hidden": [
    ...approved({ ...LEAD, limits: [{ at: "/n", max: 1 }] }),
    calledWith(LEAD),
  ],
});

testRejected(/its values/, {
  "an approval by an approver who has expired": approved({ ...LEAD, ttl_hours: 0.25 }),
});

testRejected(/approving/, {
  "an approval by an approver whose expiry is not looked at": [
    ...asked(),
    restingOn(approval(REQUEST), link("approver", LEAD)),
  ],
  "a call whose approver is still approving": [
    ...approved(),
    restingOn(allow(REQUEST), link("approving", LEAD)),
  ],
});
