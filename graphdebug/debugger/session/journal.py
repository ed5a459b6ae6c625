"""Turns what a worker reports into checkpoints to store."""

from collections.abc import Awaitable, Callable

from graphdebug.core import patch
from graphdebug.core.budget import EventBudget
from graphdebug.core.checkpoints import NO_VALUES, Checkpoint, Decision, StepReport
from graphdebug.core.events import (
    DecisionEvent,
    EditEvent,
    ErrorEvent,
    Event,
    InputEvent,
    InterruptEvent,
    ModelEvent,
    TokenEvent,
)
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.paths import format_path
from graphdebug.core.protocol import CallReply, CallStarted, StepFinished
from graphdebug.core.references import resolve
from graphdebug.debugger.queries.totals import EMPTY_TOTALS, totals_patch
from graphdebug.debugger.remote.connection import Handlers, WorkerConnection
from graphdebug.debugger.session.calls import CallRecorder
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.store.writer import NewCheckpoint

_BEFORE_THE_RUN = {**NO_VALUES.to_json(), "tally": EMPTY_TOTALS}


class Journal:
    """Holds the events and calls of the running step until its checkpoint comes."""

    def __init__(self, recorder: CallRecorder, listener: Listener) -> None:
        self._recorder, self._listener = recorder, listener
        self._events: list[Event] = []
        self._budget = EventBudget()

    def handlers(self, on_call_started: Callable[[CallStarted], Awaitable[CallReply]]) -> Handlers:
        """Returns the handlers through which a worker's connection feeds this journal."""
        listener = self._listener
        return Handlers(
            self.add,
            on_call_started,
            self._recorder.finish,
            listener.on_console,
            listener.on_console_closed,
        )

    def add(self, event: Event) -> None:
        if isinstance(event, ModelEvent):
            self._recorder.count(event)
        if admitted := self._budget.admit(event):
            if not isinstance(admitted, TokenEvent):
                self._events.append(admitted)
            self._listener.on_event(admitted)

    def forget(self) -> None:
        """Drops a stopped step's events and calls, as the head has moved to another checkpoint."""
        self._recorder.discard()
        self._recorder.take()
        self._events.clear()

    def close_step(
        self,
        finished: StepFinished,
        move: Move,
        parent: LoadedCheckpoint | None,
        worker: WorkerConnection,
        time: float,
    ) -> NewCheckpoint:
        """Returns the checkpoint that `move` made from `parent`, with all that belongs to it."""
        report, code = finished.report, worker.sources.code
        previous = parent.checkpoint if parent else None
        before = parent.values if parent else _BEFORE_THE_RUN
        step = previous.step + 1 if previous else 0
        decision = None
        if isinstance(move, Answer) and previous:
            asked = next(each for each in previous.interrupts if each.id == move.interrupt)
            decision = Decision(before["tally"]["decisions"] + 1, asked, move.value)
        if report.failure:
            self._recorder.discard(keep_nodes=report.finished)
        if report.kind != "step" or report.warnings:
            for event in _events_of(report, move, decision):
                self._events.append(event)
                self._listener.on_event(event)
        events, self._events, self._budget = self._events, [], EventBudget()
        changes = finished.patch + totals_patch(before["tally"], report, events, step, code)
        values = patch.apply(before, changes)
        checkpoint = Checkpoint(
            kind=report.kind,
            status=report.status,
            finished=report.finished,
            # A step that failed is next again.
            next=report.next or (previous.next if previous and report.failure else ()),
            next_tools=report.next_tools,
            edges=report.edges,
            interrupts=report.interrupts,
            static_pause=report.static_pause,
            failure=report.failure,
            warnings=report.warnings,
            run=previous.run if previous else 0,
            branch=previous.branch if previous else 0,
            step=step,
            time=time,
            code=code,
            changed=patch.changed_keys(before["state"], values["state"]),
            input=move.input if isinstance(move, Start) else None,
            decision=decision,
            changes=move.changes if isinstance(move, Edit) else (),
        )
        calls = self._recorder.take()
        return NewCheckpoint(checkpoint, values, changes, events, calls, worker.graph)


def _events_of(report: StepReport, move: Move, decision: Decision | None) -> list[Event]:
    """Returns the events that stand for a move and for its outcome."""
    events: list[Event] = []
    if isinstance(move, Start):
        events.append(InputEvent("", resolve(move.input)))
    elif isinstance(move, Edit):
        events += [
            EditEvent("", format_path(c.path, c.scope), resolve(c.value)) for c in move.changes
        ]
    elif decision:
        events.append(
            DecisionEvent(decision.interrupt.path, decision.number, resolve(decision.answer))
        )
    events += [warning.as_event() for warning in report.warnings]
    events += [InterruptEvent(each.path, each.id, each.payload) for each in report.interrupts]
    if report.failure:
        events.append(ErrorEvent(report.failure.node, report.failure.message))
    return events
