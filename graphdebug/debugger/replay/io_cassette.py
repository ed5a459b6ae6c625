"""Finds the recording of some I/O, among a run's branches or in one test's trace.

Equal requests get their replies in the order in which they were recorded. Those of the same tool
call come first, and then any of the same node.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from graphdebug.core.boundary import Io, node_in
from graphdebug.core.calls import IO_TYPES, START_UP_NODE, name_in
from graphdebug.core.values import Json, digest_of
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.replay.lookup import Match, Miss, StepStart
from graphdebug.store import upgrades
from graphdebug.store.model import CallSite, StoredCall

_Key = tuple[str, ...]

_LOOK_AHEAD = 20
_OTHER_BRANCHES = 3


def fingerprint_of(type_: str, name: str, request: Json) -> str:
    if type_ == "http":
        request = {key: part for key, part in request.items() if part}
    return f"{type_}:{name}:{digest_of(request)}"


def history_of_file(first: Json, changes: Sequence[StoredCall], made: int | None = None) -> Json:
    """Returns what a file held when it was last seen for real, and the changes since.

    `first` is the reply of the run's first write to it. If only the first `made` changes have
    been made again, the next one may still tell what the file holds now.
    """
    history: Json = {"changes": []} | ({"before": first["before"]} if "before" in first else {})
    for index, call in enumerate(changes):
        if call.source == "live" and "before" in call.response:
            history = {"before": call.response["before"], "changes": []}
        if index == made:
            break
        history["changes"].append(call.request)
    return history


def stored_io(io: Io, step: int, *, discarded: bool = False) -> StoredCall:
    return StoredCall(
        node=io.node,
        slot=io.slot,
        fingerprint=fingerprint_of(io.type, io.name, io.request),
        occurrence=0,
        request=io.request,
        response=io.response,
        discarded=discarded,
        type=io.type,
        name=io.name,
        task=io.task.path if io.task else "",
        source=io.source,
        id=io.id,
        step=step,
        writes=io.writes,
    )


def _keys_of(slot: str, fingerprint: str) -> list[_Key]:
    """Returns the groups that a call is in. The first two hold only equal requests."""
    node, type_, name = node_in(slot), fingerprint.partition(":")[0], name_in(fingerprint)
    equal: list[_Key] = [("slot", slot, fingerprint), ("node", node, fingerprint)]
    return [*equal, ("slot", slot, type_, name), ("node", node, type_, name), ("type", node, type_)]


class IoCassette(ABC):
    """Finds recorded I/O. A subclass numbers its recordings, and says which are due."""

    def __init__(self) -> None:
        self._queues: dict[_Key, dict[int, None]] = {}
        self.taken: set[int] = set()

    async def find(self, call: StoredCall) -> Match | Miss:
        keys = _keys_of(call.slot, call.fingerprint)
        for key in keys[:2]:
            for number in self._free(await self._queue(key)):
                if recording := await self._recording(number):
                    self.taken.add(number)
                    return Match(recording)
        miss = Miss(call)
        if call.type == "chance":
            return miss
        # A held write is shown beside its nearest recording, even one with another name.
        # And an old name may still spell out a credential that is masked now.
        takes_any_name = call.writes or "<secret " in call.name
        for key in keys[2:] if takes_any_name else keys[2:-1]:
            for number in [*islice(self._free(await self._queue(key)), _LOOK_AHEAD)]:
                recording = await self._recording(number)
                if not recording or recording.writes != call.writes:
                    continue
                tolerance = await self._tolerance(number)
                request = upgrades.request_as_in(recording.request, call.request)
                if tolerance.matches([recording.name, recording.request], [call.name, request]):
                    self.taken.add(number)
                    return Match(recording, is_approximate=True)
                if not miss.nearest:
                    miss = Miss(call, recording, tolerance)
        return miss

    @abstractmethod
    async def files(self) -> list[str]:
        """Returns the names of the files that have been written."""

    @abstractmethod
    async def first_content(self, file: str) -> Json:
        """Returns the reply of the first write to a file, which has what that held `before`."""

    @abstractmethod
    async def _due(self, key: _Key) -> list[int]: ...

    @abstractmethod
    async def _recording(self, number: int) -> StoredCall | None: ...

    @abstractmethod
    async def _tolerance(self, number: int) -> Tolerance: ...

    async def _queue(self, key: _Key) -> dict[int, None]:
        if key not in self._queues:
            self._queues[key] = dict.fromkeys(reversed(await self._due(key)))
        return self._queues[key]

    def _free(self, queue: dict[int, None]) -> Iterator[int]:
        """Yields the recordings not yet taken. A queue is kept backwards, so that it pops fast."""
        while queue and next(reversed(queue)) in self.taken:
            queue.popitem()
        return (number for number in reversed(queue) if number not in self.taken)


class TraceIo(IoCassette):
    def __init__(self, calls: list[StoredCall], tolerance: Callable[[], Tolerance]) -> None:
        super().__init__()
        self._calls, self._make_tolerance = calls, tolerance
        self._groups: dict[_Key, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            if call.type in IO_TYPES:
                for key in _keys_of(call.slot, fingerprint_of(call.type, call.name, call.request)):
                    self._groups[key].append(index)
        self._files = {call.name: call for call in reversed(calls) if call.type == "file"}
        self.files_read: set[str] = set()

    async def files(self) -> list[str]:
        return list(self._files)

    async def first_content(self, file: str) -> Json:
        self.files_read.add(file)
        return self._files[file].response if file in self._files else {}

    async def _due(self, key: _Key) -> list[int]:
        return self._groups.get(key, [])

    async def _recording(self, number: int) -> StoredCall:
        return self._calls[number]

    async def _tolerance(self, number: int) -> Tolerance:
        return replace(self._make_tolerance(), is_for_io=True)


class RunIndex:
    """Where a run's I/O and its nodes' results are stored. It reads each row once."""

    def __init__(self) -> None:
        self.groups: dict[_Key, list[CallSite]] = defaultdict(list)
        self.files: dict[str, list[CallSite]] = defaultdict(list)
        self.nodes: dict[str, None] = {}
        self.sites: dict[int, CallSite] = {}
        self._newest = 0
        self._read_at: StepStart | None = None

    async def catch_up(self, step_start: StepStart) -> None:
        if step_start is self._read_at:
            return
        self._read_at = step_start
        for slot, fingerprint, site in await step_start.history.calls_after(self._newest):
            self._newest = site.id
            type_ = fingerprint.partition(":")[0]
            if type_ == "node":
                self.nodes[name_in(fingerprint)] = None
            elif type_ in IO_TYPES:
                self.sites[site.id] = site
                for key in _keys_of(slot, fingerprint):
                    self.groups[key].append(site)
                if type_ == "file":
                    self.files[name_in(fingerprint)].append(site)


class RunIo(IoCassette):
    """The I/O that followed the running step's start on the run's other branches."""

    def __init__(
        self,
        index: RunIndex,
        step_start: StepStart,
        tolerance_at: Callable[[StepStart, CallSite], Awaitable[Tolerance]],
    ) -> None:
        super().__init__()
        self._index, self._step_start, self._tolerance_at = index, step_start, tolerance_at
        self._of_other_branches: set[int] = set()
        self._tolerances: dict[tuple[int, int], Tolerance] = {}

    async def files(self) -> list[str]:
        await self._index.catch_up(self._step_start)
        return list(self._index.files)

    async def first_content(self, file: str) -> Json:
        await self._index.catch_up(self._step_start)
        sites = self._index.files.get(file)
        return (await self._step_start.call(sites[0])).response if sites else {}

    async def _sites(self, key: _Key) -> list[CallSite]:
        await self._index.catch_up(self._step_start)
        return self._index.groups.get(key, [])

    async def _due(self, key: _Key) -> list[int]:
        step_start, sites = self._step_start, await self._sites(key)
        if key[1] == START_UP_NODE or not sites:
            return [site.id for site in sites]
        history, replayed = step_start.history, await step_start.replayed_branch()
        past = await history.sites_along(sites, step_start.branch, step_start.step)
        made = sum(not site.discarded for site in past)
        newest = list(dict.fromkeys(site.branch for site in reversed(sites)))[:_OTHER_BRANCHES]
        for branch in [*filter(None, [replayed]), *newest]:
            along = await history.sites_along(sites, branch)
            due = [site.id for site in along if not site.discarded][made:]
            # A step that failed has still read and written, and its replay needs that most.
            due = due or [
                site.id for site in along if site.discarded and site.step > step_start.step
            ]
            if due:
                if branch != replayed:
                    self._of_other_branches.update(due)
                return due
        return []

    async def _recording(self, number: int) -> StoredCall | None:
        call = await self._step_start.call(self._index.sites[number])
        is_foreign = call.source == "pretended" and number in self._of_other_branches
        return None if call.source == "stub" or is_foreign else call

    async def _tolerance(self, number: int) -> Tolerance:
        site = self._index.sites[number]
        if (site.branch, site.step) not in self._tolerances:
            tolerance = await self._tolerance_at(self._step_start, site)
            self._tolerances[site.branch, site.step] = replace(tolerance, is_for_io=True)
        return self._tolerances[site.branch, site.step]


class PastIo(RunIo):
    """The I/O of a branch's own latest steps, for code that runs again only to get back there."""

    since = 0
    """The last step that does not run again."""

    async def _due(self, key: _Key) -> list[int]:
        step_start, sites = self._step_start, await self._sites(key)
        if key[1] == START_UP_NODE:
            return [site.id for site in sites]
        own = await step_start.history.sites_along(sites, step_start.branch, step_start.step)
        return [site.id for site in own if site.step > self.since and not site.discarded]
