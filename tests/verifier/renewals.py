"""What a `renewal` record may do to a grant."""

from compare import NO_RULES
from exact import Object
from fields import optional, time
from grants import expiry

RENEWED = ("issued_at", "ttl_hours", "compare", "source_version", "source_snapshot")


def lasting(grant: Object) -> str:
    return NO_RULES.form({name: value for name, value in grant.items() if name not in RENEWED})


def keeps_terms(renewal: Object) -> bool:
    return lasting(renewal["grant"]) == lasting(renewal["previous"])


def is_open_to_holder(renewal: Object) -> bool:
    grant = renewal["grant"]
    until = optional(time, grant, "renew_until")
    return (
        until is not None
        and time(grant, "issued_at") < until
        and (expiry(grant) <= until or expiry(grant) == expiry(renewal["previous"]))
        and bool(renewal["require"] or renewal.get("match") or renewal.get("ceiling") is not None)
    )
