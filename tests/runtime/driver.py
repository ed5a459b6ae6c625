"""Drives the native engine in this process, as the worker does."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from graphdebug.core.checkpoints import CheckpointValues, StepReport
from graphdebug.core.events import Event
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Continue, Move
from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.engines import native
from graphdebug.engines.base import Abandoned


class Driver:
    """Acts as the engine's host. With `forgetful`, a new engine takes each step from a snapshot."""

    def __init__(self, graph: Any, forgetful: bool = False, **launch: Any) -> None:
        self.graph, self.forgetful = graph, forgetful
        self.launch = Launch("flow.py", ".", "session-1", **launch)
        self.reports: list[StepReport] = []
        self.values: list[CheckpointValues] = []
        self.events: list[Event] = []
        self._stored: list[bytes] = []
        self.load(None)

    @property
    def last(self) -> StepReport:
        return self.reports[-1]

    @property
    def state(self) -> Json:
        return self.values[-1].state

    @property
    def path(self) -> list[str]:
        return [node for report in self.reports for node in report.finished]

    def emit(self, event: Event) -> None:
        self.events.append(event)

    def call(self, call):
        return call.run()

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        self.reports.append(report)
        self.values.append(values)
        self._stored.append(to_bytes([values.state, values.snapshot]))
        if self.forgetful and report.status == "stopped":
            raise Abandoned

    def load(self, step: int | None = -1, graph: Any = None) -> None:
        """Restores a new engine to a checkpoint."""
        self.graph = graph or self.graph
        self.engine = native.create(self.graph, self.launch, GraphLocation(".", "flow.py"), self)
        self.engine.restore(None if step is None else from_bytes(self._stored[step])[1])

    def move(self, move: Move) -> StepReport:
        while True:
            if self.forgetful and self.reports:
                self.load()
            with suppress(Abandoned):
                self.engine.move(move)
                break
            move = Continue()
        now = [to_bytes([values.state, values.snapshot]) for values in self.values]
        assert now == self._stored, "values were changed after they were reported"
        return self.last

    def answer(self, value: Json, index: int = 0) -> StepReport:
        return self.move(Answer(self.last.interrupts[index].id, value))
