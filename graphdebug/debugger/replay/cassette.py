"""Finds the recording of a model's, a tool's or a node's call, in a run or in a test's trace."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from graphdebug.core.chat import conversation_key
from graphdebug.core.values import Json, same
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.differences import is_bookkeeping
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.debugger.replay.io_cassette import IoCassette, PastIo, RunIndex, RunIo, TraceIo
from graphdebug.debugger.replay.lookup import Match, Miss, StepStart
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store import upgrades
from graphdebug.store.model import CallSite, StoredCall

Fits = Callable[[StoredCall], bool]

_OTHER_BRANCHES = 3
_LOOK_AHEAD = 2


class Cassette(ABC):
    """Finds recordings, and gives each to one call only. A subclass says where they are."""

    def __init__(self) -> None:
        self._takers: dict[int, StoredCall] = {}
        """The call that has taken each recording, by that recording's key."""
        self._started = time.time()
        self.misses: deque[Miss] = deque(maxlen=100)
        """The latest calls that had no recording."""

    @property
    @abstractmethod
    def io(self) -> IoCassette | None:
        """The recordings of I/O that go with these."""

    async def find(self, call: StoredCall, fits: Fits) -> Match | Miss:
        """Returns the recording of an equal request, or else of one that differs only by chance.

        `fits` rules out those that were made under other conditions, such as other answers.
        """
        async for key, recording in self._equal(call):
            if fits(recording):
                return self._take(key, recording, call, is_approximate=False)
        miss = Miss(call)
        loose = None
        async for key, recording, tolerance in self._nearby(call):
            if fits(recording):
                if _are_alike(recording, call, tolerance):
                    return self._take(key, recording, call, is_approximate=True)
                if recording.is_loose and not loose:
                    loose = key, recording
            if not miss.nearest and recording.name == call.name:
                miss = Miss(call, recording, tolerance)
        if loose:
            return self._take(*loose, call, is_approximate=True)
        self.misses.append(miss)
        return miss

    @abstractmethod
    async def recorded_nodes(self) -> list[str]:
        """Returns the nodes whose own results are recorded, as they have written."""

    @abstractmethod
    def _equal(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall]]:
        """Yields the recordings with this call's place and request, the best first."""

    @abstractmethod
    def _nearby(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall, Tolerance]]:
        """Yields the recordings that are due at about this call's place, the best first."""

    def _take(
        self, key: int, recording: StoredCall, call: StoredCall, *, is_approximate: bool
    ) -> Match:
        self._takers[key] = call
        return Match(recording, is_approximate=is_approximate)

    def _is_free(self, key: int, call: StoredCall) -> bool:
        return self._takers.get(key, call).id == call.id


