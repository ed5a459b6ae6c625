"""Decides which model calls get a recorded reply, and collects the calls of the running step."""

import dataclasses
from collections import Counter
from collections.abc import Collection

from graphdebug.core.errors import UsageError
from graphdebug.core.events import ModelEvent
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.debugger.options import Options
from graphdebug.store.history import History
from graphdebug.store.model import Call, CallSite


class CallRecorder:
    def __init__(self, options: Options) -> None:
        self.counts: Counter[str] = Counter(live=0, recorded=0)
        """The calls made in this session."""
        self._live, self._offline, self._replies = options.live, options.offline, options.replies
        self._under_way: dict[tuple[str, str, int], Call] = {}
        self._finished: list[Call] = []

    async def look_up(
        self, started: CallStarted, history: History | None, branch: int, step: int
    ) -> CallReply:
        """Decides how to serve a call that is made in the step after `step` of `branch`."""
        slot, fingerprint = started.slot, started.fingerprint
        behind, elsewhere = await _sites(history, branch, step, slot, fingerprint)
        taken = {site.occurrence for site in behind if not site.discarded} | {
            call.occurrence
            for call in (*self._under_way.values(), *self._finished)
            if (call.slot, call.fingerprint) == (slot, fingerprint) and not call.discarded
        }
        occurrence = min(set(range(1, len(taken) + 2)) - taken)
        call = Call(started.node, slot, fingerprint, occurrence, started.request)
        # A retry asks again, as it would in production: that reply may be why the step failed.
        is_retry = not self._offline and any(site.occurrence == occurrence for site in behind)
        matches = [site for site in elsewhere if site.occurrence == occurrence]
        response = None
        if self._replies:
            try:
                response = self._replies.response_for(call)
            except UsageError as error:
                return CallReply(occurrence, refusal=error.message)
        elif history and matches and not (self._live or is_retry):
            response = (await history.call(await _nearest(history, branch, step, matches))).response
        if response is None and self._offline:
            refusal = "--offline has no recording of this model call. Resume without --offline"
            return CallReply(occurrence, refusal=refusal)
        self._under_way[slot, fingerprint, occurrence] = call
        return CallReply(occurrence, response)

    def count(self, event: ModelEvent) -> None:
        if event.error is None:
            self.counts["recorded" if event.origin == "recorded" else "live"] += 1

    def finish(self, finished: CallFinished) -> None:
        """Keeps a call's response, to be stored with the running step."""
        call = self._under_way.pop((finished.slot, finished.fingerprint, finished.occurrence), None)
        if call and finished.response is not None:
            self._finished.append(dataclasses.replace(call, response=finished.response))

    def discard(self, but: Collection[str] = ()) -> None:
        """The running step will not finish, `but` for these nodes, which ran beside the rest."""
        self._under_way.clear()
        self._finished = [
            call if call.node in but else dataclasses.replace(call, discarded=True)
            for call in self._finished
        ]

    def take(self) -> list[Call]:
        calls, self._finished = self._finished, []
        return calls


async def _sites(
    history: History | None, branch: int, step: int, slot: str, fingerprint: str
) -> tuple[list[CallSite], list[CallSite]]:
    """The equal calls on this path, and those off it."""
    behind: list[CallSite] = []
    elsewhere: list[CallSite] = []
    if history:
        last = {
            step_range.branch: step_range.last
            for step_range in await history.step_ranges(branch, 0, step)
        }
        for site in await history.call_sites(slot, fingerprint):
            (behind if site.step <= last.get(site.branch, -1) else elsewhere).append(site)
    return behind, elsewhere


async def _nearest(history: History, branch: int, step: int, sites: list[CallSite]) -> CallSite:
    """After `--live` the recordings differ, and a replay takes that of the branch it replays."""
    if len(sites) == 1:
        return sites[0]
    # Until its first checkpoint is stored, a replay still goes by the old branch's number.
    is_forking = step < await history.tip(branch)
    replayed = branch if is_forking else await history.parent(branch) or branch
    last = {
        step_range.branch: step_range.last for step_range in await history.step_ranges(replayed)
    }
    return min(sites, key=lambda site: (site.discarded, site.step > last.get(site.branch, -1)))
