"""A grant, as a record shows it."""

import math
from fractions import Fraction

from exact import Number, Object
from fields import HOUR, known, require, text, time, typed

STATUSES = ("active", "pending", "revoked")
FIELDS = (
    "grant_id",
    "recipient",
    "scope",
    "issued_at",
    "ttl_hours",
    "status",
    "uses",
    "used",
    "bind",
    "limits",
    "renew_until",
    "parent",
    "delegable",
    "may_approve",
    "compare",
    "source_snapshot",
    "source_version",
)
RULES = ("watch", "ignore", "unordered", "optional", "version", "match")
LIMIT_FIELDS = ("at", "scope", "min", "max", "one_of", "under")


def check_fields(grant: Object) -> None:
    for name in grant:
        known(name, FIELDS)
    for name in grant.get("compare", {}):
        known(name, RULES)
    for limit in grant.get("limits", []):
        for name in limit:
            known(name, LIMIT_FIELDS)
    require("parent" not in grant or grant.get("source_snapshot") is None, "a grant with a `parent` has a snapshot")


def status(grant: Object) -> str:
    return known(grant.get("status", "active"), STATUSES)


def expiry(grant: Object) -> int:
    lifetime = float(typed(grant, "ttl_hours", Number).text) * HOUR
    # Adding the half as a float would round a second time.
    return time(grant, "issued_at") + math.floor(Fraction(lifetime) + Fraction(1, 2))


def scopes(spaced: str) -> list[str]:
    return [scope for scope in spaced.split(" ") if scope]


def is_within(grant: Object, held: list[str]) -> bool:
    return all(is_covered(scope, held) for scope in scopes(text(grant, "scope")))


def is_covered(wanted: str, held: list[str]) -> bool:
    return any(
        wanted.startswith(scope[:-1]) if scope == "*" or scope.endswith(":*") else scope == wanted for scope in held
    )
