"""Knows which tools may write in a way that is not seen, so that they are never just tried."""

from collections import defaultdict

from graphdebug.core.protocol import CallStarted
from graphdebug.debugger.queries.replays import names_in
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.cassette import Place

_MAX_DECISIONS = 1_000


class Risks:
    def __init__(self) -> None:
        self._askers: dict[str, set[str]] = defaultdict(set)
        """The nodes whose questions have named each word."""
        self._decisions: int | None = None
        """The number of the branch's decisions when the run's were last read."""
        self._step = 0

    def forget(self) -> None:
        """Marks what it knows as stale. Call it when the head moves, as others may add to a run."""
        self._decisions = None

    async def danger_in(self, call: CallStarted, place: Place | None) -> str:
        """Returns why a call counts as a write before it has made one, or ""."""
        if call.remote == "writes":
            return "it is an MCP tool that is not marked read-only"
        if call.type != "tool" or call.remote or not place:
            return ""
        return "it needed approval" if await self._needed_approval(call, place) else ""

    async def _needed_approval(self, call: CallStarted, place: Place) -> bool:
        """Returns True if a tool follows an answer, or another node's question has named it.

        A tool that asks for itself is not one of these. It has to run, to act on a rejection.
        """
        if call.follows_answer:
            return True
        if self._decisions != (count := totals_of(place.head).decisions):
            history, step = place.history, place.step
            if self._decisions is None:
                decisions = await history.all_decisions(_MAX_DECISIONS)
            else:
                new = await history.landmarks(place.branch, self._step + 1, step)
                decisions = [made for each in new for made in each.decisions]
            for decision in decisions:
                for word in names_in(decision.interrupt.payload):
                    self._askers[word].add(decision.interrupt.path)
            self._decisions, self._step = count, step
        return bool(self._askers.get(call.name, set()) - {call.node})
