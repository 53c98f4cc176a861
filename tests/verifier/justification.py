"""Whether the snapshot in an `issue` or a `renewal` record justifies its grant."""

from typing import Any

from compare import forms
from exact import Object
from fields import optional, text, typed
from grants import is_within, scopes
from pointers import MISSING, Path, matches, steps


def filled(wanted: Any, names: Object) -> Any:
    """A value with each placeholder among `names` replaced."""
    if isinstance(wanted, dict):
        return {name: filled(member, names) for name, member in wanted.items()}
    return names.get(wanted, wanted) if isinstance(wanted, str) else wanted


def found(snapshot: Any, pattern: Path) -> list[Any]:
    return [value for _, value in matches(snapshot, pattern)]


def finds(snapshot: Any, pattern: Path, wanted: list[Any], names: Object) -> bool:
    return not forms(found(snapshot, pattern)).isdisjoint(forms(filled(value, names) for value in wanted))


def has(kind: type, values: list[Any]) -> bool:
    return any(isinstance(value, kind) for value in values)


def is_matched(snapshot: Any, pattern: Path, lists: Object, names: Object) -> bool:
    any_of, none_of = lists.get("any_of", []), lists.get("none_of", [])
    starred = [value for depth, step in enumerate(pattern) if step == "*" for value in found(snapshot, pattern[:depth])]
    return (
        not finds(snapshot, pattern, none_of, names)
        and ("any_of" not in lists or finds(snapshot, pattern, any_of, names))
        and all(has(kind, any_of + none_of) or not has(kind, found(snapshot, pattern)) for kind in (list, dict))
        and all(value is None or isinstance(value, (dict, list)) for value in starred)
    )


def held_scopes(snapshot: Any, ceiling: Path) -> list[str]:
    return [
        scope
        for value in found(snapshot, ceiling)
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, str)
        for scope in scopes(item)
    ]


def is_justified(record: Object) -> bool:
    grant, ceiling, subject = record["grant"], optional(text, record, "ceiling"), record.get("subject")
    snapshot = grant.get("source_snapshot")
    in_require = {"{recipient}": text(grant, "recipient")}
    in_match = {**in_require, "{subject}": subject.get("subject", MISSING) if isinstance(subject, dict) else subject}
    required, matched = typed(record, "require", dict), record.get("match", {})
    return (
        snapshot is not None
        and all(finds(snapshot, steps(pattern), [wanted], in_require) for pattern, wanted in required.items())
        and all(is_matched(snapshot, steps(pattern), lists, in_match) for pattern, lists in matched.items())
        and (ceiling is None or is_within(grant, held_scopes(snapshot, steps(ceiling))))
    )