class RunCassette(Cassette):
    """The recordings on any branch of the running run."""

    def __init__(self, tolerance: Callable[[Period, Period], Awaitable[Tolerance]]) -> None:
        super().__init__()
        self._tolerance = tolerance
        self._step_start: StepStart | None = None
        self._index = RunIndex()
        self._io: RunIo | None = None
        self._pasts: dict[bool, PastIo] = {}

    @property
    def io(self) -> RunIo | None:
        return self._io

    def forget(self) -> None:
        """Drops what was read. Call it when the run is read from another store."""
        self._index, self._io = RunIndex(), None

    def begin_step(self, step_start: StepStart | None, *, continues_io: bool = False) -> None:
        """Starts a step. With `continues_io`, I/O keeps its count, as some is not stored yet."""
        self._step_start = step_start
        self._takers.clear()
        if not (continues_io and self._io):
            self._io = (
                RunIo(self._index, step_start, self._io_tolerance_for) if step_start else None
            )
            self._pasts = {}

    async def read_ahead(self) -> None:
        """Reads the model calls that this step made last time, before the worker asks."""
        if (step_start := self._step_start) and (replayed := await step_start.replayed_branch()):
            for call in await step_start.history.calls(
                replayed, step_start.step + 1, first=step_start.step + 1
            ):
                await anext(self._equal(call), None)

    async def past(self, *, is_catching_up: bool) -> IoCassette | None:
        """Returns the branch's own I/O, for code that runs again only for the debugger's sake."""
        if (step_start := self._step_start) and is_catching_up not in self._pasts:
            past = self._pasts[is_catching_up] = PastIo(
                self._index, step_start, self._io_tolerance_for
            )
            if step_start.step >= 0:
                past.since = await step_start.last_step_kept(is_catching_up=is_catching_up)
        return self._pasts.get(is_catching_up)

    async def made_so_far(self, file: str) -> list[StoredCall]:
        """Returns the stored writes to a file, along the running branch."""
        if not (step_start := self._step_start):
            return []
        await self._index.catch_up(step_start)
        sites = [site for site in self._index.files.get(file, ()) if not site.discarded]
        own = await step_start.history.sites_along(sites, step_start.branch, step_start.step)
        return [await step_start.call(site) for site in own]

    async def recorded_nodes(self) -> list[str]:
        if self._step_start:
            await self._index.catch_up(self._step_start)
        return list(self._index.nodes)

    async def _equal(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall]]:
        if not (step_start := self._step_start):
            return
        tries, elsewhere = (
            [site for site in sites if site.occurrence == call.occurrence]
            for sites in await step_start.sites_of(call)
        )
        if len(elsewhere) > 1:
            # Their replies can differ, as after `--live`.
            branch = await step_start.replayed_branch() or step_start.branch
            replayed = set(await step_start.history.sites_along(elsewhere, branch))
            elsewhere.sort(key=lambda site: (site.discarded, site not in replayed))
        for site in (*reversed(tries), *elsewhere):
            recording = await step_start.call(site)
            if await self._may_answer(step_start, site, recording, call):
                yield site.id, recording

    async def _nearby(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall, Tolerance]]:
        """Yields the calls at the same point of other branches, whatever their requests."""
        if not (
            (step_start := self._step_start) and (replayed := await step_start.replayed_branch())
        ):
            return
        history = step_start.history
        for site in await self._sites_near(step_start, replayed, call):
            recording = await history.call(site)
            is_other = recording.fingerprint != call.fingerprint
            if is_other and await self._may_answer(step_start, site, recording, call):
                yield site.id, recording, await self._tolerance_for(step_start, site)

    async def _may_answer(
        self, step_start: StepStart, site: CallSite, recording: StoredCall, call: StoredCall
    ) -> bool:
        """Returns False for a stub's reply, or one to another model, prompt or state."""
        if recording.source == "stub" or recording.changes != call.changes:
            return False
        if not call.sees_state:
            return True
        history, scope = step_start.history, call.node.rpartition("/")[0]
        then, now = await history.load(site.branch, site.step - 1), step_start.head
        tolerance = await self._tolerance_for(step_start, site)
        engine = (await history.graph(now.checkpoint.code)).engine
        states = [(then.state, now.state), (then.scopes.get(scope, {}), now.scopes.get(scope, {}))]
        return all(
            is_bookkeeping(difference.path, engine)
            for old, new in states
            for difference in tolerance.differences(_without_chat(old), _without_chat(new))
        )

    async def _tolerance_for(self, step_start: StepStart, site: CallSite) -> Tolerance:
        [first] = await step_start.history.checkpoints(site.branch, 0, 0)
        [then] = await step_start.history.checkpoints(site.branch, site.step, site.step)
        return await self._tolerance(Period(first.time, then.time), Period(first.time, time.time()))

    async def _io_tolerance_for(self, step_start: StepStart, site: CallSite) -> Tolerance:
        tolerance = await self._tolerance_for(step_start, site)
        return replace(tolerance, now=Period(self._started, tolerance.now.end))

    async def _sites_near(
        self, step_start: StepStart, replayed: int, call: StoredCall
    ) -> list[CallSite]:
        history = step_start.history
        sites = await history.sites_at(call.slot, call.type)
        past = await history.sites_along(sites, step_start.branch, step_start.step)
        newest = list(dict.fromkeys(site.branch for site in reversed(sites)))
        made = sum((c.slot, c.type) == (call.slot, call.type) for c in self._takers.values())
        found: list[CallSite] = []
        for branch in [replayed, *newest[:_OTHER_BRANCHES]]:
            later = (await history.sites_along(sites, branch))[len(past) :]
            # Calls in one step may start in any order, so all of that step's are looked at.
            step = later[min(made, len(later) - 1)].step if later else 0
            found += [s for i, s in enumerate(later) if s.step == step or i <= made + _LOOK_AHEAD]
        return [site for site in dict.fromkeys(found) if self._is_free(site.id, call)]


class TraceCassette(Cassette):
    """The recordings of one trace, in their order at each node. They include what stubs gave."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace
        self.supplied = Supplied()
        """Text from the source, inputs and replies. It is never taken for a time or an id."""
        self._indexes: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for index, each in enumerate(trace.calls):
            self._indexes[each.type, each.node, each.name].append(index)
        self._io = TraceIo(trace.calls, self.tolerance)

    @property
    def io(self) -> TraceIo:
        return self._io

    def tolerance(self) -> Tolerance:
        return Tolerance(self.trace.period, Period(self._started, time.time()), self.supplied)

    @property
    def played(self) -> dict[int, StoredCall]:
        """The call that has taken each recording, by its index in the trace. I/O is left out."""
        return self._takers

    async def recorded_nodes(self) -> list[str]:
        return [name for type_, _, name in self._indexes if type_ == "node"]

    def streamed_nodes(self) -> tuple[str, ...]:
        """Returns the nodes whose next recorded model request asks for a stream."""
        unplayed = [c for index, c in enumerate(self.trace.calls) if index not in self._takers]
        due = {call.node: call for call in reversed(unplayed) if call.type == "model"}
        return tuple(node for node, call in due.items() if call.request.get("stream"))

    async def _equal(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall]]:
        for index, recording in self._due(call):
            if same(recording.request, call.request):
                yield index, recording

    async def _nearby(self, call: StoredCall) -> AsyncIterator[tuple[int, StoredCall, Tolerance]]:
        tolerance = self.tolerance()
        for index, recording in self._due(call):
            yield index, recording, tolerance

    def _due(self, call: StoredCall) -> list[tuple[int, StoredCall]]:
        indexes = self._indexes.get((call.type, call.node, call.name), [])
        due = [(index, self.trace.calls[index]) for index in indexes if self._is_free(index, call)]
        return sorted(due, key=lambda each: each[1].slot != call.slot)


def _without_chat(state: dict[str, Json]) -> dict[str, Json]:
    """Returns a state without its conversation, which a tool sees only through its arguments."""
    chat = conversation_key(state)
    return {key: value for key, value in state.items() if key != chat}


def _are_alike(recording: StoredCall, call: StoredCall, tolerance: Tolerance) -> bool:
    forms = upgrades.request_forms(call.request)
    return any(
        tolerance.matches([recording.name, recording.request], [call.name, f]) for f in forms
    )
