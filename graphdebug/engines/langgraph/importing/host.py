"""Collects the checkpoints of an imported thread, and marks those that can't be continued."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

from graphdebug.core.checkpoints import Change, CheckpointValues, Kind, StepReport
from graphdebug.core.events import Event, NodeEvent, NoticeEvent
from graphdebug.core.moves import Continue, Edit, Move
from graphdebug.core.patch import changed_keys
from graphdebug.core.saved_threads import SavedCall
from graphdebug.core.values import Json
from graphdebug.engines.base import ImportedCheckpoint
from graphdebug.engines.calls import Call
from graphdebug.engines.langgraph.importing.stacks import stack_of
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure


class ImportHost:
    """The Host of the GraphCall that watches the saved steps."""

    def __init__(
        self, snapshot: Snapshot, structure: Structure, keep: Callable[[ImportedCheckpoint], None]
    ) -> None:
        self.time = 0.0
        self.refusal = ""
        """Why no move may start from the checkpoints reported from now on, or "" if one may."""
        self.gaps: dict[str, str] = {}
        """The `gap` of each running graph's step, by its namespace."""
        self.events: list[Event] = []
        self.calls: list[SavedCall] = []
        self.last: StepReport | None = None
        self._snapshot, self._structure, self._keep = snapshot, structure, keep
        self._state: dict[str, Json] = {}

    def emit(self, event: Event) -> None:
        if isinstance(event, NodeEvent):
            # The database does not say how long a node took.
            event = dataclasses.replace(event, ms=None)
        self.events.append(event)

    def call(self, call: Call) -> Any:
        return call.run()

    def set_catching_up(self, is_catching_up: bool) -> None:
        pass

    def should_stream(self, node: str) -> bool:
        return False

    def past_snapshots(self) -> tuple[()]:
        return ()

    def notify(self, text: str, node: str = "") -> None:
        self.emit(NoticeEvent(node, text))

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        interrupts = tuple(
            dataclasses.replace(
                each,
                stack=stack_of(each, self._structure),
                unanswerable=self._refusal or each.unanswerable,
            )
            for each in report.interrupts
        )
        # Whether a thread stopped at a static pause, or was killed there, is not saved.
        report = dataclasses.replace(report, static_pause=False, interrupts=interrupts)
        self._record(Continue(), report, values)

    def report_as(self, kind: Kind, move: Move | None = None) -> None:
        """Reports a checkpoint at which no node finished. With no move, it is an edit."""
        values = self._snapshot.capture(self._structure.specs)
        if move is None:
            keys = [key for key in changed_keys(self._state, values.state) if key in values.state]
            move = Edit(tuple(Change((key,), values.state[key], "") for key in keys))
        self._record(move, self._snapshot.report_as(kind), values)

    @property
    def gap(self) -> str:
        return next(filter(None, self.gaps.values()), "")

    @property
    def _refusal(self) -> str:
        return self.refusal or (self.gap and refusal_for(self.gap))

    def _record(self, move: Move, report: StepReport, values: CheckpointValues) -> None:
        # A saver keeps neither a run's step budget nor its untracked values.
        self._snapshot.end_run()
        refusal = {"refusal": self._refusal} if self._refusal else {}
        values = dataclasses.replace(values, snapshot=self._snapshot.to_json() | refusal)
        events, self.events, self.last, self._state = self.events, [], report, values.state
        calls, self.calls = tuple(self.calls), []
        self._keep(ImportedCheckpoint(move, report, values, events, self.time, calls))


def refusal_for(cause: str) -> str:
    return f"this imported checkpoint can't be replayed exactly: {cause}. Replay an earlier step"
