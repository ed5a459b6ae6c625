"""Collects the checkpoints of an imported thread, and marks those that can't be continued."""

import ast
import dataclasses
from collections.abc import Callable, Collection, Iterator
from typing import Any

from graphdebug.core.checkpoints import Change, CheckpointValues, Interrupt, Kind, StepReport
from graphdebug.core.events import Event, NodeEvent, NoticeEvent
from graphdebug.core.graph import Source
from graphdebug.core.moves import Continue, Edit, Move
from graphdebug.core.patch import changed_keys
from graphdebug.core.saved_threads import SavedCall
from graphdebug.core.syntax import tree_of
from graphdebug.core.values import Json
from graphdebug.engines.base import ImportedCheckpoint
from graphdebug.engines.calls import Call
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure

_MAX_HELPERS_DEEP = 3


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
                stack=_stack_of(each, self._structure),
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
        checkpoint = ImportedCheckpoint(
            move, report, values, self.events, self.time, tuple(self.calls)
        )
        self.events, self.calls = [], []
        self.last = report
        self._state = values.state
        self._keep(checkpoint)


def refusal_for(cause: str) -> str:
    return f"this imported checkpoint can't be replayed exactly: {cause}. Replay an earlier step"


def _stack_of(interrupt: Interrupt, structure: Structure) -> tuple[Source, ...]:
    """Finds in the source where a saved interrupt was raised, which a database does not say.

    Returns the stack of the one call in the node, its tools or its helpers that fits the payload.
    It is empty if no call fits, or if several do.
    """
    node = structure.nodes.get(interrupt.path)
    if node is None:
        return ()
    helpers = {helper.name: helper for helper in structure.helpers}
    starts = [node.source, *(helpers.get(tool) for tool in node.tools)]
    found = [
        stack
        for start in filter(None, starts)
        for stack in _stacks_from(start, helpers, interrupt.payload, _MAX_HELPERS_DEEP)
    ]
    return found[0] if len(found) == 1 else ()


def _stacks_from(
    source: Source, helpers: dict[str, Source], payload: Json, depth: int
) -> Iterator[tuple[Source, ...]]:
    for call, line in _calls_in(source):
        name = ast.unparse(call.func).rpartition(".")[2]
        frame = dataclasses.replace(source, at=line)
        if name == "interrupt":
            if not call.args or _may_give(call.args[0], payload):
                yield (frame,)
        elif depth and name in helpers:
            for inner in _stacks_from(helpers[name], helpers, payload, depth - 1):
                yield (*inner, frame)


def _calls_in(source: Source) -> list[tuple[ast.Call, int]]:
    tree = tree_of(source.text)
    calls = (each for each in (ast.walk(tree) if tree else ()) if isinstance(each, ast.Call))
    return [(call, source.line + call.lineno - 1) for call in calls]


def _may_give(expression: ast.expr, value: Json) -> bool:
    match expression:
        case ast.Constant(value=constant):
            return bool(constant == value)
        case ast.JoinedStr(values=parts):
            texts = (str(part.value) for part in parts if isinstance(part, ast.Constant))
            return isinstance(value, str) and all(text in value for text in texts)
        case ast.Dict(keys=keys, values=items):
            return isinstance(value, dict) and all(
                key.value in value and _may_give(item, value[key.value])
                for key, item in zip(keys, items, strict=True)
                if isinstance(key, ast.Constant)
            )
    return True
