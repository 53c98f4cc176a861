"""The verdict that follows from a case, as docs/evidence.md gives it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

Path = tuple[str, ...]
MISSING = object()
OUTAGES = "no_answer source_error malformed incomplete not_fresh rolled_back agent_writable"
GRANT_FIELDS = "grant_id recipient scope issued_at ttl_hours status uses used bind compare source_snapshot source_version"


@dataclass(frozen=True)
class Number:
    """A JSON number in the one spelling that its value has, so that nothing is rounded."""

    text: str

    @staticmethod
    def parse(text: str) -> "Number":
        mantissa, _, exponent = text.lower().partition("e")
        whole, _, fraction = mantissa.lstrip("-").partition(".")
        digits = (whole + fraction).lstrip("0")
        significant = digits.rstrip("0")
        power = int(exponent or 0) - len(fraction) + len(digits) - len(significant)
        sign = "-" if text.startswith("-") else ""
        return Number(f"{sign}{significant}e{power}" if significant else "0e0")

    def count(self) -> int:
        digits, power = map(int, self.text.split("e"))
        if digits < 0 or not 0 <= power < 20:
            raise ValueError("expected a whole number, 0 or more")
        return int(digits * 10**power)


def known(name: str, names: str) -> str:
    if name not in names.split():
        raise ValueError(f"{name!r} is unknown here")
    return name


def count(holder: dict[str, Any], name: str) -> int:
    return Number.count(holder[name]) if name in holder else 0


def steps(pointer: str) -> Path:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])


def leads_to(pattern: Path, path: Path) -> bool:
    return len(pattern) == len(path) and all(step in ("*", name) for step, name in zip(pattern, path))


def children(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): element for index, element in enumerate(value)}
    return value if isinstance(value, dict) else {}


class Rules:
    def __init__(self, compare: dict[str, Any]) -> None:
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
        elif (
            isinstance(before, list)
            and isinstance(after, list)
            and len(old) == len(new)
            and self.is_ordered(path)
        ):
            names = list(old)
        else:
            names = []
            yield "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)
        for name in names:
            yield from self.differences(old.get(name, MISSING), new.get(name, MISSING), (*path, name))


def covers(scope: str, wanted: str) -> bool:
    return wanted.startswith(scope[:-1]) if scope == "*" or scope.endswith(":*") else scope == wanted


def is_bound(arguments: Any, pointer: str, value: Any) -> bool:
    for step in steps(pointer):
        arguments = children(arguments).get(step, MISSING)
    return Rules({}).form(arguments) == Rules({}).form(value)


def block(case: dict[str, Any]) -> str | None:
    grant, call = case["grant"], case.get("call", {})
    if grant is None:
        return "no_grant"
    for name in grant:
        known(name, GRANT_FIELDS)
    status = known(grant.get("status", "active"), "active pending revoked")
    issued_at = datetime.fromisoformat(grant["issued_at"])
    age = datetime.fromisoformat(case["now"]) - issued_at
    latest_age = datetime.fromisoformat(case.get("latest_time", case["now"])) - issued_at
    lifetime = timedelta(microseconds=math.floor(float(grant["ttl_hours"].text) * 3_600_000_000 + 0.5))
    if "continuation" in call:
        spent = call["continuation"] != "open"
    else:
        spent = "uses" in grant and count(grant, "used") >= count(grant, "uses")
    arguments = call.get("arguments", MISSING)
    reasons = {
        "revoked": status == "revoked",
        "expired": max(age, latest_age) >= lifetime,
        "not_yet_valid": age < timedelta(0),
        "pending": status == "pending",
        "wrong_recipient": call and call["recipient"] != grant["recipient"],
        "wrong_scope": call and not any(covers(scope, call["scope"]) for scope in grant["scope"].split(" ")),
        "wrong_arguments": not all(is_bound(arguments, *pair) for pair in grant.get("bind", {}).items()),
        "used_up": spent,
        "source_redefined": case.get("source_redefined") is True,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def decide(case: dict[str, Any]) -> tuple[str, str, list[str]]:
    """The decision, the reason and the changed paths."""
    if reason := block(case):
        return "BLOCK", reason, []
    if case.get("source_reachable") is False:
        return "REFUSED_UNREACHABLE", known(case.get("source_outage", "no_answer"), OUTAGES), []
    grant, reading = case["grant"], case["source_current"]
    floor = max(count(grant, "source_version"), count(case, "version_floor"))
    if "source_version" in case and count(case, "source_version") < floor:
        return "REFUSED_UNREACHABLE", "rolled_back", []
    rules = Rules(grant.get("compare", {}))
    changed, size = [], 0
    for pointer in rules.differences(rules.cut(grant["source_snapshot"])[0], rules.cut(reading)[0]):
        changed.append(pointer)
        size += len(pointer.encode())
        if size >= 65_536:
            break
    if not changed:
        return "ALLOW", "source_unchanged", []
    return "REFUSED_STALE", "subject_gone" if reading is None else "source_changed", changed
