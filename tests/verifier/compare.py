"""Cutting values down, and comparing them."""

from collections.abc import Iterable, Iterator
from typing import Any

from exact import Object
from pointers import MISSING, Path, children, leads_to, matches, pointer_to, stars, starts_with, steps

MAX_CHANGED = 65_536


class Rules:
    """A grant's `compare`."""

    def __init__(self, compare: Object) -> None:
        self.watch, self.ignore, self.unordered, self.optional = (
            [steps(pattern) for pattern in compare.get(name, [])]
            for name in ("watch", "ignore", "unordered", "optional")
        )
        self.match = {
            steps(pattern): forms([*lists.get("any_of", []), *lists.get("none_of", [])])
            for pattern, lists in compare.get("match", {}).items()
        }
        if self.watch:
            self.watch += self.match

    def cut(self, value: Any, path: Path = ()) -> tuple[Any, bool]:
        """What `watch` and `ignore` leave of a value, and whether it counts."""
        whole = not self.watch or any(starts_with(path, pattern) for pattern in self.watch)
        if not isinstance(value, (dict, list)):
            return value, whole
        starred = any(stars(pattern, path) for pattern in self.watch)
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

    def pickers(self, path: Path) -> list[Path]:
        return [pattern for pattern in self.match if stars(pattern, path)]

    def is_listed(self, child: Any, path: Path) -> bool:
        return any(
            NO_RULES.form(found) in listed
            for pattern, listed in self.match.items()
            if leads_to(pattern[: len(path)], path)
            for _, found in matches(child, pattern[len(path) :])
        )

    def may_be_absent(self, path: Path) -> bool:
        pickers = self.pickers(path)
        return bool(pickers) and all(any(starts_with(p, optional) for optional in self.optional) for p in pickers)

    def pick(self, value: Any, path: Path = ()) -> Any:
        """What `match` leaves of a value."""
        if not self.match or not isinstance(value, (dict, list)):
            return value
        is_picked_from = bool(self.pickers(path))
        kept = {
            name: self.pick(child, (*path, name))
            for name, child in children(value).items()
            if not is_picked_from or self.is_listed(child, (*path, name))
        }
        if isinstance(value, list):
            return list(kept.values())
        gone = {name for name, child in kept.items() if child in ([], {}) and self.may_be_absent((*path, name))}
        return {name: child for name, child in kept.items() if name not in gone}

    def is_ordered(self, path: Path) -> bool:
        return not self.pickers(path) and not any(leads_to(pattern, path) for pattern in self.unordered)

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
        before, after = (self.pick(self.cut(value)[0]) for value in (snapshot, reading))
        for pointer in self.differences(before, after):
            pointers.append(pointer)
            size += len(pointer.encode())
            if size >= MAX_CHANGED:
                break
        return pointers


NO_RULES = Rules({})


def forms(values: Iterable[Any]) -> set[str]:
    """For asking whether values are equal, where the order of every array counts."""
    return {NO_RULES.form(value) for value in values}
