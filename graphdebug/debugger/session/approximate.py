"""Finds a recording whose request differs only in the clock, a measured time or a generated id."""

import time
from collections.abc import Callable

from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.debugger.session.recorded import Place
from graphdebug.store.model import CallSite, StoredCall

_OTHER_BRANCHES = 3
_LOOK_AHEAD = 2


def _key_of(call: StoredCall) -> tuple[str, str, int]:
    return call.slot, call.fingerprint, call.occurrence


class ApproximateCalls:
    """Looks among other branches' calls at the same point, as no index can find such a call."""

    def __init__(self) -> None:
        self.supplied = Supplied()
        self._has_read_history = False
        self._used: dict[int, tuple[str, str, int]] = {}
        """The call of this step that each recording was found for."""

    def begin_step(self) -> None:
        self._used.clear()

    def has_served(self, call: StoredCall) -> bool:
        return _key_of(call) in self._used.values()

    async def find(
        self, place: Place, call: StoredCall, made: int, fits: Callable[[StoredCall], bool]
    ) -> StoredCall | None:
        """Returns a match or None. `made` counts this slot's calls of this type in this step."""
        history = place.history
        for site in await self._candidates(place, call, made):
            old = await history.call(site)
            if old.fingerprint == call.fingerprint or old.source == "stub" or not fits(old):
                continue
            await self._read_what_was_supplied(place)
            [first] = await history.checkpoints(site.branch, 0, 0)
            [then] = await history.checkpoints(site.branch, site.step, site.step)
            periods = Period(first.time, then.time), Period(first.time, time.time())
            tolerance = Tolerance(*periods, self.supplied)
            if tolerance.matches([old.name, old.request], [call.name, call.request]):
                self._used[site.id] = _key_of(call)
                return old
        return None

    async def _candidates(self, place: Place, call: StoredCall, made: int) -> list[CallSite]:
        sites = await place.history.sites_at(call.slot, call.type)
        past = await place.history.sites_along(sites, place.branch, place.step)
        newest = dict.fromkeys(site.branch for site in reversed(sites))
        found: list[CallSite] = []
        key = _key_of(call)
        for branch in [await place.replayed_branch(), *list(newest)[:_OTHER_BRANCHES]]:
            later = (await place.history.sites_along(sites, branch))[len(past) :]
            # Calls in one step may start in any order, so all of that step's are looked at.
            step = later[min(made, len(later) - 1)].step if later else 0
            found += [s for i, s in enumerate(later) if s.step == step or i <= made + _LOOK_AHEAD]
        return [site for site in dict.fromkeys(found) if self._used.get(site.id, key) == key]

    async def _read_what_was_supplied(self, place: Place) -> None:
        """Adds the stored steps' text to `supplied`, which has only this command's so far."""
        if not self._has_read_history:
            self._has_read_history = True
            for _, event in await place.history.events(place.branch, 0, place.step):
                self.supplied.add_event(event)
