"""Finds a run's recordings of the call that is about to be made."""

from collections.abc import Callable
from typing import NamedTuple, Self

from graphdebug.core.protocol import CallStarted
from graphdebug.store.history import History
from graphdebug.store.model import CallSite, LoadedCheckpoint, StoredCall


class Place(NamedTuple):
    """The checkpoint from which the running step started."""

    history: History
    branch: int
    head: LoadedCheckpoint
    follows: int | None = None
    """The branch whose recordings come first, if it is not the one that this came from."""

    @property
    def step(self) -> int:
        return self.head.checkpoint.step

    async def replayed_branch(self) -> int:
        if self.follows:
            return self.follows
        # Until its first checkpoint is stored, a replay still goes by the old branch's number.
        is_forking = self.step < await self.history.tip(self.branch)
        return self.branch if is_forking else await self.history.parent(self.branch) or self.branch


class EqualCalls(NamedTuple):
    """The stored calls with one slot and fingerprint."""

    place: Place | None
    on_path: list[CallSite]
    """Those up to the head, on its own branch."""
    off_path: list[CallSite]

    @classmethod
    async def find(cls, place: Place | None, call: CallStarted) -> Self:
        if not (place and (sites := await place.history.call_sites(call.slot, call.fingerprint))):
            return cls(place, [], [])
        on_path = await place.history.sites_along(sites, place.branch, place.step)
        own = set(on_path)
        return cls(place, on_path, [site for site in sites if site not in own])

    def tries(self, occurrence: int) -> list[CallSite]:
        """Returns this call's earlier tries, in steps that failed or were held, newest first."""
        return [site for site in reversed(self.on_path) if site.occurrence == occurrence]

    async def elsewhere(self, occurrence: int) -> list[CallSite]:
        """Returns this call on other branches. The one being replayed comes first.

        Their replies can differ, as after `--live`.
        """
        sites = [site for site in self.off_path if site.occurrence == occurrence]
        if len(sites) < 2 or self.place is None:
            return sites
        branch = await self.place.replayed_branch()
        replayed = set(await self.place.history.sites_along(sites, branch))
        return sorted(sites, key=lambda site: (site.discarded, site not in replayed))

    async def first(
        self, sites: list[CallSite], fits: Callable[[StoredCall], bool]
    ) -> StoredCall | None:
        """Returns the first of these calls that fits. What a stub gave is no recording."""
        for site in sites:
            assert self.place, "a site was found there"
            if (call := await self.place.history.call(site)).source != "stub" and fits(call):
                return call
        return None
