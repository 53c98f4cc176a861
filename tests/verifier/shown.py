"""The grants that a record shows, and their terms."""

from dataclasses import dataclass, replace
from typing import Any

import grants
from chains import chain_of
from compare import NO_RULES
from crypto import digest
from exact import Object
from fields import count, optional, text, time
from knowledge import Known
from records import Record

PLAIN_TERMS = (
    "recipient",
    "scope",
    "uses",
    "parent",
    "delegable",
    "may_approve",
    "compare",
    "source_version",
    "source_snapshot",
)


@dataclass(frozen=True)
class Shown:
    grant: Object
    source: Any
    subject: Any
    shared: str | None  # As it is written.
    link: str | None = None
    is_to_approve: bool = False

    @property
    def name(self) -> str:
        return text(self.grant, "grant_id")

    @property
    def parties(self) -> tuple[Any, Any]:
        return self.grant["recipient"], self.subject

    def terms(self) -> str:
        """A digest that two showings share exactly when they have the same terms."""
        grant = self.grant
        terms = {name: grant[name] for name in PLAIN_TERMS if name in grant} | {
            "issued_at": time(grant, "issued_at"),
            "expiry": grants.expiry(grant),
            "renew_until": optional(time, grant, "renew_until"),
            "bind": grant.get("bind", {}),
            "limits": grant.get("limits", []),
            "source": self.source,
            "subject": self.subject,
        }
        return digest(NO_RULES.form(terms).encode())

    def as_known(self) -> Known:
        grant = self.grant
        return Known(grants.status(grant), grants.expiry(grant), optional(count, grant, "uses"), terms=self.terms())


def shared_of(written: Object, name: str) -> str | None:
    return (written.get(name) or {}).get("shared")


def in_record(record: Record, name: str) -> Shown:
    """The `grant` or the `previous` of an issue or a renewal."""
    fields = record.fields
    return Shown(fields[name], fields.get("source"), fields.get("subject"), shared_of(record.written, name))


def in_case(record: Record) -> list[Shown]:
    """The case's own grant, and then that of each link."""
    fields, written = record.fields, record.written.get("case", {})
    case, *links = chain_of(fields["case"])
    own = Shown(case["grant"], fields.get("source"), fields.get("subject"), shared_of(written, "grant"))
    if record.kind == "approval":
        bounds = {"bind": fields.get("bind", {}), "limits": fields.get("limits", [])}
        own = replace(own, grant=own.grant | bounds, shared=None, is_to_approve=True)
    return [own] + [
        Shown(link["grant"], link.get("source"), link.get("subject"), shared_of(as_written, "grant"), link["link"])
        for link, as_written in zip(links, written.get("rests_on", [{}] * len(links)), strict=True)
    ]
