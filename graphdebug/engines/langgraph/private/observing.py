"""Hooks an observer into LangGraph's loops."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, Protocol

from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_RUNTIME,
)
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.pregel import _retry, main

from graphdebug.engines.langgraph.private import Loop, LoopTask, Writes, configured, raisers_of
from graphdebug.engines.langgraph.private.calling import hook_node
from graphdebug.engines.langgraph.private.reducers import watching_reducers

_OBSERVER = "__graphdebug_observer"


class LoopObserver(Protocol):
    def entered(self, loop: Loop) -> bool:
        """Called before a loop reads its input. Returns False to leave that loop unwatched."""

    def ticked(self, loop: Loop, *, pausing: bool) -> None:
        """Called between two steps, with the next step's tasks in `loop.tasks`."""

    def called(self, loop: Loop, caller: LoopTask, task: LoopTask) -> None:
        """Called before a `@task` starts."""

    def run_node(self, task_id: str, run: Callable[[], Any], is_async: bool) -> Any:
        """Called to run a task's own function. With `is_async`, `run` returns a coroutine."""

    def wrote(self, loop: Loop, task_id: str, writes: Writes) -> None:
        """Called when a task has finished, interrupted or raised."""

    def handed_over(self, loop: Loop, senders: set[str]) -> None:
        """Called when a subgraph has ended with a Command for its parent, from these tasks."""

    def attempt_failed(self, task_id: str, attempt: int, limit: int, error: Exception) -> None:
        """Called when a task has raised an error that its retry policy covers."""

    def dropped(self, task_id: str, key: str, value: Any) -> None:
        """Called when a reducer has ignored one of several writes to its key."""

    def raised_interrupt(self, interrupt: Any, frames: Iterator[FrameType]) -> None: ...

    def streamed(self, value: Any) -> None: ...


def observed_by(observer: LoopObserver) -> dict[str, Any]:
    """Installs the hooks, and returns the entries to add to a run's `configurable`."""
    _install()
    return {_OBSERVER: observer}


def current_observer() -> LoopObserver | None:
    return configured(_OBSERVER)  # type: ignore[no-any-return]


class _Observed:
    """A mixin that adds the hooks to LangGraph's sync and async loop classes."""

    _observer: LoopObserver | None = None

    def _first(self: Any, **options: Any) -> Any:
        observer = self.config[CONF].get(_OBSERVER)
        if observer and observer.entered(self):
            self._observer = observer
            _share_custom_stream(self, observer)
        return super()._first(**options)  # type: ignore[misc]

    def tick(self: Any) -> bool:
        with _noting_static_pause(self):
            has_tasks = super().tick()  # type: ignore[misc]
        if self._observer:
            for task in self.tasks.values():
                hook_node(task, self._observer.run_node)
            self._observer.ticked(self, pausing=False)
        return bool(has_tasks)

    def after_tick(self: Any) -> None:
        if not self._observer:
            super().after_tick()  # type: ignore[misc]
            return
        with _noting_static_pause(self), watching_reducers(self, self._observer.dropped):
            super().after_tick()  # type: ignore[misc]

    def put_writes(self: Any, task_id: str, writes: Writes, **options: Any) -> None:
        super().put_writes(task_id, writes, **options)  # type: ignore[misc]
        if self._observer and writes:
            self._observer.wrote(self, task_id, writes)

    def _suppress_interrupt(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
        if self._observer and isinstance(error, ParentCommand):
            self._observer.handed_over(self, raisers_of(error))
        return super()._suppress_interrupt(kind, error, traceback)  # type: ignore[misc]


@contextlib.contextmanager
def _noting_static_pause(loop: Any) -> Iterator[None]:
    try:
        yield
    except GraphInterrupt:
        if loop._observer:
            loop._observer.ticked(loop, pausing=True)
        raise


class _Writer:
    def __init__(self, observer: LoopObserver, inner: Callable[[Any], None]) -> None:
        self._observer, self._inner = observer, inner

    def __call__(self, value: Any) -> None:
        self._observer.streamed(value)
        self._inner(value)


def _share_custom_stream(loop: Any, observer: LoopObserver) -> None:
    # Asking for the `custom` stream instead would move every sync node to another thread.
    runtime = loop.config[CONF].get(CONFIG_KEY_RUNTIME)
    if runtime and not isinstance(runtime.stream_writer, _Writer):
        runtime = runtime.override(stream_writer=_Writer(observer, runtime.stream_writer))
        loop.config = {**loop.config, CONF: {**loop.config[CONF], CONFIG_KEY_RUNTIME: runtime}}


@functools.cache
def _install() -> None:
    for name in ("SyncPregelLoop", "AsyncPregelLoop"):
        setattr(main, name, type(name, (_Observed, getattr(main, name)), {}))
    base: Any = sys.modules["langgraph.pregel._loop"].PregelLoop
    accept_push, initialise = base.accept_push, GraphInterrupt.__init__
    should_retry_on = _retry._should_retry_on

    def observed_push(loop: Any, caller: LoopTask, *arguments: Any, **options: Any) -> Any:
        task = accept_push(loop, caller, *arguments, **options)
        if task and getattr(loop, "_observer", None):
            hook_node(task, loop._observer.run_node)
            loop._observer.called(loop, caller, task)
        return task

    def observed_interrupt(error: GraphInterrupt, interrupts: Any = ()) -> None:
        initialise(error, interrupts)
        if observer := current_observer():
            for interrupt in interrupts:
                observer.raised_interrupt(interrupt, _frames_in_task(sys._getframe(1)))

    def observed_retry(policy: Any, error: Exception) -> bool:
        is_covered, variables = should_retry_on(policy, error), sys._getframe(1).f_locals
        task = variables["task"]
        if is_covered and (observer := task.config[CONF].get(_OBSERVER)):
            observer.attempt_failed(task.id, variables["attempts"] + 1, policy.max_attempts, error)
        return is_covered

    _retry._should_retry_on = observed_retry  # type: ignore[assignment]
    # The async loop calls its base class's method directly, so a subclass would not see it.
    base.accept_push = observed_push
    GraphInterrupt.__init__ = observed_interrupt  # type: ignore[method-assign, assignment]


def _frames_in_task(frame: FrameType | None) -> Iterator[FrameType]:
    while frame and not frame.f_globals.get("__name__", "").startswith("langgraph.pregel"):
        yield frame
        frame = frame.f_back
