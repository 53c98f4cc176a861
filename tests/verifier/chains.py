"""The grants that a case rests on."""

from typing import Any

from exact import Object
from fields import known, optional, require, text

LINKS = ("parent", "approver", "approving")
MAX_LINKS = 7


def chain_of(case: Object) -> list[Object]:
    """The case and then its links. Each has the facts of one grant."""
    links = case.get("rests_on", [])
    require(len(links) <= MAX_LINKS, f"`rests_on` has more than {MAX_LINKS} links")
    for link in links:
        require(link.keys().isdisjoint(("now", "call", "rests_on")), "a link has a `now`, a `call` or a `rests_on`")
    chain = [case, *links]
    for facts, link in zip(chain, [*links, None]):
        is_to_parent = link is not None and known(text(link, "link"), LINKS) == "parent"
        followed_by = text(link["grant"], "grant_id") if is_to_parent else None
        parent = optional(text, facts["grant"] or {}, "parent")
        require(parent == followed_by, "in `rests_on`, a `parent` link must follow exactly the grants that name it")
    return chain


def is_same_party(one: Any, other: Any) -> bool:
    """Each is a recipient or a subject."""
    if isinstance(one, dict) and isinstance(other, dict):
        shared = one.keys() & other.keys()
        return bool(shared) and all(one[name] == other[name] for name in shared)
    if isinstance(one, dict):
        one, other = other, one
    return isinstance(one, str) and (one in other.values() if isinstance(other, dict) else one == other)
