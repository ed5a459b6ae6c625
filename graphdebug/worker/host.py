"""Sends an engine's events and checkpoints to the debugger, and blocks it between steps."""

import contextlib
import dataclasses
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from graphdebug.core import patch
from graphdebug.core.boundary import Io
from graphdebug.core.calls import DryChoice, Held
from graphdebug.core.checkpoints import (
    NO_VALUES,
    CheckpointValues,
    Failure,
    FailureCode,
    StepReport,
)
from graphdebug.core.clock import clock
from graphdebug.core.errors import UsageError
from graphdebug.core.events import (
    EffectEvent,
    Event,
    EventBudget,
    ModelEvent,
    NodeEvent,
    NoticeEvent,
    PrintEvent,
    TaskEvent,
    ToolEvent,
)
from graphdebug.core.limits import MAX_STEP_BYTES
from graphdebug.core.log import log_descriptors
from graphdebug.core.protocol import (
    NO_GUARD,
    NO_STREAMING,
    CallFinished,
    CallQuestion,
    CallReply,
    CallStarted,
    CatchingUpEnded,
    ConsoleReply,
    DebuggerMessage,
    EventsHappened,
    Guard,
    MakeMove,
    NextStep,
    PastAsked,
    Question,
    RequestRefused,
    SecretFound,
    StepFinished,
    WorkerMessage,
    encode,
)
from graphdebug.core.secrets import credentials_in_variable, names_credential
from graphdebug.core.text import without_colours
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.base import Abandoned, Engine, TaskLocation
from graphdebug.engines.calls import Call
from graphdebug.engines.support.event_loop import shared_loop
from graphdebug.worker.call_runner import CallRunner, HeldByDebugger
from graphdebug.worker.output import Output
from graphdebug.worker.outside_steps import START_UP_LOCATION, ProgramEnd, StartUp
from graphdebug.worker.pipe import Lead, Pipe, is_worker
from graphdebug.worker.repeats import RepeatedEffects
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import carried_location
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.open_calls import note_inner_call, outside_calls
from graphdebug.worker.watching.open_files import flush_open_files
from graphdebug.worker.watching.sink import ScriptSteps
from graphdebug.worker.watching.tracing import flush_traces

if TYPE_CHECKING:  # Most workers never import it.
    from graphdebug.worker.lines.recorder import LineRecorder

Reply = TypeVar("Reply", CallReply, ConsoleReply)

_MAX_COPIES = 4


