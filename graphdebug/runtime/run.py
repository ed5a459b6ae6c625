"""Runs a graph in an ordinary program."""

import uuid
from collections.abc import Iterator, Mapping
from typing import Any, Generic, Self

from graphdebug.core.limits import MAX_STEPS
from graphdebug.runtime.context import Context
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.execution import Execution
from graphdebug.runtime.graph import StateGraph
from graphdebug.runtime.interrupts import checked_answer
from graphdebug.runtime.jobs import Job, JobRunner, run_together
from graphdebug.runtime.state import State
from graphdebug.runtime.tasks import Interrupt, StepObserver

_Input = Mapping[str, Any] | None


class Run(Generic[State]):
    """One run of a graph, over any number of turns.

    Each method runs until the turn ends or an interrupt waits. If a node raises, so does the
    method, and `resume` tries that step again.
    """

    def __init__(
        self, graph: StateGraph[State], context: Context | None = None, max_steps: int = MAX_STEPS
    ) -> None:
        context = context or Context(session=str(uuid.uuid4()))
        self._graph = graph.compile()
        self._execution = Execution(graph, context, StepObserver())
        self._max_steps = max_steps

    @property
    def state(self) -> State:
        if self._execution.values is None:
            raise GraphError("the run has no state yet. Call start first")
        return self._graph.schema.view(self._execution.state())

    @property
    def interrupts(self) -> list[Interrupt]:
        return self._execution.questions

    def start(self, input: _Input = None) -> Self:
        """Starts a turn. The input is an update of the state."""
        self._execution.begin(input)
        return self.resume()

    def answer(self, value: Any, interrupt: str | None = None) -> Self:
        """Answers the interrupt with that id, or else the first one, and continues."""
        self._record(value, interrupt)
        return self.resume()

    def resume(self) -> Self:
        with JobRunner() as runner:
            for jobs in self._steps():
                runner.run(jobs)
        return self

    async def astart(self, input: _Input = None) -> Self:
        self._execution.begin(input)
        return await self.aresume()

    async def aanswer(self, value: Any, interrupt: str | None = None) -> Self:
        self._record(value, interrupt)
        return await self.aresume()

    async def aresume(self) -> Self:
        for jobs in self._steps():
            await run_together(jobs)
        return self

    def _record(self, value: Any, interrupt: str | None) -> None:
        if not self.interrupts:
            raise GraphError("no interrupt is waiting. Call start to begin a turn")
        interrupt = interrupt or self.interrupts[0].id
        for question in self.interrupts:
            if question.id == interrupt:
                # Refused now, so that the caller can answer again.
                checked_answer(value, question.response_schema)
        self._execution.answer(interrupt, value)

    def _steps(self) -> Iterator[list[Job]]:
        """Yields the jobs of each step. The caller runs them before it asks for more."""
        execution, taken = self._execution, 0
        while execution.tasks and not execution.is_paused:
            if taken == self._max_steps:
                raise GraphError(
                    f"the graph has not ended after {taken:,} steps."
                    " Check its loops, or call resume to continue"
                )
            taken += 1
            yield (jobs := execution.jobs())
            if errors := execution.accept(jobs).errors:
                node, error = errors[0]
                error.add_note(f"in node {node}")
                raise error
