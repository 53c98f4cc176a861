"""JSON Pointers, and patterns, in which the step `*` matches every member and element."""

from collections.abc import Iterator
from typing import Any

from exact import Object

Path = tuple[str, ...]
MISSING = object()


def steps(pointer: str) -> Path:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])


def pointer_to(path: Path) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)


def leads_to(pattern: Path, path: Path) -> bool:
    return len(pattern) == len(path) and all(step in ("*", name) for step, name in zip(pattern, path))


def starts_with(path: Path, pattern: Path) -> bool:
    """Whether a pattern leads to this path, or to one around it."""
    return leads_to(pattern, path[: len(pattern)])


def stars(pattern: Path, path: Path) -> bool:
    """Whether a pattern leads to this path and goes on with `*`."""
    depth = len(path)
    return leads_to(pattern[:depth], path) and pattern[depth : depth + 1] == ("*",)


def children(value: Any) -> Object:
    if isinstance(value, list):
        return {str(index): element for index, element in enumerate(value)}
    return value if isinstance(value, dict) else {}


def follow(value: Any, pointer: str) -> Any:
    """What a pointer leads to, or MISSING."""
    for step in steps(pointer):
        value = children(value).get(step, MISSING)
    return value


def matches(value: Any, pattern: Path, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value that a pattern leads to, with its path."""
    if not pattern:
        yield path, value
        return
    for name, child in children(value).items():
        if pattern[0] in ("*", name):
            yield from matches(child, pattern[1:], (*path, name))