class WorkerHost:
    """Implements Host for the engines, and CallSink for the watchers."""

    def __init__(self, pipe: Pipe, kernel_channel: int) -> None:
        # What loading sets.
        self.engine: Engine | None = None
        self.offline = False
        self.model = ""
        self.always_streams = False
        self.lines: LineRecorder | None = None
        self.script: ScriptSteps | None = None
        """Set for a whole script, whose globals are made again and not rewound."""
        self.script_input: Any = None
        """With `--main`, the input that the script gave its graph, with its live objects."""
        self.add_advice: Callable[[str], str] = lambda message: message
        """Adds a way out to a failure's message, if loading knows of one."""

        # The present move and step.
        self.guard = NO_GUARD
        self.streaming = NO_STREAMING
        self.is_moving = False
        self.is_catching_up = False
        self.has_checkpoint = False
        """True once this move has made one."""
        self.has_failed = False
        """True if the last step has failed."""
        self._values = NO_VALUES.to_json()
        self._budget = EventBudget()
        self._repeats = RepeatedEffects()
        self._held_back: list[Event] = []
        self._refusal: Failure | None = None
        self._unhandled: list[DebuggerMessage | None] = []
        """The message that abandoned the last move, until the request loop takes it."""

        self.boundary = Boundary(self, Effects(self))
        self.calls = CallRunner(self)
        self.output = Output(self)
        self.start_up = StartUp(self.start_call)
        self.end = ProgramEnd(self, self.output)
        self._pipe, self._kernel_channel = pipe, kernel_channel
        self._lead = Lead(pipe)
        self._has_armed_kernel = False
        self._concealed: set[str] = set()
        # One thread at a time may wait for the debugger. The rest of the graph waits for that one.
        self._turn = threading.RLock()

    @property
    def records_lines(self) -> bool:
        return self.lines is not None

    @property
    def is_script_catching_up(self) -> bool:
        return self.script is not None and self.is_catching_up

    @property
    def state(self) -> dict[str, Json]:
        """The state at the last checkpoint."""
        state: dict[str, Json] = self._values["state"]
        return state

    @property
    def values(self) -> CheckpointValues:
        """The values of the last checkpoint."""
        return CheckpointValues.from_json(self._values)

    def next_request(self) -> DebuggerMessage | None:
        """Returns None when the worker is to exit."""
        with self._turn:
            if self._unhandled:
                self.output.flush()  # Drops the abandoned move's unfinished lines.
            return self._unhandled.pop() if self._unhandled else self._lead.receive()

    def begin_move(self, values: CheckpointValues) -> None:
        self._values = values.to_json()
        self._refusal = None
        self._held_back = []
        self._repeats = RepeatedEffects()
        self.is_catching_up = False
        self.boundary.forget()
        self.calls.begin_move()
        if self.lines:
            self.lines.begin_move()
        self.has_checkpoint, self.is_moving = False, True

    def begin_step(self, request: MakeMove | NextStep) -> None:
        self.streaming, self._lead.allowed = request.streaming, request.further
        self.set_guard(request.guard)

    def set_guard(self, guard: Guard) -> None:
        if guard.uploads_traces != self.guard.uploads_traces:
            flush_traces()
        if guard.holds_writes and not self.guard.holds_writes:
            flush_open_files()
        self.guard = guard
        if guard.uses_kernel and not self._has_armed_kernel:
            self._has_armed_kernel = True
            self._arm_kernel()
        if guard.holds_writes:
            kernel.close_for(self)
        else:
            kernel.open_for(self)  # A script that has caught up still has the filter.

    def set_catching_up(self, is_catching_up: bool) -> None:
        self._settle_outside_calls()
        if self.is_catching_up and not self.script:
            self.calls.globals.undo_repeat()
        self.is_catching_up = is_catching_up

    def past_snapshots(self) -> Iterator[tuple[float, Json]]:
        past = self.ask(PastAsked(), CallReply).response if self.is_moving else []
        return self.calls.globals.engines_snapshots(past)

    def is_running(self) -> bool:
        if self.script:
            self.script.wait_while_stopped()
        return (self.is_moving or self.start_up.is_running) and is_worker()

    def end_start_up(self) -> None:
        """Raises UsageError if one of its calls was refused, even if the script caught that."""
        self.output.flush()
        self._settle_outside_calls()
        self.boundary.flush()
        self.start_up.is_running = False
        if self._refusal:
            raise UsageError(self._refusal.message)

    def locate(self) -> TaskLocation | None:
        if self.engine is None:
            return START_UP_LOCATION if self.start_up.is_running else None
        location = self.engine.locate() or carried_location()
        # A thread that the start-up began may outlive it.
        return None if location is START_UP_LOCATION else location

    def emit(self, event: Event) -> None:
        self.boundary.flush()
        if self.start_up.is_running:
            self._pipe.send(EventsHappened((event,)))
            return
        if self._unhandled:
            return  # It comes from a move that is being abandoned.
        if self.is_script_catching_up and not isinstance(event, ModelEvent):
            return  # An earlier step has it.
        if self.script and isinstance(event, PrintEvent):
            event.text = without_colours(event.text)
        if isinstance(event, NodeEvent | TaskEvent):
            # These nearly always end a step, so they travel with its checkpoint.
            self._held_back.append(event)
            return
        location = self.locate()
        if location and location.node == event.node and not event.task:
            event.task = location.parallel
        if isinstance(event, ToolEvent):
            self.calls.complete(event)
        if isinstance(event, ModelEvent | EffectEvent):
            self._repeats.note(event, location)
        if admitted := self._budget.admit(event):
            self._pipe.send(EventsHappened((*self._take_held_back(), admitted)))

    def notify(self, text: str, *, is_progress: bool = False) -> None:
        """Gives the user a notice that belongs to no node."""
        self.emit(NoticeEvent("", text, is_progress=is_progress))

    def call(self, call: Call) -> Any:
        return self.calls.run(call)

    def note_repeatable(self, event: EffectEvent, location: TaskLocation) -> None:
        self._repeats.note(event, location)

    def before_write(
        self, location: TaskLocation | None, effect: str, io: Io | None = None
    ) -> DryChoice:
        if self.is_moving:
            try:
                return self.calls.before_write(location, effect, io)
            except HeldByDebugger:
                if self.script:
                    self.script.halt()
                raise
        if self.start_up.is_running:
            with self._turn:
                return self.start_up.before_write(effect, io)
        if self.end.has_come and not location:
            self.end.before_write(effect)
        elif self.engine:
            self.calls.before_late_write(location, effect)
        return ""

    def should_stream(self, node: str) -> bool:
        return self.always_streams or self.streaming.everywhere or node in self.streaming.nodes

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        with self._turn:
            if not self.is_moving:
                raise Abandoned
            self._settle_outside_calls()
            if self._refusal and self.is_script_catching_up:
                self.ask(CatchingUpEnded(self._refusal.message), CallReply)
            if self._refusal:
                self.fail(self._refusal, report.failure)
                raise Abandoned
            held = self.calls.held
            if not held and report.ends_move:
                held = self.calls.first_held
            if held:
                if not report.failure:
                    # The hold may have been caught, so nothing that followed it is kept.
                    self._held_back.clear()
                    self._send_step(StepReport("held", held=held), self._values)
                    raise Abandoned
                report = _as_held(report, held)
            if repeats := self._repeats.warnings(restarting):
                report = dataclasses.replace(report, warnings=report.warnings + repeats)
            goes_on = self._send_step(report, self._with_globals(values, report).to_json())
            if report.ends_move or goes_on:
                return
            request = self._lead.receive()
            if not isinstance(request, NextStep):
                raise self._abandon_for(request)
            self.begin_step(request)

    def fail(self, failure: Failure, raised: Failure | None = None) -> None:
        """Ends the move with a failure, and with the values of the last checkpoint."""
        if raised:
            failure = dataclasses.replace(failure, source=raised.source, locals=raised.locals)
        report = StepReport("failure", "failed", failure=failure)
        if self.calls.held and not self._refusal:
            report = _as_held(report, self.calls.held)
        with self._turn:
            self._send_step(report, self._values)

    def ask(self, question: Question, reply_type: type[Reply]) -> Reply:
        """Blocks until the debugger replies. Raises Abandoned if it has given up the move."""
        if self.script:
            self.script.wait_while_stopped()
        with self._turn:
            self._send_question(question)
            reply = self._lead.receive()
            if isinstance(reply, reply_type):
                return reply
            raise self._abandon_for(reply)

    def tell(self, message: WorkerMessage) -> None:
        self._pipe.send(message)

    def start_call(self, call: CallQuestion) -> CallReply:
        is_model = isinstance(call, CallStarted) and call.type == "model"
        if is_model:
            note_inner_call("<model>")
        # The debugger may ask the user, and that wait must not set off the graph's timeouts.
        with self._turn, clock.stopped():
            is_sent = is_model and self.guard.sends_models and not self.is_catching_up
            reply = self._send_unasked(call) if is_sent else self.ask(call, CallReply)
        if self.lines:
            self.lines.note_call(reply.id, getattr(call, "io", None))
        return reply

    def finish_call(self, call: CallFinished) -> None:
        self.boundary.flush()
        self._pipe.send(call)

    def refuse(self, location: TaskLocation, message: str, code: FailureCode | None) -> None:
        self._refusal = self._refusal or Failure(message, location.node, code=code)
        self.calls.has_refused = True
        if self.script:
            self.script.halt()

    def conceal(self, secret: str) -> None:
        if secret not in self._concealed:
            self._pipe.send(SecretFound(secret, "api_key", is_variable=False))
            self._concealed.add(secret)

    def note_variable(self, name: str, value: str) -> None:
        # Loading a graph sets the same variables each time. What a node sets may never come again.
        found = credentials_in_variable(name, value)
        if self.engine is not None:
            for label, credential in found.items():
                self._pipe.send(SecretFound(credential, label, is_variable=False))
        elif found or names_credential(name):
            self._pipe.send(SecretFound(value, name, is_variable=True))

    def _send_question(self, question: Question) -> None:
        if self._unhandled or (self.engine and not self.is_moving):
            raise Abandoned
        self.boundary.flush()
        self._pipe.send(question)

    def _send_unasked(self, call: CallQuestion) -> CallReply:
        """Tells the debugger of a model call, and lets it go out without a reply.

        It waits until the earlier steps are stored, so that a kill can't lose a reply of theirs.
        """
        assert isinstance(call, CallStarted)
        call.id = self.boundary.new_id()
        call.is_sent = True
        self._send_question(call)
        if not self._lead.wait_until_stored():
            raise self._abandon_for(None)
        return CallReply(call.id)

    def _arm_kernel(self) -> None:
        flush_open_files()
        tempfile.gettempdir()  # Its first call writes a file, to try the folder.
        waker = getattr(shared_loop(), "_csock", None)
        own = [1, 2, *self._pipe.descriptors, *log_descriptors()]
        if waker:
            own.append(waker.fileno())
        kernel.arm(self._kernel_channel, [*harmless.names, *harmless.understood], own)

    def _settle_outside_calls(self) -> None:
        with contextlib.suppress(HeldByDebugger):  # The call runner remembers that.
            outside_calls.settle()

    def _with_globals(self, values: CheckpointValues, report: StepReport) -> CheckpointValues:
        if self.script:
            return values
        try:
            if self.guard.is_restoring and report.interrupts and not report.finished:
                self.calls.globals.undo_repeat()
            return self.calls.globals.added_to(values)
        except UsageError as error:
            self.fail(Failure(error.message, ", ".join(report.finished or report.next)))
            raise Abandoned from None

    def _abandon_for(self, message: DebuggerMessage | None) -> Abandoned:
        """Ends the move, as the debugger has sent another request. Returns what to raise."""
        self._unhandled.append(message)
        self.is_moving = False
        return Abandoned()

    def _send_step(self, report: StepReport, values: dict[str, Json]) -> bool:
        """Sends a checkpoint to the debugger. Returns True if the next step may begin at once."""
        self.output.flush()
        self.boundary.flush()
        if self.lines:
            self.lines.flush()
        if (failure := report.failure) and not failure.code:
            failure = dataclasses.replace(failure, message=self.add_advice(failure.message))
            report = dataclasses.replace(report, failure=failure)
        events = self._take_held_back()
        is_busy = bool(self.engine and self.engine.has_running_nodes())
        changes = patch.diff_members(self._values, values)
        open_nodes = () if is_busy else self.calls.open_nodes()
        goes_on = not report.ends_move and self._lead.may_go_on()
        line = encode(StepFinished(report, changes, events, is_busy, open_nodes, goes_on))
        if len(line) > MAX_STEP_BYTES and _is_too_large(changes, len(line)):
            failure = _too_large(report, self._values["state"], values["state"])
            if report.kind in ("input", "decision", "edit"):
                # A failure would be retried without the value that this move brought.
                self.is_moving = False
                self.tell(RequestRefused(failure.message))
            else:
                self.fail(failure)
            raise Abandoned
        self._values = values
        self._budget = EventBudget()
        self.calls.end_step()
        self.boundary.begin_step()
        self.has_checkpoint = True
        self.is_moving = not report.ends_move
        self.has_failed = report.failure is not None
        self._pipe.send_line(line)
        if goes_on:
            self._lead.go_on()
        return goes_on

    def _take_held_back(self) -> tuple[Event, ...]:
        events = tuple(self._held_back)
        del self._held_back[: len(events)]
        return events


def _as_held(failed: StepReport, held: Held) -> StepReport:
    return dataclasses.replace(failed, kind="held", status="stopped", failure=None, held=held)


def _is_too_large(changes: patch.Patch, sent: int) -> bool:
    """Returns True if a step adds too much. The `sent` bytes hold several copies of that."""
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
