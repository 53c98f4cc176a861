"""The `state` and `grant` lines that follow an anchor."""

from crypto import digest
from exact import Number, Object
from fields import count, hash_or_key, known, optional, require, text, time, typed
from grants import STATUSES
from knowledge import Knowledge, Known

STATE_KINDS = ("state", "grant")


def seqs(holder: Object, name: str) -> set[int]:
    return {Number.count(seq) for seq in typed(holder, name, list)}


def known_grant(entry: Object) -> Known:
    uses = optional(count, entry, "uses")
    return Known(
        status=known(text(entry, "status"), STATUSES),
        expiry=time(entry, "expires_at"),
        uses=uses,
        used=0 if uses is None else count(entry, "used"),
        open=optional(seqs, entry, "open"),
        approved_with=optional(text, entry, "approved_with"),
        shared=optional(hash_or_key, entry, "shared"),
    )


class State:
    """Reads the lines into `knowledge`, which is not to be believed until `finish` has passed."""

    def __init__(self, signed_digest: str, knowledge: Knowledge) -> None:
        self.signed_digest = signed_digest
        self.knowledge = knowledge
        self.digest = ""
        self.lines = dict.fromkeys(STATE_KINDS, 0)

    def add(self, line: bytes, entry: Object) -> None:
        self.digest = digest(self.digest.encode() + line)
        self.lines[entry["kind"]] += 1
        if entry["kind"] == "grant":
            self.knowledge.grants[text(entry, "grant_id")] = known_grant(entry)
        else:
            self.knowledge.latest = optional(time, entry, "latest")
            self.knowledge.unknown_before = optional(time, entry, "unknown_before")

    def finish(self) -> None:
        require(self.digest == self.signed_digest, "the state is not the one that its anchor signed")
        expected = {"state": 1, "grant": len(self.knowledge.grants)}
        require(self.lines == expected, "the state must have one `state` line, and one line for each grant")
