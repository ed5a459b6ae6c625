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
    """With `forgetful`, each step is taken by a new engine that has only the stored snapshot."""

    def __init__(self, graph: Any, forgetful: bool = False, **launch: Any) -> None:
        self.graph, self.forgetful = graph, forgetful
        self.launch = Launch("flow.py", ".", "session-1", **launch)
        self.rests: list[StepReport] = []
        self.captures: list[CheckpointValues] = []
        self.events: list[Event] = []
        self._stored: list[bytes] = []
        self.load(None)

    @property
    def last(self) -> StepReport:
        return self.rests[-1]

    @property
    def state(self) -> Json:
        return self.captures[-1].state

    @property
    def path(self) -> list[str]:
        return [node for rest in self.rests for node in rest.finished]

    def emit(self, event: Event) -> None:
        self.events.append(event)

    def checkpoint(
        self, rest: StepReport, capture: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        self.rests.append(rest)
        self.captures.append(capture)
        self._stored.append(to_bytes([capture.state, capture.snapshot]))
        if self.forgetful and rest.status == "stopped":
            raise Abandoned

    def load(self, step: int | None = -1, graph: Any = None) -> None:
        """Put a new engine at a checkpoint."""
        self.graph = graph or self.graph
        self.engine = native.create(self.graph, self.launch, GraphLocation(".", "flow.py"), self)
        self.engine.restore(None if step is None else from_bytes(self._stored[step])[1])

    def move(self, move: Move) -> StepReport:
        while True:
            if self.forgetful and self.rests:
                self.load()
            with suppress(Abandoned):
                self.engine.move(move)
                break
            move = Continue()
        now = [to_bytes([capture.state, capture.snapshot]) for capture in self.captures]
        assert now == self._stored, "a capture was changed after it was reported"
        return self.last

    def answer(self, value: Json, index: int = 0) -> StepReport:
        return self.move(Answer(self.last.interrupts[index].id, value))
