"""The types that fields have. Whatever is wrong with a log is raised as a ValueError."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from exact import Number, Object

T = TypeVar("T")

# Times and durations are whole microseconds.
HOUR = 3_600_000_000
DAY = 24 * HOUR
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def known(name: str, names: Collection[str]) -> str:
    require(name in names, f"{name!r} is unknown here")
    return name


def typed(holder: Object, name: str, kind: type[T]) -> T:
    value = holder.get(name)
    if not isinstance(value, kind):
        raise ValueError(f"`{name}` is missing or of the wrong type")
    return value


def optional(read: Callable[[Object, str], T], holder: Object, name: str) -> T | None:
    """None for a field that is absent or null."""
    return None if holder.get(name) is None else read(holder, name)


def text(holder: Object, name: str) -> str:
    return typed(holder, name, str)


def count(holder: Object, name: str) -> int:
    return typed(holder, name, Number).count()


def time(holder: Object, name: str) -> int:
    value = datetime.fromisoformat(text(holder, name))
    require(value.tzinfo is not None, f"`{name}` has no time zone")
    return (value - EPOCH) // timedelta(microseconds=1)


def hex_digits(holder: Object, name: str, length: int) -> str:
    value = text(holder, name)
    is_hex = len(value) == length and re.fullmatch("[0-9a-f]*", value) is not None
    require(is_hex, f"`{name}` is not {length} lower-case hex digits")
    return value


def hash_or_key(holder: Object, name: str) -> str:
    return hex_digits(holder, name, 64)


def signature(holder: Object, name: str) -> str:
    return hex_digits(holder, name, 128)
