"""Hooks an observer into LangGraph's loops and reducers, and makes its chat models stream."""

import contextlib
import functools
import operator
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, Protocol

from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_RUNTIME,
)
from langgraph.channels import BinaryOperatorAggregate
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.pregel import _retry, main

from graphdebug.engines.langgraph.private import (
    Loop,
    LoopTask,
    Writes,
    configured,
    order_of,
    raisers_of,
)
from graphdebug.engines.langgraph.private.calling import hook_node
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.mutations import fingerprint

_OBSERVER = "__graphdebug_observer"
_OnDropped = Callable[[str, str, Any], None]
"""Takes a task's id, a key, and the value that the task wrote to it."""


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
        with _noting_static_pause(self), _watching_reducers(self, self._observer.dropped):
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


@contextlib.contextmanager
def _watching_reducers(loop: Loop, on_dropped: _OnDropped) -> Iterator[None]:
    """Reports each write that a reducer ignores, for the keys that several tasks have written.

    A write of the value that the key has is not ignored. With one writer, the state itself shows
    what happened. No reducer is called more often than it would be.
    """
    writes: dict[str, deque[tuple[str, Any]]] = defaultdict(deque)
    if len(loop.tasks) > 1:
        for task in sorted(loop.tasks.values(), key=lambda task: order_of(task.path)):
            for key, value in task.writes:
                if isinstance(loop.channels.get(key), BinaryOperatorAggregate):
                    writes[key].append((task.id, value))
    reducers = {key: loop.channels[key].operator for key in writes if len(writes[key]) > 1}
    for key, reducer in reducers.items():
        loop.channels[key].operator = _watched(reducer, key, writes[key], on_dropped)
    try:
        yield
    finally:
        for key, reducer in reducers.items():
            loop.channels[key].operator = reducer


def _watched(
    reducer: Callable[[Any, Any], Any],
    key: str,
    writes: deque[tuple[str, Any]],
    on_dropped: _OnDropped,
) -> Callable[[Any, Any], Any]:
    def reduce(current: Any, update: Any) -> Any:
        if reducer is operator.add and type(current) is type(update) is list:
            result, is_dropped = current + update, not update
        else:
            before = fingerprint(current)
            result = reducer(current, update)
            is_dropped = fingerprint(result) == before != fingerprint(update)
        # A key's first value and an Overwrite do not come through the reducer.
        while writes and writes[0][1] is not update:
            writes.popleft()
        if writes:
            task_id, _ = writes.popleft()
            if is_dropped:
                on_dropped(task_id, key, update)
        return result

    return reduce


def stream_tokens(is_wanted: Callable[[], bool]) -> None:
    """Makes a watched graph's chat models stream, as `stream_mode="messages"` does.

    `is_wanted` is asked at each model call.
    """

    def is_forced() -> bool:
        return current_observer() is not None and is_wanted()

    for module, patch in (
        ("langchain_core.language_models.chat_models", _stream_chat_models),
        ("langchain_openai.chat_models.base", _keep_usage),
    ):
        when_imported(module, functools.partial(patch, is_forced))


def _stream_chat_models(is_forced: Callable[[], bool], module: ModuleType) -> None:
    should_stream = module.BaseChatModel._should_stream
    tap = SimpleNamespace(tap_output_iter=iter, tap_output_aiter=aiter)

    def streams_if_forced(model: Any, *, run_manager: Any = None, **options: Any) -> Any:
        # LangChain's fake models drop their tool calls when they stream.
        is_fake = model._stream.__module__.endswith("fake_chat_models")
        # A structured reply is not for reading as it comes, and streaming one prints warnings.
        if is_forced() and not (is_fake or options.get("response_format")):
            run_manager = SimpleNamespace(handlers=[tap])
        return should_stream(model, run_manager=run_manager, **options)

    module.BaseChatModel._should_stream = streams_if_forced


def _keep_usage(is_forced: Callable[[], bool], module: ModuleType) -> None:
    """Makes our streams ask for token usage, which an unstreamed reply always includes."""
    asks_for_usage = getattr(module.BaseChatOpenAI, "_should_stream_usage", None)
    if asks_for_usage is None:  # In langchain-openai 0.2, only a subclass has it.
        return

    def asks_unless_told_not_to(model: Any, stream_usage: Any = None, **options: Any) -> Any:
        is_our_stream = model.stream_usage is None and not model.streaming
        if stream_usage is None and is_our_stream and is_forced():
            return True
        return asks_for_usage(model, stream_usage, **options)

    module.BaseChatOpenAI._should_stream_usage = asks_unless_told_not_to
