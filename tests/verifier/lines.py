"""Splitting a file into the lines of a log."""

import codecs
from collections.abc import Iterator
from typing import IO

from exact import Object, parse
from fields import count, require, text

MAX_LINE = 40 << 20


class Lines:
    """The lines that are not blank, without their endings."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.number = 1  # Of the present line; at the end, of the one that would come next.

    def __str__(self) -> str:
        return f"line {self.number}"

    def __iter__(self) -> Iterator[bytes]:
        while line := self.file.readline(len(codecs.BOM_UTF8) + MAX_LINE + len(b"\r\n")):
            if self.number == 1:
                line = line.removeprefix(codecs.BOM_UTF8)
            line = line.removesuffix(b"\n").removesuffix(b"\r")
            require(len(line) <= MAX_LINE, "it is over the limit of 40 MiB")
            if line.strip():
                yield line
            self.number += 1


def parse_entry(line: bytes) -> Object:
    """The object on a line, which has a kind and a known format."""
    entry: Object = parse(line)
    require(isinstance(entry, dict) and "v" in entry and count(entry, "v") in (1, 2), "it is not in format 1 or 2")
    text(entry, "kind")
    return entry
