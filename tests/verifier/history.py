"""The rules by which a record must agree with those before it."""

import re

import grants
from compare import NO_RULES
from crypto import digest
from exact import Object
from fields import HOUR, count, optional, require, text, time
from justification import is_justified
from knowledge import Knowledge, Known
from records import Record

MAX_FOLLOWED_USES = 100
PLAIN_TERMS = ("recipient", "scope", "uses", "compare", "source_version", "source_snapshot")
RECORD_ID = re.compile(r"r-([1-9][0-9]*)")


def must(record: Record, holds: bool, otherwise: str) -> None:
    require(holds, f"record {record.head.seq} {otherwise}")


def must_have_read(record: Record) -> None:
    must(record, isinstance(record.fields.get("read"), dict), "has no read of the source")


def terms(record: Record, grant: Object) -> str:
    """A digest that two records share exactly when they show the same terms."""
    shown = {name: grant[name] for name in PLAIN_TERMS if name in grant}
    shown["issued_at"] = time(grant, "issued_at")
    shown["expiry"] = grants.expiry(grant)
    shown["bind"] = (record.fields if record.kind == "approval" else grant).get("bind", {})
    shown["source"] = record.fields.get("source")
    shown["subject"] = record.fields.get("subject")
    return digest(NO_RULES.form(shown).encode())


def as_shown(record: Record, grant: Object) -> Known:
    uses = optional(count, grant, "uses")
    return Known(grants.status(grant), grants.expiry(grant), uses, terms=terms(record, grant))


def check_terms(record: Record, grant: Object, known: Known) -> None:
    shown = as_shown(record, grant)
    if known.terms is not None:
        agrees = shown.terms == known.terms
    elif known.shared is not None and record.shared is not None:
        agrees = record.shared == known.shared
    else:
        agrees = known.status == "revoked" or (shown.expiry, shown.uses) == (known.expiry, known.uses)
    must(record, agrees, "shows a grant that differs from its issue record")
    if known.terms is None and (known.shared is None or record.shared is not None):
        known.terms, known.expiry, known.uses = shown.terms, shown.expiry, shown.uses


def spend(record: Record, known: Known) -> None:
    """Counts a decision with the verdict ALLOW."""
    must(record, known.status != "pending", "is an ALLOW before its grant's approval")
    if "continuation" in record.fields["case"].get("call", {}):
        named = RECORD_ID.fullmatch(optional(text, record.fields, "continues") or "")
        seq = int(named[1]) if named else 0
        is_open = 0 < seq < record.head.seq and (known.open is None or seq in known.open)
        must(record, is_open, "continues a call that was not allowed")
        if known.open is not None:
            known.open.remove(seq)
    else:
        must(record, not known.is_used_up(), "is an ALLOW beyond its grant's uses")
        known.used += 1
    if known.open is not None:
        known.open.add(record.head.seq)


class History:
    def __init__(self) -> None:
        self.knowledge = Knowledge()
        self.unchecked = 0  # Grants that were taken as an ALLOW shows them.

    def add(self, record: Record) -> None:
        match record.kind:
            case "issue":
                self.issue(record)
            case "revocation":
                self.revoke(text(record.fields, "grant_id"))
            case "restore":
                self.restore()
            case "decision" | "approval":
                self.use(record)
        self.knowledge.advance(record.at)

    def issue(self, record: Record) -> None:
        grant = record.fields["grant"]
        name, known = text(grant, "grant_id"), as_shown(record, grant)
        must_have_read(record)
        must(record, name not in self.knowledge.grants, "issues a grant that was issued before")
        must(record, is_justified(record.fields), "issues a grant that its source did not justify")
        if known.uses is not None and known.uses <= MAX_FOLLOWED_USES:
            known.open = set()
        self.knowledge.grants[name] = known

    def revoke(self, name: str) -> None:
        if name in self.knowledge.grants:
            self.knowledge.grants[name].status = "revoked"
        elif self.knowledge.unknown_before is not None:
            self.knowledge.grants[name] = Known("revoked")

    def restore(self) -> None:
        for known in self.knowledge.grants.values():
            known.status = "revoked"
        self.knowledge.unknown_before = None

    def use(self, record: Record) -> None:
        grant = record.fields["case"]["grant"]
        if grant is None:
            return
        known = self.knowledge.grants.get(text(grant, "grant_id"))
        if known is not None:
            check_terms(record, grant, known)
        if record.fields["verdict"]["decision"] != "ALLOW":
            return
        must_have_read(record)
        known = known or self.take_unchecked(record, grant)
        must(record, known.status != "revoked", "is an ALLOW after its grant's revocation")
        if record.kind == "approval":
            known.status = "active"
        else:
            spend(record, known)

    def take_unchecked(self, record: Record, grant: Object) -> Known:
        """Takes an unknown grant as shown, if it may be older than the log or have been forgotten."""
        unknown_before, latest = self.knowledge.unknown_before, self.knowledge.latest
        is_older = unknown_before is not None and time(grant, "issued_at") <= unknown_before
        is_long_expired = latest is not None and grants.expiry(grant) + HOUR <= latest
        must(record, is_older or is_long_expired, "is an ALLOW of a grant that has no issue record")
        known = as_shown(record, grant)
        known.used = optional(count, grant, "used") or 0
        self.knowledge.grants[grant["grant_id"]] = known
        self.unchecked += 1
        return known
