"""Whether the snapshot in an `issue` record justifies its grant."""

from typing import Any

from compare import Rules
from exact import Object
from fields import optional, text, typed
from grants import is_covered, scopes
from pointers import matches, steps


def for_recipient(wanted: Any, recipient: str) -> Any:
    if isinstance(wanted, dict):
        return {name: for_recipient(member, recipient) for name, member in wanted.items()}
    return recipient if wanted == "{recipient}" else wanted


def meets(grant: Object, pattern: str, wanted: Any) -> bool:
    rules = Rules(grant.get("compare", {}))
    wanted = for_recipient(wanted, text(grant, "recipient"))
    return any(
        rules.form(found, path) == rules.form(wanted, path)
        for path, found in matches(grant["source_snapshot"], steps(pattern))
    )


def is_under(grant: Object, ceiling: str) -> bool:
    held = [
        scope
        for _, found in matches(grant["source_snapshot"], steps(ceiling))
        for item in (found if isinstance(found, list) else [found])
        if isinstance(item, str)
        for scope in scopes(item)
    ]
    return all(is_covered(scope, held) for scope in scopes(text(grant, "scope")))


def is_justified(issue: Object) -> bool:
    grant, ceiling = issue["grant"], optional(text, issue, "ceiling")
    return (
        grant["source_snapshot"] is not None
        and all(meets(grant, pattern, wanted) for pattern, wanted in typed(issue, "require", dict).items())
        and (ceiling is None or is_under(grant, ceiling))
    )
