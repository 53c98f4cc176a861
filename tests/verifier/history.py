"""The rules by which a record must agree with those before it."""

import re

import grants
import renewals
from chains import is_same_party
from fields import HOUR, count, optional, text, time
from justification import is_justified
from knowledge import Knowledge, Known
from records import Record
from shown import Shown, in_case, in_record

MAX_FOLLOWED_USES = 100
RECORD_ID = re.compile(r"r-([1-9][0-9]*)")
DIFFERS = "shows a grant that differs from its issue record"
UNJUSTIFIED = "issues a grant that its source did not justify"


def goes_ahead(record: Record) -> bool:
    """Whether a verdict is an ALLOW, or counts as one."""
    verdict = record.fields["verdict"]
    if verdict.get("enforced") is not False:
        return bool(verdict["decision"] == "ALLOW")
    may_be_observed = verdict["decision"].startswith("REFUSED_") and record.kind != "approval"
    record.must(may_be_observed, "does not enforce what is always enforced")
    return True


def check_terms(record: Record, shown: Shown, known: Known) -> None:
    seen = shown.as_known()
    if known.terms is not None:
        agrees = seen.terms == known.terms
    elif known.shared is not None and not shown.is_to_approve:
        agrees = shown.shared == known.shared
    else:
        agrees = known.status == "revoked" or (seen.expiry, seen.uses) == (known.expiry, known.uses)
    record.must(agrees, DIFFERS)
    if known.shared is None or shown.shared is not None:
        known.terms, known.expiry, known.uses = seen.terms, seen.expiry, seen.uses


def check_approver(record: Record, shown: Shown, known: Known, following: Shown | None) -> None:
    """Holds a grant to the link that follows it."""
    name = following and following.name
    approver = following if following and following.link != "parent" else None
    if shown.is_to_approve:
        agrees = known.status != "active" or known.approved_with == name
        known.status, known.approved_with = "active", name
    else:
        agrees = approver is None if known.approved_with is None else known.approved_with == name
    record.must(agrees, "does not rest on the grant that its own was approved with")
    if approver is not None:
        is_own = any(is_same_party(one, other) for one in approver.parties for other in shown.parties)
        record.must(not is_own, "approves the approver's own request")


def use(record: Record, known: Known) -> None:
    """Holds a grant to an ALLOW that rests on it. Only a decision spends or continues anything."""
    record.must(known.status != "pending", "is an ALLOW before its grant's approval")
    if record.kind != "decision":
        return
    if "continuation" in record.fields["case"]["call"]:
        named = RECORD_ID.fullmatch(optional(text, record.fields, "continues") or "")
        seq = int(named[1]) if named else 0
        is_open = 0 < seq < record.head.seq and (known.open is None or seq in known.open)
        record.must(is_open, "continues a call that was not allowed")
        if known.open is not None:
            known.open.remove(seq)
    else:
        record.must(not known.is_used_up(), "is an ALLOW beyond its grant's uses")
        known.used += 1
    if known.open is not None:
        known.open.add(record.head.seq)


class History:
    def __init__(self) -> None:
        self.knowledge = Knowledge()
        self.unchecked = 0  # Grants that were taken as a record shows them.

    def add(self, record: Record) -> None:
        match record.kind:
            case "issue":
                record.must_have_read()
                self.create(record, in_record(record, "grant"), is_justified(record.fields))
            case "renewal":
                self.renew(record)
            case "revocation":
                self.revoke(text(record.fields, "grant_id"))
            case "restore":
                self.restore()
            case "decision" | "approval" | "delegation":
                self.follow(record)
        self.knowledge.advance(record.at)

    def create(self, record: Record, shown: Shown, has_grounds: bool) -> None:
        record.must(shown.name not in self.knowledge.grants, "issues a grant that was issued before")
        record.must(has_grounds, UNJUSTIFIED)
        known = self.knowledge.grants[shown.name] = shown.as_known()
        if known.uses is not None and known.uses <= MAX_FOLLOWED_USES:
            known.open = set()

    def renew(self, record: Record) -> None:
        previous, renewed = in_record(record, "previous"), in_record(record, "grant").as_known()
        record.must_have_read()
        known = self.look_up(record, previous) or self.take_unchecked(record, previous)
        record.must(renewals.keeps_terms(record.fields), DIFFERS)
        is_permitted = record.fields.get("by") == "issuer" or renewals.is_open_to_holder(record.fields)
        record.must(known.is_live() and is_permitted, "renews a grant that could not be renewed")
        record.must(is_justified(record.fields), UNJUSTIFIED)
        known.terms, known.expiry, known.shared = renewed.terms, renewed.expiry, None

    def revoke(self, name: str) -> None:
        if name in self.knowledge.grants:
            self.knowledge.grants[name].status = "revoked"
        elif self.knowledge.unknown_before is not None:
            self.knowledge.grants[name] = Known("revoked")

    def restore(self) -> None:
        for known in self.knowledge.grants.values():
            known.status = "revoked"
        self.knowledge.unknown_before = None

    def follow(self, record: Record) -> None:
        """Goes through the grants of a record that has a case."""
        is_allow = goes_ahead(record)
        if record.fields["case"]["grant"] is None:
            return
        links = [link["link"] for link in record.fields["case"].get("rests_on") or []]
        is_in_place = all((link == "approving") == (record.kind == "approval" and not place) for place, link in enumerate(links))
        record.must(is_in_place, 'must have the link "approving" first in an approval, and nowhere else')
        chain = in_case(record)
        new = chain.pop(0) if record.kind == "delegation" else None
        for shown, following in zip(chain, [*chain[1:], None]):
            known = self.look_up(record, shown)
            if not is_allow:
                continue
            record.must_have_read()
            known = known or self.take_unchecked(record, shown, following)
            record.must(known.status != "revoked", "is an ALLOW after its grant's revocation")
            if not shown.is_to_approve:
                use(record, known)
            check_approver(record, shown, known, following)
        if new is not None and is_allow:
            is_narrower = "parent" in new.grant and grants.is_within(new.grant, grants.scopes(chain[0].grant["scope"]))
            self.create(record, new, is_narrower)

    def look_up(self, record: Record, shown: Shown) -> Known | None:
        """What is known of a grant, which must have the terms that are shown."""
        known = self.knowledge.grants.get(shown.name)
        if known is not None:
            check_terms(record, shown, known)
        return known

    def take_unchecked(self, record: Record, shown: Shown, following: Shown | None = None) -> Known:
        """Takes an unknown grant as shown, if it may be older than the log or have been forgotten."""
        unknown_before, latest = self.knowledge.unknown_before, self.knowledge.latest
        is_older = unknown_before is not None and time(shown.grant, "issued_at") <= unknown_before
        is_long_expired = latest is not None and grants.expiry(shown.grant) + HOUR <= latest
        record.must(is_older or is_long_expired, "is an ALLOW of a grant that has no issue record")
        known = self.knowledge.grants[shown.name] = shown.as_known()
        known.used = optional(count, shown.grant, "used") or 0
        known.approved_with = following.name if following else None
        self.unchecked += 1
        return known
