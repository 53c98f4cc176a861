"""Going through a log, a line at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from fields import DAY, count, require
from history import History
from knowledge import Knowledge
from lines import Lines, parse_entry
from records import read_record
from seals import SEAL_KINDS, Head, Seal
from signers import Change, Signers
from state import STATE_KINDS, State
from values import FORGET_LINE, Values

ONLY_FORMAT_2 = ("value", "forget", "signer", *STATE_KINDS)


@dataclass(frozen=True)
class Summary:
    records: int
    opened_without_state: bool
    unchecked_grants: int
    losses: list[Change]


class Log:
    def __init__(self, keys: frozenset[str], kept: list[Seal]) -> None:
        self.kept = kept
        self.signers = Signers(keys)
        self.values = Values()
        self.history = History()
        self.head = Head(0, "0" * 64)
        self.first_seq = 0
        self.has_begun = False  # Whether there has been a record or a seal.
        self.opened_without_state = False
        self.state: State | None = None  # While an anchor's state is being read.
        self.last_seal: Seal | None = None  # If the last line was one.

    def add(self, line: bytes) -> None:
        entry = parse_entry(line)
        kind = entry["kind"]
        require(kind not in ONLY_FORMAT_2 or count(entry, "v") == 2, "this kind of line needs format 2")
        self.last_seal = None
        if self.state is not None and kind not in STATE_KINDS:
            self.state.finish()
            self.state = None
        if kind in STATE_KINDS:
            if self.state is None:
                raise ValueError(f"a `{kind}` line must follow an anchor that has a state")
            self.state.add(line, entry)
        elif kind == "value":
            self.values.add(line)
        elif kind == "forget":
            require(line == FORGET_LINE, "it does not have the form of a `forget` line")
            self.values = Values()
        elif kind == "signer":
            self.signers.add(Change.read(entry))
        elif kind in SEAL_KINDS:
            self.add_seal(Seal.read(entry))
        else:
            record = read_record(line, entry, self.head, self.values)
            if kind == "key_change":
                self.signers.add(Change.read(record.fields))
            self.history.add(record)
            self.move_to(record.head)

    def add_seal(self, seal: Seal) -> None:
        self.signers.check(seal)
        opens = seal.kind == "anchor" and not self.has_begun
        require(opens or seal.head == self.head, "the seal is not for the record before it")
        if seal.kind == "anchor":
            self.values = Values()
        if opens:
            self.first_seq = seal.head.seq
        if seal.state is not None:
            # A later anchor's state is only held to its digest.
            self.state = State(seal.state, self.history.knowledge if opens else Knowledge())
        elif opens:
            self.opened_without_state = True
            self.history.knowledge.unknown_before = seal.at + DAY
        self.last_seal = seal
        self.move_to(seal.head)

    def move_to(self, head: Head) -> None:
        agrees = all(seal.head == head for seal in self.kept if seal.head.seq == head.seq)
        require(agrees, "the log was rewritten: it differs from a kept checkpoint")
        self.head, self.has_begun = head, True

    def finish(self, last_line: int, end: int) -> Summary:
        """`end` is the number of the line that would come next."""
        with at(f"line {end}"):
            if self.last_seal is None or self.last_seal.kind != "checkpoint":
                raise ValueError("the log does not end in a checkpoint")
        with at(f"line {last_line}"):
            self.signers.check(self.last_seal, is_last=True)
        for seal in self.kept:
            with at(f"line {end}: the kept checkpoint of record {seal.head.seq}"):
                self.signers.check(seal)
                require(self.first_seq <= seal.head.seq <= self.head.seq, "it lies outside this log")
        records, losses = self.head.seq - self.first_seq, self.signers.losses(self.head.seq)
        return Summary(records, self.opened_without_state, self.history.unchecked, losses)


@contextmanager
def at(place: object) -> Iterator[None]:
    """Turns whatever bad input raises into a ValueError that names the place."""
    try:
        yield
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{place}: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{place}: a field is missing or of the wrong type ({error})") from None


def verify(file: IO[bytes], keys: frozenset[str], kept: list[Seal]) -> Summary:
    """A ValueError names the first bad line."""
    log, lines, last_line = Log(keys, kept), Lines(file), 0
    with at(lines):
        for line in lines:
            log.add(line)
            last_line = lines.number
    return log.finish(last_line, lines.number)
