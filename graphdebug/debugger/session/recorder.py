"""Gives each call its id, and keeps the calls until a checkpoint stores them."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from graphdebug.core.calls import IO_TYPES, START_UP, START_UP_NODE
from graphdebug.core.events import Event, ModelEvent, task_path
from graphdebug.core.protocol import CallFinished, CallStarted, StepFinished
from graphdebug.debugger.replay.lookup import StepStart
from graphdebug.store.model import CallSite, StoredCall


class StepEnd:
    """Tells which nodes' work a new checkpoint holds. The others run again after a restore."""

    def __init__(self, finished: StepFinished, events: Sequence[Event]) -> None:
        self.report, self._finished = finished.report, finished
        self._ended = {(each.node, task_path(each.task)) for each in events if each.kind == "node"}

    def has_result_of(self, node: str, task: str) -> bool:
        return (node, task) in self._ended and node in self.report.finished

    def holds_work_of(self, node: str, task: str) -> bool:
        """True if the node has a result, is asking, or can continue halfway, as an agent can."""
        if self.has_result_of(node, task) or node in self.report.kept:
            return True
        may_run_on = self._finished.has_running_nodes or node in self._finished.open_nodes
        return not self.report.is_unfinished and (self.report.ends_move or not may_run_on)


class CallRecorder:
    def __init__(self) -> None:
        self.model_calls = {"live": 0, "recorded": 0}
        """The numbers of model calls since the run was opened."""
        self.stand_in_calls = 0
        """How many of the live calls a stand-in has answered, and no model."""
        self.approximate_calls = 0
        """How many calls have got the recording of a request with another time or id."""
        self.servers: dict[str, None] = {}
        """The database servers that the graph has connected to, in order."""
        self.running: dict[str, StoredCall] = {}
        """By their ids."""
        self.begun: list[StoredCall] = []
        """All the calls of the running step, the held and the refused ones too."""
        self._finished: list[StoredCall] = []
        self._io: list[StoredCall] = []
        """The I/O that has ended, and is not stored yet."""
        self._io_numbers: dict[str, int] = {}
        """The order in which that I/O, and the running I/O, began."""
        self._start_up: Counter[str] = Counter()
        """Counts the calls of the newest worker's script, which each worker makes again."""

    def begin_worker(self) -> None:
        self._start_up.clear()

    async def begin(
        self, started: CallStarted, step_start: StepStart | None
    ) -> tuple[StoredCall, list[CallSite]]:
        """Returns a new call, and its earlier tries in unfinished steps, newest first."""
        call = StoredCall(
            started.node,
            started.slot,
            started.fingerprint,
            0,
            started.request,
            type=started.type,
            name=started.name,
            task=started.task,
            sees_state=started.sees_state,
            step=step_start.step + 1 if step_start else 0,
            writes=started.remote == "writes",
        )
        if started.node == START_UP_NODE:
            call = self._of_start_up(call)
            return replace(call, id=f"{START_UP}.{self._start_up.total()}"), []
        on_path = (await step_start.sites_of(call))[0] if step_start else []
        occurrence = self._next_occurrence(call, on_path)
        new_id = started.id if started.is_sent else f"{call.step}.{len(self.begun) + 1}"
        call = replace(call, occurrence=occurrence, id=new_id)
        self.begun.append(call)
        return call, [site for site in reversed(on_path) if site.occurrence == occurrence]

    @property
    def unstored_io(self) -> list[StoredCall]:
        return self._io

    def add_io(self, call: StoredCall) -> None:
        """Keeps a piece of I/O for the next checkpoint. Without a reply, it counts as running."""
        if call.node == START_UP_NODE:
            call = self._of_start_up(call)
        elif not call.discarded:
            self.begun.append(call)
        self._io_numbers[call.id] = len(self._io_numbers)
        if call.response is None:
            self.running[call.id] = call
        else:
            self._io.append(call)

    def count(self, event: ModelEvent) -> None:
        if event.error is None and event.origin != "stub":
            self.model_calls["recorded" if event.origin in ("recorded", "thread") else "live"] += 1
            self.stand_in_calls += event.origin == "stand-in"

    def finish(self, finished: CallFinished, code: str = "") -> None:
        """Keeps a call's response, to be stored with the running step."""
        call = self.running.pop(finished.id, None)
        if not call or finished.response is None:
            return
        call = replace(call, response=finished.response, code=code)
        if call.type in IO_TYPES:
            # A reply may come after later I/O, and a file's changes must keep their order.
            bisect.insort(self._io, call, key=lambda each: self._io_numbers.get(each.id, -1))
        else:
            self._finished.append(call)

    def discard(self) -> None:
        """Marks the calls of a step that was stopped as discarded."""
        self.running.clear()
        self._finished = [replace(call, discarded=True) for call in self._finished]
        self._io = [replace(call, discarded=True) for call in self._io]

    def take(self, end: StepEnd) -> list[StoredCall]:
        """Returns the calls to store with a checkpoint, and forgets them.

        I/O, and the result of a node or of a tool that wrote, wait for the checkpoint that holds
        their node's work. If the step fails or is held first, they are stored as discarded, where a
        retry can find them.
        """
        calls: list[StoredCall] = []
        waiting: list[StoredCall] = []
        for call in (*self._finished, *self._io):
            waits = call.type != "model" and (call.type != "tool" or call.response.get("writes"))
            if call.discarded or end.holds_work_of(call.node, call.task):
                calls.append(call)
            elif end.report.is_unfinished:
                calls.append(replace(call, discarded=True))
            else:
                (waiting if waits else calls).append(call)
        self._io = [call for call in waiting if call.type in IO_TYPES]
        self._finished, self.begun = [call for call in waiting if call.type not in IO_TYPES], []
        if not (self._io or self.running):
            self._io_numbers.clear()
        return calls

    def forget(self) -> None:
        """Drops the calls that are not stored yet, as the head has moved."""
        self.running, self._finished, self._io, self.begun = {}, [], [], []

    def _of_start_up(self, call: StoredCall) -> StoredCall:
        """Numbers a call of a script's start-up. It is in no step, so it is marked discarded."""
        self._start_up[call.fingerprint] += 1
        return replace(call, occurrence=self._start_up[call.fingerprint], discarded=True)

    def _next_occurrence(self, call: StoredCall, on_path: list[CallSite]) -> int:
        taken = {site.occurrence for site in on_path if not site.discarded} | {
            each.occurrence
            for each in (*self.running.values(), *self._finished)
            if (each.slot, each.fingerprint) == (call.slot, call.fingerprint) and not each.discarded
        }
        return min(set(range(1, len(taken) + 2)) - taken)
