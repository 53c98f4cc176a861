"""What a `renewal` record may do to a grant."""

from compare import NO_RULES
from exact import Object
from fields import optional, time
from grants import expiry

RENEWED = ("issued_at", "ttl_hours", "compare", "source_version", "source_snapshot")


def lasting(grant: Object) -> str:
    return NO_RULES.form({name: value for name, value in grant.items() if name not in RENEWED})


def is_holders_right(renewal: Object) -> bool:
    grant = renewal["grant"]
    until = optional(time, grant, "renew_until")
    return (
        until is not None
        and time(grant, "issued_at") < until
        and (expiry(grant) <= until or expiry(grant) == expiry(renewal["previous"]))
        and any(renewal.get(rule) for rule in ("require", "match", "ceiling"))
    )


def is_permitted(renewal: Object) -> bool:
    keeps_terms = lasting(renewal["grant"]) == lasting(renewal["previous"])
    return keeps_terms and (renewal.get("by") == "issuer" or is_holders_right(renewal))
