"""Turns what a worker reports into checkpoints to store."""

from dataclasses import replace
from typing import Literal

from graphdebug.core import patch
from graphdebug.core.calls import START_UP_NODE, Stub
from graphdebug.core.checkpoints import (
    NO_VALUES,
    Change,
    Checkpoint,
    Decision,
    GuardKind,
    StepReport,
)
from graphdebug.core.events import (
    CallEvent,
    DecisionEvent,
    EditEvent,
    EffectEvent,
    ErrorEvent,
    Event,
    EventBudget,
    HeldEvent,
    InputEvent,
    InterruptEvent,
    ModelEvent,
    NoticeEvent,
    TokenEvent,
)
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.paths import format_path
from graphdebug.core.protocol import StepFinished
from graphdebug.core.references import resolve
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.totals import EMPTY_TOTALS, totals_patch
from graphdebug.debugger.queries.volatile import Supplied
from graphdebug.debugger.remote.connection import WorkerConnection
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.recorder import CallRecorder, StepEnd
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.store.writer import NewCheckpoint

BEFORE_THE_RUN = {**NO_VALUES.to_json(), "tally": EMPTY_TOTALS}

_MAX_NAMED = 20


class CheckpointBuilder:
    """Collects the running step's events, and makes its checkpoint when the step ends."""

    def __init__(self, recorder: CallRecorder, listener: Listener) -> None:
        self._recorder, self._listener = recorder, listener
        self._events: list[Event] = []
        self._budget = EventBudget()
        self.supplied = Supplied()
        self.said_of_start_up: set[str] = set()

    def add(self, event: Event) -> None:
        if event.node == START_UP_NODE:
            self._add_from_start_up(event)
            return
        if isinstance(event, ModelEvent):
            self._recorder.count(event)
        self.supplied.add_event(event)
        if admitted := self._budget.admit(event):
            is_progress = isinstance(admitted, NoticeEvent) and admitted.is_progress
            if not (is_progress or isinstance(admitted, TokenEvent)):
                self._events.append(admitted)
            self._listener.on_event(admitted)

    def _add_from_start_up(self, event: Event) -> None:
        """A start-up's calls belong to no step, so they become notices, each once."""
        match event:
            case EffectEvent():
                text = f"has this effect: {event.type} {event.detail}"
            case ModelEvent():
                text = f"calls the model {event.model} ({event.origin})"
            case CallEvent(origin="recorded" | "pretended"):
                text = f"gets a {event.origin} reply to {event.name}"
            case CallEvent() | TokenEvent():
                return
            case _:
                event.node = ""
                self.add(event)
                return
        said = self.said_of_start_up
        if text in said or len(said) > _MAX_NAMED:
            return
        said.add(text)
        if len(said) > _MAX_NAMED:
            text = "has more effects than those"
        self.add(NoticeEvent("", one_line(f"the script's start-up {text}", 400)))

    def forget(self) -> None:
        """Drops a stopped step's events and calls, as the head has moved to another checkpoint."""
        self._recorder.forget()
        self._events.clear()

    def close_step(
        self,
        finished: StepFinished,
        move: Move,
        parent: LoadedCheckpoint | None,
        worker: WorkerConnection,
        time: float,
        stubs: tuple[Stub, ...] = (),
        guard: GuardKind | None = None,
    ) -> NewCheckpoint:
        """Returns the checkpoint that `move` made from `parent`, with all that belongs to it."""
        report, code = finished.report, worker.sources.code
        previous = parent.checkpoint if parent else None
        before = parent.values if parent else BEFORE_THE_RUN
        step = previous.step + 1 if previous else 0
        decisions = []
        if isinstance(move, Answer) and previous:
            waiting = {each.id: each for each in previous.interrupts}
            answers = enumerate(move.by_interrupt.items(), before["tally"]["decisions"] + 1)
            decisions = [Decision(number, waiting[key], value) for number, (key, value) in answers]
            decisions[0] = replace(decisions[0], goto=move.goto, update=move.update)
        if report.kind != "step" or report.warnings:
            for event in _events_of(report, move, decisions):
                self._events.append(event)
                self.supplied.add_event(event)
                self._listener.on_event(event)
        events, self._events, self._budget = self._events, [], EventBudget()
        changes = finished.patch + totals_patch(before["tally"], report, events, step, code)
        values = patch.apply(before, changes)
        checkpoint = Checkpoint(
            kind=report.kind,
            status=report.status,
            finished=report.finished,
            # A step that failed is next again.
            next=report.next or (previous.next if previous and report.is_unfinished else ()),
            next_tools=report.next_tools,
            edges=report.edges,
            interrupts=report.interrupts,
            static_pause=report.static_pause,
            failure=report.failure,
            held=report.held,
            stubs=stubs,
            guard=guard,
            warnings=report.warnings,
            tasks=report.tasks,
            lanes=report.lanes,
            run=previous.run if previous else 0,
            branch=previous.branch if previous else 0,
            step=step,
            time=time,
            code=code,
            changed=patch.changed_keys(before["state"], values["state"]),
            input=move.input if isinstance(move, Start) else None,
            decision=decisions[0] if decisions else None,
            more_decisions=tuple(decisions[1:]),
            changes=move.changes if isinstance(move, Edit) else (),
            update=move.update if isinstance(move, Edit) else None,
            skips_question=isinstance(move, Start) and move.skips_question,
        )
        self.supplied.add_files(worker.sources.files)
        calls = self._recorder.take(StepEnd(finished, events))
        return NewCheckpoint(checkpoint, values, changes, events, calls, worker.graph)


def _events_of(report: StepReport, move: Move, decisions: list[Decision]) -> list[Event]:
    """Returns the events that stand for a move and for its outcome."""
    events: list[Event] = []
    if isinstance(move, Start):
        events.append(InputEvent("", resolve(move.input)))
    elif isinstance(move, Edit):
        events += [
            EditEvent("", format_path(c.path, c.scope), resolve(c.value), _how(c))
            for c in move.changes
        ]
        if update := move.update:
            events += _update_events(update.as_node, update.values)
    for decision in decisions:
        asked, answer = decision.interrupt, resolve(decision.answer)
        events.append(DecisionEvent(asked.path, decision.number, answer, task=asked.task))
        events += _update_events("", decision.update or {})
    events += [warning.as_event() for warning in report.warnings]
    events += [InterruptEvent(i.path, i.id, i.payload, task=i.task) for i in report.interrupts]
    if held := report.held:
        events.append(HeldEvent(held.node, held.tool, held.effect))
    if failure := report.failure:
        events.append(ErrorEvent(failure.node, failure.message, task=failure.task))
    return events


def _how(change: Change) -> Literal["set", "remove"]:
    return "remove" if change.removes else "set"


def _update_events(node: str, values: dict[str, Json]) -> list[Event]:
    return [EditEvent(node, format_path([key]), resolve(values[key]), "update") for key in values]
