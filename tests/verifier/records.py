"""What must hold of a record by itself, and of its place in the chain."""

from dataclasses import dataclass

from crypto import digest
from exact import Object
from fields import count, require, time, typed
from grants import check_fields
from seals import Head
from values import Values
from verdict import decide

HASH_PREFIX = 75
WITH_CASE = ("decision", "approval", "delegation")
WITH_GRANTS = {"issue": ("grant",), "renewal": ("previous", "grant")}
FORMAT_1 = ("decision", "approval", "issue", "token", "revocation", "prune")
REFUSALS = ("issue_refusal", "renewal_refusal", "approval_refusal")
FORMAT_2 = (*FORMAT_1, *REFUSALS, "delegation", "renewal", "restore", "key_change", "count")


@dataclass(frozen=True)
class Record:
    head: Head
    kind: str
    at: int
    fields: Object  # With the values in their places.
    written: Object  # With their digests.

    def must(self, holds: bool, otherwise: str) -> None:
        require(holds, f"record {self.head.seq} {otherwise}")

    def must_have_read(self) -> None:
        self.must(isinstance(self.fields.get("read"), dict), "has no read of the source")


def check_case(fields: Object) -> None:
    case = typed(fields, "case", dict)
    if case["grant"] is not None:
        has_call = case.get("call") is not None
        require(has_call == (fields["kind"] == "decision"), "a decision has a call, and no other case has one")
        require("link" not in case, "the case has a `link` at its top")
    claimed = tuple(fields["verdict"][name] for name in ("decision", "reason", "changed"))
    found = decide(case)
    require(claimed == found, f"the verdict does not follow from its values, which give {found[0]} ({found[1]})")


def read_record(line: bytes, entry: Object, before: Head, values: Values) -> Record:
    head = Head(before.seq + 1, digest(line[HASH_PREFIX:]))
    require(line[:HASH_PREFIX] == f'{{"hash":"{head.hash}",'.encode(), "the record does not match its hash")
    require(count(entry, "seq") == head.seq, f"record {head.seq} belongs here")
    require(entry["prev"] == before.hash, "the record does not follow the one before it")
    kind = entry["kind"]
    require(kind in FORMAT_2, "the record is of no known kind")
    if count(entry, "v") == 1:
        is_older = kind in FORMAT_1 and "latest_time" not in entry.get("case", {})
        require(is_older, "this kind of record needs format 2")
        fields = entry
    else:
        fields = values.expand(entry)
    if kind in WITH_CASE:
        check_case(fields)
    for name in WITH_GRANTS.get(kind, ()):
        check_fields(typed(fields, name, dict))
    return Record(head, kind, time(fields, "at"), fields, entry)
