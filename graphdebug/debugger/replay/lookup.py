"""What a cassette is told of the running step, and what it answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.store.history import History
from graphdebug.store.model import CallSite, LoadedCheckpoint, StoredCall

_STEPS_LOOKED_BACK = 50


class Match(NamedTuple):
    recording: StoredCall
    is_approximate: bool = False
    """True if its request is not equal, as with another time or generated id."""


class Miss(NamedTuple):
    call: StoredCall
    nearest: StoredCall | None = None
    """The recording that was due at that place."""
    tolerance: Tolerance | None = None
    """What their requests were compared with. Its `differences` say how they differ."""
    reason: str = ""
    """Why an imported thread has no reply for it."""
    is_fatal: bool = False
    """True if the step must fail, as its node has had a reply that may be another call's."""


@dataclass(frozen=True, slots=True)
class StepStart:
    """The checkpoint from which the running step started. It caches the calls that it reads."""

    history: History
    branch: int
    head: LoadedCheckpoint
    follows: int | None = None
    """The branch whose recordings come first, if that is not the running branch's parent."""
    _sites: dict[tuple[str, str], list[CallSite]] = field(default_factory=dict)
    _calls: dict[CallSite, StoredCall] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return self.head.checkpoint.step

    async def replayed_branch(self) -> int | None:
        """Returns the branch that is being run again, or None on a run's first branch."""
        if self.follows:
            return self.follows
        # Until its first checkpoint is stored, a replay still goes by the old branch's number.
        is_forking = self.step < await self.history.tip(self.branch)
        return self.branch if is_forking else await self.history.parent(self.branch)

    async def sites_of(self, call: StoredCall) -> tuple[list[CallSite], list[CallSite]]:
        """Returns where an equal call was made: on the way to this step, and elsewhere."""
        if (key := (call.slot, call.fingerprint)) not in self._sites:
            self._sites[key] = await self.history.call_sites(*key)
        sites = self._sites[key]
        on_path = await self.history.sites_along(sites, self.branch, self.step) if sites else []
        own = set(on_path)
        return on_path, [site for site in sites if site not in own]

    async def call(self, site: CallSite) -> StoredCall:
        if site not in self._calls:
            self._calls[site] = await self.history.call(site)
        return self._calls[site]

    async def last_step_kept(self, *, is_catching_up: bool) -> int:
        """Returns the step after which code runs again: to catch up, or else to ask again."""
        if is_catching_up:
            landmarks = await self.history.landmarks(self.branch, 0, self.step)
            return max(each.step for each in landmarks if each.kind == "input")
        first = self.step - _STEPS_LOOKED_BACK
        ends = (
            each.step
            for each in await self.history.checkpoints(self.branch, first, self.step)
            if each.kind in ("input", "decision") or (each.kind == "step" and each.finished)
        )
        return max(ends, default=first)
