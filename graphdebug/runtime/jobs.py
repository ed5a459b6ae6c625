"""Runs one step of each node that is due: directly, on an event loop, or on threads."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from graphdebug.core.clock import clock
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.graph import StateGraph
from graphdebug.runtime.nodes import NodeProgress
from graphdebug.runtime.routes import Exits
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, current_attempt


class Job:
    """One step of one node, with its routers. It works on its own view of the state."""

    def __init__(
        self, graph: StateGraph[Any], exits: Exits, attempt: Attempt, values: Values
    ) -> None:
        self._graph, self._exits = graph, exits
        self._state = graph.schema.view(values)
        self._started = 0.0
        self.node = graph.nodes[attempt.task.node]
        self.attempt = attempt
        self.values = values
        self.updates: list[Values] = []
        self.memory: Any = None
        self.targets: list[str] | None = None
        self.error: BaseException | None = None
        self.seconds = 0.0

    def start(self) -> Awaitable[NodeProgress] | None:
        """Does all that needs no event loop. Pass a returned awaitable to `finish`."""
        self._started = clock.now()
        token = current_attempt.set(self.attempt)
        try:
            attempt, state = self.attempt, self._state
            progress: NodeProgress | Awaitable[NodeProgress] = attempt.observer.run_node(
                attempt, state, lambda: self.node.step(state, attempt)
            )
            if not isinstance(progress, NodeProgress):
                return progress
            self._settle(progress)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.error = error
        finally:
            current_attempt.reset(token)
            self.seconds = clock.now() - self._started
        return None

    async def finish(self, pending: Awaitable[NodeProgress]) -> None:
        token = current_attempt.set(self.attempt)
        try:
            self._settle(await pending)
        except BaseException as error:
            task = asyncio.current_task()
            cancelled = isinstance(error, asyncio.CancelledError) and task and task.cancelling()
            if cancelled or isinstance(error, KeyboardInterrupt):
                raise
            self.error = error
        finally:
            current_attempt.reset(token)
            self.seconds = clock.now() - self._started

    def _settle(self, progress: NodeProgress) -> None:
        if self.attempt.question:
            return
        context = self.attempt.context
        self._apply(self._graph.schema.assignments(self._state, self.values) | progress.update)
        if progress.finished:
            self._apply(self.node.conclusion(self._view, progress.memory, context))
            self.targets = self._exits.follow(self._view, context, self._graph.nodes)
        else:
            self.memory = progress.memory

    def _apply(self, update: Values) -> None:
        if update:
            self.values = self._graph.schema.updated(self.values, update)
            self.updates.append(update)

    def _view(self) -> Any:
        return self._graph.schema.view(self.values)


async def run_together(jobs: list[Job]) -> None:
    """Runs jobs in parallel: async nodes on the running loop, and each other one on a thread."""
    loop = asyncio.get_running_loop()
    threads = ThreadPoolExecutor(len(jobs) or 1, "graphdebug-node")

    async def run(job: Job) -> None:
        if job.node.blocks:
            pending = await loop.run_in_executor(threads, contextvars.copy_context().run, job.start)
        else:
            pending = job.start()
        if pending:
            await job.finish(pending)

    try:
        await asyncio.gather(*map(run, jobs))
    finally:
        threads.shutdown(wait=False)


class JobRunner:
    """Runs jobs from sync code. Its event loop is made when first needed, and then kept."""

    def __init__(self, loop_factory: Callable[[], asyncio.AbstractEventLoop] | None = None) -> None:
        self._asyncio = asyncio.Runner(loop_factory=loop_factory or asyncio.new_event_loop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._asyncio.close()

    def run(self, jobs: list[Job], *, on_loop: bool = False) -> None:
        """Runs one step. With `on_loop`, even a lone sync node gets a thread, as in `aresume`."""
        if on_loop or len(jobs) > 1:
            self._on_loop(run_together, jobs)
        elif jobs and (pending := jobs[0].start()):
            self._on_loop(jobs[0].finish, pending)

    def _on_loop(self, function: Callable[[Any], Any], argument: Any) -> None:
        if asyncio._get_running_loop():
            raise GraphError(
                "async or parallel nodes can't be run by a sync call inside an event loop."
                " Await astart, aanswer or aresume instead"
            )
        self._asyncio.run(function(argument), context=contextvars.copy_context())
