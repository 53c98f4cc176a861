"""Whether a call's arguments keep to a grant's `bind` and `limits`."""

import unicodedata
from typing import Any

from compare import NO_RULES, forms
from exact import Number, Object
from fields import text, typed
from grants import is_covered, scopes
from pointers import MISSING, Path, children, follow, steps


def is_under(value: Any, folder: str) -> bool:
    return (
        isinstance(value, str)
        and value.startswith("/")
        and not value.startswith("//")
        and not any(character == "\\" or unicodedata.category(character) == "Cc" for character in value)
        and {".", ".."}.isdisjoint(value.split("/"))
        and f"{value}/".startswith(f"{folder.rstrip('/')}/")
    )


def meets(limit: Object, value: Any) -> bool:
    is_number = isinstance(value, Number)
    return (
        ("min" not in limit or (is_number and typed(limit, "min", Number) <= value))
        and ("max" not in limit or (is_number and value <= typed(limit, "max", Number)))
        and ("one_of" not in limit or NO_RULES.form(value) in forms(typed(limit, "one_of", list)))
        and ("under" not in limit or is_under(value, text(limit, "under")))
    )


def is_kept(limit: Object, value: Any, rest: Path) -> bool:
    if not rest:
        return value is not MISSING and meets(limit, value)
    if rest[0] != "*":
        return is_kept(limit, children(value).get(rest[0], MISSING), rest[1:])
    return isinstance(value, list) and all(is_kept(limit, element, rest[1:]) for element in value)


def applies(limit: Object, call: Object) -> bool:
    return "scope" not in limit or not call or is_covered(text(call, "scope"), scopes(text(limit, "scope")))


def are_right(grant: Object, call: Object) -> bool:
    arguments = call.get("arguments", MISSING)
    is_bound = all(
        NO_RULES.form(follow(arguments, pointer)) == NO_RULES.form(value)
        for pointer, value in grant.get("bind", {}).items()
    )
    return is_bound and all(
        is_kept(limit, arguments, steps(text(limit, "at"))) for limit in grant.get("limits", []) if applies(limit, call)
    )
