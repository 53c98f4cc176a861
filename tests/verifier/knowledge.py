"""What a verifier knows of the grants, and when it forgets one."""

from dataclasses import dataclass, field

from fields import DAY, HOUR

FIRST_SWEEP = 1024


@dataclass(slots=True)
class Known:
    """One grant. None stands for a part that is not known, has no limit or is not followed."""

    status: str
    expiry: int | None = None
    uses: int | None = None
    used: int = 0
    open: set[int] | None = None
    terms: str | None = None  # A digest, so that no snapshot is held.
    approved_with: str | None = None
    shared: str | None = None  # From an anchor's state.

    def is_used_up(self) -> bool:
        return self.uses is not None and self.used >= self.uses

    def is_live(self) -> bool:
        return self.status == "active" and not self.is_used_up()

    def may_be_forgotten(self, at: int) -> bool:
        return self.expiry is not None and at >= self.expiry + (30 * DAY if self.is_live() else HOUR)


@dataclass
class Knowledge:
    grants: dict[str, Known] = field(default_factory=dict)
    latest: int | None = None
    unknown_before: int | None = None
    next_sweep: int = FIRST_SWEEP

    def advance(self, at: int) -> None:
        """Notes a record's time. Grants are swept when their number has doubled, which costs little for each."""
        self.latest = at if self.latest is None else max(self.latest, at)
        if len(self.grants) >= self.next_sweep:
            self.grants = {name: grant for name, grant in self.grants.items() if not grant.may_be_forgotten(at)}
            self.next_sweep = max(FIRST_SWEEP, 2 * len(self.grants))
