"""Verifies a Regrant evidence log, a line at a time.

It is written from docs/evidence.md and shares no code with Regrant. It needs Python 3.11 and `cryptography`.
"""

import argparse
import codecs
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from verdict import Number, count, decide

MAX_LINE = 40 << 20
SEAL_FIELDS = {"v", "kind", "seq", "head", "at", "signature"}

PLAIN_KINDS = ("issue", "token", "revocation", "prune", "restore", "count")


class Head(NamedTuple):
    seq: int
    hash: str


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def parse(line: bytes) -> dict[str, Any]:
    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        require(len(found) == len(pairs), "it has a duplicate key")
        return found

    def constant(name: str) -> NoReturn:
        raise ValueError(f"{name} is not JSON")

    entry: dict[str, Any] = json.loads(
        line.decode(),
        object_pairs_hook=members,
        parse_int=Number.parse,
        parse_float=Number.parse,
        parse_constant=constant,
    )
    require(isinstance(entry, dict) and count(entry, "v") in (1, 2), "it is not in format 1 or 2")
    return entry


def sealed_head(seal: dict[str, Any], key: Ed25519PublicKey) -> Head:
    require(seal.keys() == SEAL_FIELDS, "it is not a seal")
    require(count(seal, "v") == 1, "a seal must be in format 1")
    head = Head(count(seal, "seq"), seal["head"])
    message = f"regrant-evidence-v1\n{seal['kind']}\n{head.seq}\n{head.hash}\n{seal['at']}"
    try:
        key.verify(bytes.fromhex(seal["signature"]), message.encode())
    except InvalidSignature:
        raise ValueError("the signature was not made by this key") from None
    return head


def record_head(line: bytes, record: dict[str, Any], before: Head) -> Head:
    head = Head(before.seq + 1, hashlib.sha256(line[75:]).hexdigest())
    require(line[:75] == f'{{"hash":"{head.hash}",'.encode(), "the record does not match its hash")
    require(count(record, "seq") == head.seq, f"record {head.seq} belongs here")
    require(record["prev"] == before.hash, "the record does not follow the one before it")
    needs_format_2 = record["kind"] in ("restore", "count") or "latest_time" in record.get("case", {})
    require(count(record, "v") == 2 or not needs_format_2, "this kind of record needs format 2")
    if record["kind"] in ("decision", "approval"):
        claimed = tuple(record["verdict"][name] for name in ("decision", "reason", "changed"))
        found = decide(record["case"])
        require(
            claimed == found,
            f"the verdict does not follow from its values, which give {found[0]} ({found[1]})",
        )
    else:
        require(record["kind"] in PLAIN_KINDS, "the record is of no known kind")
    return head


def verify(log: IO[bytes], key: Ed25519PublicKey, kept: list[Head]) -> int:
    """The number of records. A ValueError names the first bad line."""
    head, start, last_kind, number = Head(0, "0" * 64), 0, None, 1
    try:
        while line := log.readline(MAX_LINE):
            require(len(line) < MAX_LINE, "it is over the limit of 40 MiB")
            line = line.removeprefix(codecs.BOM_UTF8 if number == 1 else b"").rstrip(b"\r\n")
            if line.strip():
                entry = parse(line)
                if entry["kind"] == "anchor" and last_kind is None:
                    head = sealed_head(entry, key)
                    start = head.seq
                elif entry["kind"] in ("anchor", "checkpoint"):
                    require(sealed_head(entry, key) == head, "the seal is not for the record before it")
                else:
                    head = record_head(line, entry, head)
                require(all(old == head for old in kept if old.seq == head.seq), "the log was rewritten")
                last_kind = entry["kind"]
            number += 1
        require(last_kind == "checkpoint", "the log does not end in a checkpoint")
        require(all(start <= old.seq <= head.seq for old in kept), "a kept checkpoint lies outside this log")
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"line {number}: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"line {number}: a field is missing or of the wrong type ({error})") from None
    return head.seq - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType("rb"), help="the log, or - for standard input")
    parser.add_argument("--key", required=True, help="the public key in hex, or a file that holds it")
    parser.add_argument(
        "--checkpoint", type=Path, action="append", default=[], help="a file that ends in a kept checkpoint"
    )
    options = parser.parse_args()
    try:
        text = Path(options.key).read_text("utf-8-sig") if os.path.isfile(options.key) else options.key
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(text))
        seals = [path.read_text("utf-8-sig").strip().rpartition("\n")[2] for path in options.checkpoint]
        kept = [sealed_head(parse(seal.encode()), key) for seal in seals]
        print(f"Verified {verify(options.file, key, kept)} records.")
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
