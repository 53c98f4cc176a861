"""The verdict that follows from a case."""

import grants
from compare import NO_RULES, Rules
from exact import Number, Object
from fields import count, known, optional, text, time
from pointers import MISSING, follow

__all__ = ["Number", "count", "decide"]

OUTAGES = ("no_answer", "source_error", "malformed", "incomplete", "not_fresh", "rolled_back", "agent_writable")


def counter(holder: Object, name: str) -> int:
    return optional(count, holder, name) or 0


def is_bound(grant: Object, call: Object) -> bool:
    arguments = call.get("arguments", MISSING)
    return all(
        NO_RULES.form(follow(arguments, pointer)) == NO_RULES.form(value)
        for pointer, value in grant.get("bind", {}).items()
    )


def is_used_up(grant: Object, call: Object) -> bool:
    if "continuation" in call:
        return known(call["continuation"], ("open", "closed")) == "closed"
    return "uses" in grant and counter(grant, "used") >= count(grant, "uses")


def block(case: Object) -> str | None:
    """The reason for a BLOCK, if there is one."""
    grant, has_call, call = case["grant"], "call" in case, case.get("call", {})
    if grant is None:
        return "no_grant"
    grants.check_fields(grant)
    status, expiry = grants.status(grant), grants.expiry(grant)
    now, latest = time(case, "now"), optional(time, case, "latest_time")
    reasons = {
        "revoked": status == "revoked",
        "expired": now >= expiry or (latest is not None and latest >= expiry),
        "not_yet_valid": now < time(grant, "issued_at"),
        "pending": status == "pending",
        "wrong_recipient": has_call and text(call, "recipient") != text(grant, "recipient"),
        "wrong_scope": has_call and not grants.is_covered(text(call, "scope"), grants.scopes(grant["scope"])),
        "wrong_arguments": not is_bound(grant, call),
        "used_up": is_used_up(grant, call),
        "source_redefined": case.get("source_redefined") is True,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def decide(case: Object) -> tuple[str, str, list[str]]:
    """The decision, the reason and the changed paths. The case's numbers are `Number`s."""
    if reason := block(case):
        return "BLOCK", reason, []
    if case.get("source_reachable") is False:
        return "REFUSED_UNREACHABLE", known(case.get("source_outage", "no_answer"), OUTAGES), []
    grant, reading = case["grant"], case["source_current"]
    floor = max(counter(grant, "source_version"), counter(case, "version_floor"))
    if "source_version" in case and count(case, "source_version") < floor:
        return "REFUSED_UNREACHABLE", "rolled_back", []
    changed = Rules(grant.get("compare", {})).changed(grant["source_snapshot"], reading)
    if not changed:
        return "ALLOW", "source_unchanged", []
    return "REFUSED_STALE", "subject_gone" if reading is None else "source_changed", changed
