"""The verdict that follows from a case."""

import arguments
import grants
from chains import chain_of
from compare import Rules
from exact import Object
from fields import count, known, optional, text, time

Verdict = tuple[str, str, list[str]]  # The decision, the reason and the changed paths.

OUTAGES = ("no_answer", "source_error", "malformed", "incomplete", "not_fresh", "rolled_back", "agent_writable")


def counter(holder: Object, name: str) -> int:
    return optional(count, holder, name) or 0


def is_used_up(grant: Object, call: Object) -> bool:
    if "continuation" in call:
        return known(call["continuation"], ("open", "closed")) == "closed"
    return "uses" in grant and counter(grant, "used") >= count(grant, "uses")


def is_in_scope(grant: Object, link: str | None, call: Object) -> bool:
    may_approve = grant.get("may_approve") is True
    if link is None:
        fits = not (call and may_approve)
    elif link == "parent":
        fits = grant.get("delegable") is True and not may_approve
    else:
        fits = may_approve
    return fits and (not call or grants.is_covered(text(call, "scope"), grants.scopes(grant["scope"])))


def block(case: Object, facts: Object) -> str | None:
    """The reason for a BLOCK of one grant of a case, if there is one."""
    grant, link, call = facts["grant"], facts.get("link"), case.get("call") or {}
    if grant is None:
        return "no_grant"
    grants.check_fields(grant)
    status, expiry = grants.status(grant), grants.expiry(grant)
    now, latest = time(case, "now"), optional(time, facts, "latest_time")
    is_timed = link != "approver"
    needs_arguments = bool(call) or (link is None and "parent" not in grant)
    reasons = {
        "revoked": status == "revoked",
        "expired": is_timed and (now >= expiry or (latest is not None and latest >= expiry)),
        "not_yet_valid": is_timed and now < time(grant, "issued_at"),
        "pending": status == "pending",
        "wrong_recipient": link is None and "call" in case and text(call, "recipient") != text(grant, "recipient"),
        "wrong_scope": not is_in_scope(grant, link, call),
        "wrong_arguments": needs_arguments and not arguments.are_right(grant, call),
        "used_up": is_used_up(grant, call),
        "source_redefined": facts.get("source_redefined") is True,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def by_reading(facts: Object) -> Verdict:
    if facts.get("source_reachable") is False:
        return "REFUSED_UNREACHABLE", known(facts.get("source_outage", "no_answer"), OUTAGES), []
    grant, reading = facts["grant"], facts["source_current"]
    floor = max(counter(grant, "source_version"), counter(facts, "version_floor"))
    if "source_version" in facts and count(facts, "source_version") < floor:
        return "REFUSED_UNREACHABLE", "rolled_back", []
    changed = Rules(grant.get("compare", {})).changed(grant["source_snapshot"], reading)
    if not changed:
        return "ALLOW", "source_unchanged", []
    return "REFUSED_STALE", "subject_gone" if reading is None else "source_changed", changed


def rank(facts: Object, verdict: Verdict) -> tuple[bool, bool, bool]:
    """The lowest in a chain is the case's verdict."""
    is_allow = verdict[0] == "ALLOW"
    return is_allow, is_allow or facts.get("observed") is True, verdict[0] != "REFUSED_STALE"


def decide(case: Object) -> Verdict:
    chain = chain_of(case)
    if blocks := [reason for facts in chain if (reason := block(case, facts))]:
        return "BLOCK", "revoked" if "revoked" in blocks else blocks[0], []
    verdicts = [(facts, by_reading(facts)) for facts in chain if "parent" not in facts["grant"]]
    return min(verdicts, key=lambda pair: rank(*pair))[1]
