"""Knows which tools and nodes of a run have had an effect, or have needed approval."""

from collections import defaultdict

from graphdebug.core.calls import CallType, Outcome
from graphdebug.core.protocol import CallStarted
from graphdebug.core.records import from_json
from graphdebug.debugger.queries.replays import names_in
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.session.recorded import Place
from graphdebug.store.model import CallSite, StoredCall

_MAX_DECISIONS = 1_000


class Risks:
    def __init__(self) -> None:
        self._writes: dict[tuple[CallType, str], tuple[str, ...]] = {}
        self._unread: dict[tuple[CallType, str], list[CallSite]] = defaultdict(list)
        self._newest: dict[CallType, int] = {"tool": 0, "node": 0}
        self._is_current = False
        self._askers: dict[str, set[str]] = {}
        """The nodes whose questions have named each word."""
        self._decisions = -1

    def forget(self) -> None:
        """Marks what it knows as stale. Call it when the head moves, as others may add to a run."""
        self._is_current, self._decisions = False, -1

    def add(self, call: StoredCall) -> None:
        if writes := from_json(Outcome, call.response).writes:
            self._writes[call.type, call.name] = writes

    async def nodes(self, place: Place) -> list[str]:
        """Returns the nodes that may have written."""
        await self._catch_up(place)
        return [name for type_, name in (*self._writes, *self._unread) if type_ == "node"]

    async def writes_of(self, place: Place, call: CallStarted) -> tuple[str, ...]:
        """Returns what a call of this tool or node has written, on any branch."""
        await self._catch_up(place)
        key = (call.type, call.name)
        while key not in self._writes and self._unread.get(key):
            self.add(await place.history.call(self._unread[key].pop()))
        return self._writes.get(key, ())

    async def needs_approval(self, place: Place, call: CallStarted) -> bool:
        """Returns True if a tool follows an answer, or another node's question has named it.

        A tool that asks for itself is not one of these. It has to run, to act on a rejection.
        """
        if call.type != "tool" or call.follows_answer:
            return call.type == "tool"
        if self._decisions != (count := totals_of(place.head).decisions):
            self._decisions, self._askers = count, defaultdict(set)
            for decision in await place.history.all_decisions(_MAX_DECISIONS):
                for word in names_in(decision.interrupt.payload):
                    self._askers[word].add(decision.interrupt.path)
        return bool(self._askers.get(call.name, set()) - {call.node})

    async def _catch_up(self, place: Place) -> None:
        if self._is_current:
            return
        self._is_current = True
        for type_, newest in self._newest.items():
            for name, site in await place.history.named_calls(type_, newest):
                self._unread[type_, name].append(site)
                self._newest[type_] = site.id
