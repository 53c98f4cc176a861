"""Checkpoints and anchors, and the lines that they sign."""

from dataclasses import dataclass
from typing import NamedTuple

from exact import Object
from fields import count, hash_or_key, optional, require, signature, text, time

SEAL_KINDS = ("checkpoint", "anchor")
FIELDS = {"v", "kind", "seq", "head", "at", "signature"}


class Head(NamedTuple):
    seq: int
    hash: str


@dataclass(frozen=True)
class Seal:
    kind: str
    head: Head
    at: int
    public_key: str | None
    state: str | None
    signature: str
    signed_lines: tuple[str, ...]

    @staticmethod
    def read(entry: Object) -> "Seal":
        kind, version = entry["kind"], count(entry, "v")
        require(kind in SEAL_KINDS, "it is not a seal")
        require(version == 1 or kind == "anchor", "a checkpoint must be in format 1")
        if version == 1:
            require(entry.keys() == FIELDS, "it is not a seal")
        else:
            require(entry.keys() - {"state"} == FIELDS | {"public_key"}, "it is not a seal")
        head = Head(count(entry, "seq"), hash_or_key(entry, "head"))
        public_key = hash_or_key(entry, "public_key") if version == 2 else None
        state = optional(hash_or_key, entry, "state")
        lines = [f"regrant-evidence-v{version}", kind, str(head.seq), head.hash, text(entry, "at")]
        if public_key is not None:
            lines += [public_key, state or ""]
        return Seal(kind, head, time(entry, "at"), public_key, state, signature(entry, "signature"), tuple(lines))
