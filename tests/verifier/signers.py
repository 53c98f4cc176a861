"""Changes of key, and which keys may sign a seal."""

from dataclasses import dataclass

from crypto import is_signed
from exact import Object
from fields import count, hash_or_key, known, optional, require, signature
from seals import Seal

WRONG_KEY = "the signature was not made by this key"
CHANGE_FIELDS = ("v", "kind", "seq", "prev", "old_key", "new_key", "old_signature", "new_signature")
FIELDS = {"signer": CHANGE_FIELDS, "key_change": (*CHANGE_FIELDS, "hash", "at", "key")}


@dataclass(frozen=True)
class Change:
    seq: int
    prev: str
    old_key: str
    new_key: str
    old_signature: str | None
    new_signature: str

    @staticmethod
    def read(entry: Object) -> "Change":
        """From a `signer` line or a `key_change` record."""
        for name in entry:
            known(name, FIELDS[entry["kind"]])
        return Change(
            count(entry, "seq"),
            hash_or_key(entry, "prev"),
            hash_or_key(entry, "old_key"),
            hash_or_key(entry, "new_key"),
            optional(signature, entry, "old_signature"),
            signature(entry, "new_signature"),
        )

    def has_good_signatures(self) -> bool:
        lines = ("regrant-key-change-v2", str(self.seq), self.prev, self.old_key, self.new_key)
        return is_signed(self.new_key, self.new_signature, lines) and (
            self.old_signature is None or is_signed(self.old_key, self.old_signature, lines)
        )


class Signers:
    def __init__(self, given: frozenset[str]) -> None:
        self.given = given
        self.changes: list[Change] = []
        # The keys in order, and whether each is trusted. Change n leads from key n to key n + 1.
        self.keys: list[str] = []
        self.trusted: list[bool] = []

    def add(self, change: Change) -> None:
        if change in self.changes:
            return
        require(change.has_good_signatures(), "the change of key has a signature that was not made by its key")
        if self.changes:
            last = self.changes[-1]
            follows = change.seq > last.seq and change.old_key == last.new_key
            require(follows, "the change of key does not follow the one before it")
        else:
            self.keys.append(change.old_key)
            self.trusted.append(change.old_key in self.given)
        handed_over = self.trusted[-1] and change.old_signature is not None
        self.changes.append(change)
        self.keys.append(change.new_key)
        self.trusted.append(handed_over or change.new_key in self.given)

    def check(self, seal: Seal, is_last: bool = False) -> None:
        if not self.changes:
            keys = [key for key in self.given if seal.public_key in (None, key)]
            require(any(is_signed(key, seal.signature, seal.signed_lines) for key in keys), WRONG_KEY)
            return
        place = sum(change.seq <= seal.head.seq for change in self.changes)
        if seal.public_key is not None:
            require(seal.public_key in self.keys[place:], "the anchor's key is not the one in force, or a later one")
            place = self.keys.index(seal.public_key, place)
        key = self.keys[place]
        require(is_signed(key, seal.signature, seal.signed_lines), f"{WRONG_KEY}: {key}")
        is_trusted = self.trusted[place] if is_last else any(self.trusted[place:])
        require(is_trusted, f"this key is not trusted: {key}")

    def losses(self, through: int) -> list[Change]:
        """Up to a record. Anyone could have written a `signer` line for a loss beyond the log's end."""
        return [change for change in self.changes if change.old_signature is None and change.seq <= through]
