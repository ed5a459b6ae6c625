"""Turns what a worker reports into stored checkpoints."""

import time

from graphdebug.core import patch
from graphdebug.core.budget import EventBudget
from graphdebug.core.checkpoints import Checkpoint, Decision
from graphdebug.core.events import Event
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.paths import format_path
from graphdebug.core.protocol import EMPTY_VALUES, Message
from graphdebug.core.records import from_json
from graphdebug.debugger.queries.totals import EMPTY_TOTALS, count
from graphdebug.debugger.remote.connection import WorkerConnection
from graphdebug.debugger.session.calls import CallRecorder
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.store.writer import NewCheckpoint

_NOTHING_YET = {**EMPTY_VALUES, "tally": EMPTY_TOTALS}


class Journal:
    """Holds the events of the running step until its checkpoint comes."""

    def __init__(self, recorder: CallRecorder) -> None:
        self.listener = Listener()
        self._recorder = recorder
        self._events: list[Event] = []
        self._budget = EventBudget()

    def note(self, event: Event) -> None:
        if event.kind == "model":
            self._recorder.note(event)
        if admitted := self._budget.admit(event):
            if admitted.kind != "token":
                self._events.append(admitted)
            self.listener.on_event(admitted)

    def forget(self) -> None:
        """Drop what a stopped step left, since the next checkpoint is on another path."""
        self._recorder.discard()
        self._recorder.take()
        self._events.clear()

    def entry(
        self, reply: Message, move: Move, parent: LoadedCheckpoint | None, worker: WorkerConnection
    ) -> NewCheckpoint:
        checkpoint = from_json(Checkpoint, reply["rest"])
        before = parent.values if parent else _NOTHING_YET
        checkpoint.step = parent.checkpoint.step + 1 if parent else 0
        checkpoint.time, checkpoint.code = time.time(), worker.code
        if checkpoint.failure:
            self._recorder.discard(but=checkpoint.finished)
            checkpoint.next = checkpoint.next or (parent.checkpoint.next if parent else ())
        match move:
            case Start():
                checkpoint.input = move.input
            case Edit():
                checkpoint.changes = move.changes
            case Answer() if parent:
                asked = next(i for i in parent.checkpoint.interrupts if i.id == move.interrupt)
                checkpoint.decision = Decision(before["tally"]["decisions"] + 1, asked, move.value)
        if checkpoint.kind != "step":
            for event in _events_of(checkpoint):
                self._events.append(event)
                self.listener.on_event(event)
        events, self._events, self._budget = self._events, [], EventBudget()
        changes = reply["patch"] + count(before["tally"], checkpoint, events)
        values = patch.apply(before, changes)
        checkpoint.changed = patch.changed_keys(before["state"], values["state"])
        return NewCheckpoint(
            checkpoint, values, changes, events, self._recorder.take(), worker.graph
        )


def _events_of(checkpoint: Checkpoint) -> list[Event]:
    events = [Event("input", "", {"input": checkpoint.input})] if checkpoint.kind == "input" else []
    if decision := checkpoint.decision:
        data = {"number": decision.number, "answer": decision.answer}
        events.append(Event("decision", decision.interrupt.path, data))
    for change in checkpoint.changes:
        data = {"path": format_path(change.path, change.scope), "value": change.value}
        events.append(Event("edit", "", data))
    events += [warning.as_event() for warning in checkpoint.warnings]
    for interrupt in checkpoint.interrupts:
        data = {"id": interrupt.id, "payload": interrupt.payload}
        events.append(Event("interrupt", interrupt.path, data))
    if failure := checkpoint.failure:
        events.append(Event("error", failure.node, {"text": failure.message}))
    return events
