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
WITH_CASE = ("decision", "approval")
FORMAT_1 = (*WITH_CASE, "issue", "token", "revocation", "prune")
FORMAT_2 = (*FORMAT_1, "issue_refusal", "restore", "key_change", "count")


@dataclass(frozen=True)
class Record:
    head: Head
    kind: str
    at: int
    fields: Object  # With the values in their places.
    shared: str | None  # The `shared` of a decision's grant, as written.


def check_verdict(fields: Object) -> None:
    claimed = tuple(fields["verdict"][name] for name in ("decision", "reason", "changed"))
    found = decide(typed(fields, "case", dict))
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
        check_verdict(fields)
    elif kind == "issue":
        check_fields(typed(fields, "grant", dict))
    # An approval's `shared` leaves out the `bind`, so it is not the one that an anchor's state has.
    shared = (entry.get("case", {}).get("grant") or {}).get("shared") if kind == "decision" else None
    return Record(head, kind, time(fields, "at"), fields, shared)
