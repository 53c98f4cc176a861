"""Cutting values down, and comparing them."""

from collections.abc import Iterator
from typing import Any

from exact import Object
from pointers import MISSING, Path, children, leads_to, pointer_to, steps

MAX_CHANGED = 65_536


class Rules:
    """A grant's `compare`."""

    def __init__(self, compare: Object) -> None:
        self.watch, self.ignore, self.unordered = (
            [steps(pattern) for pattern in compare.get(name, [])] for name in ("watch", "ignore", "unordered")
        )

    def cut(self, value: Any, path: Path = ()) -> tuple[Any, bool]:
        """What stays of a value, and whether it counts."""
        whole = not self.watch or any(leads_to(pattern, path[: len(pattern)]) for pattern in self.watch)
        if not isinstance(value, (dict, list)):
            return value, whole
        depth = len(path)
        starred = any(leads_to(p[:depth], path) and p[depth : depth + 1] == ("*",) for p in self.watch)
        kept, counts = {}, whole or starred
        for name, child in children(value).items():
            if any(leads_to(pattern, (*path, name)) for pattern in self.ignore):
                continue
            child, child_counts = self.cut(child, (*path, name))
            counts |= child_counts
            if child_counts or starred:
                kept[name] = child if child_counts or isinstance(child, (dict, list)) else None
        if isinstance(value, dict):
            return kept, counts
        return [kept.get(str(index)) for index in range(max(map(int, kept), default=-1) + 1)], counts

    def is_ordered(self, path: Path) -> bool:
        return not any(leads_to(pattern, path) for pattern in self.unordered)

    def form(self, value: Any, path: Path = ()) -> str:
        """A text that two values share exactly when they are equal."""
        parts = {name: self.form(child, (*path, name)) for name, child in children(value).items()}
        if isinstance(value, dict):
            return "{" + ",".join(f"{name!r}:{parts[name]}" for name in sorted(parts)) + "}"
        if isinstance(value, list):
            return "[" + ",".join(parts.values() if self.is_ordered(path) else sorted(parts.values())) + "]"
        return repr(value)

    def differences(self, before: Any, after: Any, path: Path = ()) -> Iterator[str]:
        if self.form(before, path) == self.form(after, path):
            return
        old, new = children(before), children(after)
        if isinstance(before, dict) and isinstance(after, dict):
            names = sorted(old.keys() | new.keys())
        elif isinstance(before, list) and isinstance(after, list) and len(old) == len(new) and self.is_ordered(path):
            names = list(old)
        else:
            names = []
            yield pointer_to(path)
        for name in names:
            yield from self.differences(old.get(name, MISSING), new.get(name, MISSING), (*path, name))

    def changed(self, snapshot: Any, reading: Any) -> list[str]:
        """A verdict's `changed`, which is empty exactly if the two are equal when cut down."""
        pointers, size = [], 0
        for pointer in self.differences(self.cut(snapshot)[0], self.cut(reading)[0]):
            pointers.append(pointer)
            size += len(pointer.encode())
            if size >= MAX_CHANGED:
                break
        return pointers


NO_RULES = Rules({})
