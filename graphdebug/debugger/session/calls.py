"""Decides which model calls get a recorded reply, and collects the calls of the running step."""

import dataclasses
from collections import Counter
from collections.abc import Collection

from graphdebug.core.errors import UsageError
from graphdebug.core.events import ModelEvent
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.debugger.options import Options
from graphdebug.store.history import History
from graphdebug.store.model import CallSite, StoredCall


class CallRecorder:
    def __init__(self, options: Options) -> None:
        self.counts: Counter[str] = Counter(live=0, recorded=0)
        """The numbers of model calls since the run was opened."""
        self._live, self._offline, self._replies = options.live, options.offline, options.replies
        self._running: dict[tuple[str, str, int], StoredCall] = {}
        self._finished: list[StoredCall] = []

    async def look_up(
        self, started: CallStarted, history: History | None, branch: int, step: int
    ) -> CallReply:
        """Decides how to serve a call that is made in the step after `step` of `branch`."""
        slot, fingerprint = started.slot, started.fingerprint
        on_path, off_path = await _sites(history, branch, step, slot, fingerprint)
        taken = {site.occurrence for site in on_path if not site.discarded} | {
            call.occurrence
            for call in (*self._running.values(), *self._finished)
            if (call.slot, call.fingerprint) == (slot, fingerprint) and not call.discarded
        }
        occurrence = min(set(range(1, len(taken) + 2)) - taken)
        call = StoredCall(started.node, slot, fingerprint, occurrence, started.request)
        # A retry asks again, as it would in production: that reply may be why the step failed.
        is_retry = not self._offline and any(site.occurrence == occurrence for site in on_path)
        matches = [site for site in off_path if site.occurrence == occurrence]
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
        self._running[slot, fingerprint, occurrence] = call
        return CallReply(occurrence, response)

    def count(self, event: ModelEvent) -> None:
        if event.error is None:
            self.counts["recorded" if event.origin == "recorded" else "live"] += 1

    def finish(self, finished: CallFinished) -> None:
        """Keeps a call's response, to be stored with the running step."""
        call = self._running.pop((finished.slot, finished.fingerprint, finished.occurrence), None)
        if call and finished.response is not None:
            self._finished.append(dataclasses.replace(call, response=finished.response))

    def discard(self, keep_nodes: Collection[str] = ()) -> None:
        """Marks the calls of a step that will not finish as discarded.

        `keep_nodes` names the parallel nodes that did finish, whose calls still count.
        """
        self._running.clear()
        self._finished = [
            call if call.node in keep_nodes else dataclasses.replace(call, discarded=True)
            for call in self._finished
        ]

    def take(self) -> list[StoredCall]:
        """Returns the finished calls, and forgets them."""
        calls, self._finished = self._finished, []
        return calls


async def _sites(
    history: History | None, branch: int, step: int, slot: str, fingerprint: str
) -> tuple[list[CallSite], list[CallSite]]:
    """Returns the equal recorded calls in two lists: up to `step` of `branch`, and all others."""
    on_path: list[CallSite] = []
    off_path: list[CallSite] = []
    if history:
        last = {
            step_range.branch: step_range.last
            for step_range in await history.step_ranges(branch, 0, step)
        }
        for site in await history.call_sites(slot, fingerprint):
            (on_path if site.step <= last.get(site.branch, -1) else off_path).append(site)
    return on_path, off_path


async def _nearest(history: History, branch: int, step: int, sites: list[CallSite]) -> CallSite:
    """Picks one of several recordings of a call, preferring that of the branch being replayed.

    They can differ after `--live`.
    """
    if len(sites) == 1:
        return sites[0]
    # Until its first checkpoint is stored, a replay still goes by the old branch's number.
    is_forking = step < await history.tip(branch)
    replayed = branch if is_forking else await history.parent(branch) or branch
    last = {
        step_range.branch: step_range.last for step_range in await history.step_ranges(replayed)
    }
    return min(sites, key=lambda site: (site.discarded, site.step > last.get(site.branch, -1)))
