"""Sends an engine's events and checkpoints to the debugger, and blocks it between steps."""

import dataclasses
import threading
from collections.abc import Collection
from typing import TypeVar

from graphdebug.core import patch
from graphdebug.core.budget import EventBudget
from graphdebug.core.checkpoints import NO_VALUES, CheckpointValues, Failure, StepReport
from graphdebug.core.events import EffectEvent, Event, ModelEvent, NodeEvent
from graphdebug.core.limits import MAX_STEP_BYTES
from graphdebug.core.protocol import (
    NO_STREAMING,
    CallFinished,
    CallReply,
    CallStarted,
    ConsoleReply,
    DebuggerMessage,
    EventsHappened,
    NextStep,
    Question,
    SecretFound,
    StepFinished,
    WorkerMessage,
    encode,
)
from graphdebug.core.secrets import names_credential
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.base import Abandoned, Engine, TaskLocation
from graphdebug.worker.output import Output
from graphdebug.worker.pipe import Pipe
from graphdebug.worker.repeats import RepeatedEffects
from graphdebug.worker.watching.os_threads import carried_location

Reply = TypeVar("Reply", CallReply, ConsoleReply)

_MAX_COPIES = 4


class WorkerHost:
    """Implements Host for the engines, and CallSink for the watchers."""

    def __init__(self, pipe: Pipe) -> None:
        self.engine: Engine | None = None
        self.offline = False
        self.output = Output(self)
        self.has_checkpoint = False
        self.is_moving = False
        self.streaming = NO_STREAMING
        self._pipe = pipe
        # One thread at a time may wait for the debugger. The rest of the graph waits for that one.
        self._turn = threading.RLock()
        self._unhandled: list[DebuggerMessage | None] = []
        """The message that abandoned the last move, until the request loop takes it."""
        self._values = NO_VALUES.to_json()
        self._budget = EventBudget()
        self._repeats = RepeatedEffects()
        self._held_back: list[Event] = []
        self._refusal: Failure | None = None

    def next_request(self) -> DebuggerMessage | None:
        """Returns None when the worker is to exit."""
        with self._turn:
            if self._unhandled:
                self.output.flush()  # Drops the abandoned move's unfinished lines.
            return self._unhandled.pop() if self._unhandled else self._pipe.receive()

    def begin_move(self, values: CheckpointValues) -> None:
        self._values, self._refusal, self._held_back = values.to_json(), None, []
        self._repeats = RepeatedEffects()
        self.has_checkpoint, self.is_moving = False, True

    def locate(self) -> TaskLocation | None:
        return (self.engine.locate() or carried_location()) if self.engine else None

    def emit(self, event: Event) -> None:
        if self._unhandled:
            return  # It comes from a move that is being abandoned.
        if isinstance(event, NodeEvent):
            # A node's end nearly always ends its step, so the two travel together.
            self._held_back.append(event)
            return
        if isinstance(event, ModelEvent | EffectEvent):
            self._repeats.note(event, self.locate())
        if admitted := self._budget.admit(event):
            self._pipe.send(EventsHappened((*self._take_held_back(), admitted)))

    def should_stream(self, node: str) -> bool:
        return self.streaming.everywhere or node in self.streaming.nodes

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        with self._turn:
            if not self.is_moving:
                raise Abandoned
            if self._refusal:
                self.fail(self._refusal, report.failure)
                raise Abandoned
            if repeats := self._repeats.warnings(restarting):
                report = dataclasses.replace(report, warnings=report.warnings + repeats)
            self._send_step(report, values.to_json())
            if report.ends_move:
                return
            request = self._pipe.receive()
            if not isinstance(request, NextStep):
                raise self._abandon_for(request)
            self.streaming = request.streaming

    def fail(self, failure: Failure, raised: Failure | None = None) -> None:
        """Ends the move with a failure, and with the values of the last checkpoint."""
        if raised:
            failure = Failure(failure.message, failure.node, "", raised.source, raised.locals)
        with self._turn:
            self._send_step(StepReport("failure", "failed", failure=failure), self._values)

    def ask(self, question: Question, reply_type: type[Reply]) -> Reply:
        """Blocks until the debugger replies. Raises Abandoned if it has given up the move."""
        with self._turn:
            if self._unhandled or (self.engine and not self.is_moving):
                raise Abandoned
            self._pipe.send(question)
            reply = self._pipe.receive()
            if isinstance(reply, reply_type):
                return reply
            raise self._abandon_for(reply)

    def tell(self, message: WorkerMessage) -> None:
        self._pipe.send(message)

    def start_call(self, call: CallStarted) -> CallReply:
        return self.ask(call, CallReply)

    def finish_call(self, call: CallFinished) -> None:
        self._pipe.send(call)

    def refuse(self, location: TaskLocation, message: str) -> None:
        self._refusal = self._refusal or Failure(message, location.node)

    def conceal(self, secret: str) -> None:
        self._pipe.send(SecretFound(secret, "api_key", is_variable=False))

    def note_variable(self, name: str, value: str) -> None:
        # Loading a graph sets the same variables each time. What a node sets may never come again.
        is_loading = self.engine is None
        if names_credential(name) or (is_loading and "://" in value):
            self._pipe.send(SecretFound(value, name, is_variable=is_loading))

    def _abandon_for(self, message: DebuggerMessage | None) -> Abandoned:
        self._unhandled.append(message)
        self.is_moving = False
        return Abandoned()

    def _send_step(self, report: StepReport, values: dict[str, Json]) -> None:
        self.output.flush()
        events = self._take_held_back()
        is_busy = bool(self.engine and self.engine.has_running_nodes())
        changes = patch.diff(self._values, values)
        line = encode(StepFinished(report, changes, events, is_busy))
        if len(line) > MAX_STEP_BYTES and _is_too_large(changes, len(line)):
            self.fail(_too_large(report, self._values["state"], values["state"]))
            raise Abandoned
        self._values, self._budget = values, EventBudget()
        self.has_checkpoint, self.is_moving = True, not report.ends_move
        self._pipe.send_line(line)

    def _take_held_back(self) -> tuple[Event, ...]:
        events = tuple(self._held_back)
        del self._held_back[: len(events)]
        return events


def _is_too_large(changes: patch.Patch, sent: int) -> bool:
    """The bound is on what a step adds. That is sent for the snapshot, the state and the events."""
    added = [each for each in changes if each["path"][0] == "snapshot"]
    return sent > _MAX_COPIES * MAX_STEP_BYTES or len(to_bytes(added)) > MAX_STEP_BYTES


def _too_large(report: StepReport, before: Json, after: Json) -> Failure:
    keys = [key for key in patch.changed_keys(before, after) if key in after]
    largest = max(keys, key=lambda key: len(to_bytes(after[key])), default="a value")
    return Failure(
        f"{largest} is too large to store: a step may add {MAX_STEP_BYTES >> 20} MB."
        " Keep the value in a file, and its path in the state",
        ", ".join(report.finished or report.next),
    )
