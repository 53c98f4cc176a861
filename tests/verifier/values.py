"""The values that records of format 2 name by their digests."""

import re
from typing import Any

from crypto import digest
from exact import Object, members, parse
from fields import hash_or_key, require

VALUE_LINE = re.compile(rb'\{"v":2,"kind":"value","digest":"([0-9a-f]{64})","value":(.*)\}', re.DOTALL)
FORGET_LINE = b'{"v":2,"kind":"forget"}'
MAX_HELD = 72 << 20
OVERHEAD = 128


class Values:
    """The values since the last anchor or `forget`. They are held as text, which is what the limit counts."""

    def __init__(self) -> None:
        self.texts: dict[str, bytes] = {}
        self.size = 0

    def add(self, line: bytes) -> None:
        match = VALUE_LINE.fullmatch(line)
        if match is None:
            raise ValueError("it does not have the form of a value")
        name, text = match[1].decode(), match[2]
        require(digest(text) == name, "the value does not match its digest")
        if name not in self.texts:
            parse(text)
            self.size += len(text) + OVERHEAD
            require(self.size <= MAX_HELD, "the values are over the limit of 72 MiB")
            self.texts[name] = text

    def expand(self, record: Object) -> Object:
        """The record with its values in their places."""
        return members(Expansion(self.texts).pairs(record, in_shared=False))


class Expansion:
    """The work on one record, which parses a value once however often it is named."""

    def __init__(self, texts: dict[str, bytes]) -> None:
        self.texts = texts
        self.parsed: Object = {}

    def value(self, holder: Object, name: str) -> Any:
        wanted = hash_or_key(holder, name)
        if wanted not in self.parsed:
            require(wanted in self.texts, f"no earlier line gives the value with the digest {wanted}")
            self.parsed[wanted] = parse(self.texts[wanted])
        return self.parsed[wanted]

    def pairs(self, holder: Object, in_shared: bool) -> list[tuple[str, Any]]:
        found = []
        for name, member in holder.items():
            if name == "shared":
                require(not in_shared, "a shared value has a `shared` of its own")
                shared = self.value(holder, name)
                require(isinstance(shared, dict), "a shared value is not an object")
                found += self.pairs(shared, in_shared=True)
            elif name.endswith("_digest"):
                found.append((name.removesuffix("_digest"), self.value(holder, name)))
            else:
                found.append((name, member if name == "subject" else self.within(member, in_shared)))
        return found

    def within(self, value: Any, in_shared: bool) -> Any:
        if isinstance(value, dict):
            return members(self.pairs(value, in_shared))
        if isinstance(value, list):
            return [self.within(element, in_shared) for element in value]
        return value
