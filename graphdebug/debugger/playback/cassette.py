"""Answers a run's calls from one test's recording."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from graphdebug.core.calls import Stub, is_named
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json, same
from graphdebug.debugger.options import Options
from graphdebug.debugger.playback.recordings import RecordedCall, Recording
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.differences import Difference
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.store import upgrades
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, StoredCall

Mode = Literal["replay", "survey", "record"]
"""What a request without an equal recording gets.

In `replay` it fails, in `survey` it gets the node's next recording, and in `record` it is sent.
"""


@dataclass(frozen=True, slots=True)
class UnmatchedCall:
    call: StoredCall
    due: RecordedCall | None
    """The recording that was next for that node."""
    differences: list[Difference]
    """How the request differs from that recording's."""


class Cassette:
    def __init__(self, recording: Recording, mode: Mode) -> None:
        self.mode = mode
        self.calls = recording.calls
        self.supplied = Supplied()
        """What the run that it serves was given."""
        self._then, self._started = recording.period, time.time()
        self._approximate: StoredCall | None = None
        self.miss: UnmatchedCall | None = None
        self.played: dict[int, Json] = {}
        """The request that each recorded call was played for, by its index in `calls`."""
        self._unplayed: dict[tuple[str, str, str], list[RecordedCall]] = {}
        for each in recording.others:
            self._unplayed.setdefault((each.type, each.node, each.name), []).append(each)
        self._unseen = {
            key: list(calls)
            for key, calls in self._unplayed.items()
            if any(each.is_stub for each in calls)
        }

    def response_for(self, call: StoredCall) -> Json:
        due = [i for i, t in enumerate(self.calls) if t.node == call.node and i not in self.played]
        due.sort(key=lambda index: self.calls[index].slot != call.slot)
        tolerance = Tolerance(self._then, Period(self._started, time.time()), self.supplied)
        for index in self._fitting(due, call.request, tolerance):
            self.played[index] = call.request
            self._approximate = None if self.calls[index].request == call.request else call
            return self.calls[index].response
        if self.mode == "record":
            return None
        if self.miss is None:
            next_call = self.calls[due[0]] if due else None
            found = tolerance.differences(next_call.request, call.request) if next_call else ()
            self.miss = UnmatchedCall(call, next_call, list(found))
        raise UsageError("its prompt has changed" if due else "this model call was not recorded")

    def is_approximate(self, call: StoredCall) -> bool:
        return call is self._approximate

    def recording_for(self, call: StoredCall, fits: Callable[[Json], bool]) -> Json:
        if self.mode == "record" and call.type == "http" and call.name.startswith("GET "):
            return None
        unplayed = self._unplayed.get((call.type, call.node, call.name), [])
        recorded = self._take(unplayed, call, lambda each: fits(each.response))
        return recorded and recorded.response

    def stub_for(self, call: StoredCall) -> Stub | None:
        recorded = self._take(self._unseen.get((call.type, call.node, call.name), []), call, bool)
        if recorded and recorded.is_stub:
            return Stub(call.type, call.name, *recorded.response["value"])
        return None

    def recorded_nodes(self) -> list[str]:
        return [name for type_, _, name in self._unplayed if type_ == "node"]

    def streamed_nodes(self) -> tuple[str, ...]:
        unplayed = [call for index, call in enumerate(self.calls) if index not in self.played]
        due = {call.node: call for call in reversed(unplayed)}
        return tuple(node for node, call in due.items() if call.request.get("stream"))

    def _take(
        self, calls: list[RecordedCall], call: StoredCall, fits: Callable[[RecordedCall], bool]
    ) -> RecordedCall | None:
        """Removes and returns the first of `calls` that fits and has the request of `call`."""
        tolerance = Tolerance(self._then, Period(self._started, time.time()), self.supplied)
        for matches in (same, tolerance.matches):
            for index, each in enumerate(calls):
                if matches(each.request, call.request) and fits(each):
                    return calls.pop(index)
        return None

    def _fitting(self, due: list[int], request: Json, tolerance: Tolerance) -> Iterator[int]:
        """Yields the recordings that may answer a request, the closest first."""
        yield from (index for index in due if same(self.calls[index].request, request))
        for form in upgrades.request_forms(request):
            yield from (i for i in due if tolerance.matches(self.calls[i].request, form))
        yield from (i for i in due if self.calls[i].is_loose or self.mode == "survey")


async def recording_of(history: History, branch: int, after: int | None = None) -> Recording:
    """Returns what a test needs to run a branch again, from its start or from step `after`."""
    calls = await history.calls(branch, first=(after or -1) + 1, models_only=False)
    start = None if after is None else _as_start(await history.load(branch, after))
    tip = await history.tip(branch)
    [first], [last] = [await history.checkpoints(branch, step, step) for step in (0, tip)]
    recorded = [
        RecordedCall(
            c.node, c.request, c.response, c.slot, False, c.type, c.name, c.source == "stub"
        )
        for c in calls
    ]
    models = [each for each in recorded if each.type == "model"]
    others = [each for each in recorded if each.type != "model"]
    return Recording(models, Period(first.time, last.time), start, others)


async def needed_by(
    history: History, branch: int, recording: Recording, options: Options
) -> Recording:
    """Returns a recording without the tools and nodes that a run of its test has no use for.

    That run is `branch`, and it was made with `options`.
    """
    made = await history.calls(branch, models_only=False)
    named = {*options.stubs, *options.fails}
    served = {c.name for c in made if c.source != "live" and not is_named(c.name, named)}
    others = [each for each in recording.others if each.type == "http" or each.name in served]
    return replace(recording, others=others)


def _as_start(loaded: LoadedCheckpoint) -> LoadedCheckpoint:
    """Returns only what is needed to continue from a checkpoint, and so no file's path."""
    at = loaded.checkpoint
    checkpoint = Checkpoint(
        kind="input",
        status="stopped" if at.is_unfinished else at.status,
        next=at.next,
        next_tools=at.next_tools,
        interrupts=tuple(replace(each, stack=()) for each in at.interrupts),
    )
    return LoadedCheckpoint(checkpoint, {k: v for k, v in loaded.values.items() if k != "tally"})
