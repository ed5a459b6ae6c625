"""Every name that LangGraph and LangChain do not promise to keep.

Beyond this module, only the attributes listed in `Loop` and `LoopTask` are read.
"""

import contextlib
import copy
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, Protocol

from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_RESUMING,
    CONFIG_KEY_RUNTIME,
    CONFIG_KEY_TASK_ID,
    ERROR,
    INTERRUPT,
    NO_WRITES,
    NULL_TASK_ID,
    PUSH,
    RESUME,
    RETURN,
    TASKS,
)
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph._internal._typing import MISSING
from langgraph.channels import UntrackedValue
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.pregel import main

from graphdebug.engines.imports import when_imported

__all__ = ["ERROR", "INTERRUPT", "MISSING", "NO_WRITES", "NULL_TASK_ID", "RESUME", "RETURN"]

HANDLED_ERROR = "__error_source_node__"
CONTROL_WRITES = (ERROR, HANDLED_ERROR, INTERRUPT, RESUME)
NO_ID = "placeholder-id"

Writes = Sequence[tuple[str, Any]]

_OBSERVER = "__graphdebug_observer"
# These keep only a pointer in a checkpoint, but take their whole value back.
_REBUILT_CHANNELS = ("DeltaChannel", "TranscriptChannel")


class LoopTask(Protocol):
    id: str
    name: str
    input: Any
    path: tuple[Any, ...]
    writes: Writes


class Loop(Protocol):
    """One call of one graph, root or nested."""

    checkpoint: dict[str, Any]
    checkpoint_metadata: dict[str, Any]
    checkpointer: object
    channels: Mapping[str, Any]
    specs: Mapping[str, Any]
    stream_keys: str | Sequence[str]
    tasks: dict[str, LoopTask]
    config: dict[str, Any]
    is_nested: bool
    status: str
    stop: int


class Observer(Protocol):
    def entered(self, loop: Loop) -> bool:
        """Before its input is read. False leaves this loop unwatched."""

    def ticked(self, loop: Loop, *, pausing: bool) -> None:
        """Between two steps, with the next one's tasks in `loop.tasks`."""

    def called(self, loop: Loop, caller: LoopTask, task: LoopTask) -> None:
        """Before a `@task` starts."""

    def wrote(self, loop: Loop, task_id: str, writes: Writes) -> None:
        """A task has finished, asked or raised."""

    def handed_over(self, loop: Loop) -> None:
        """A subgraph has ended with a Command for its parent."""

    def raised_interrupt(self, interrupt: Any, frames: Iterator[FrameType]) -> None: ...

    def streamed(self, value: Any) -> None: ...


def observed_by(observer: Observer) -> dict[str, Any]:
    """What to add to a run's `configurable`."""
    _install()
    return {_OBSERVER: observer}


def namespace_of(loop: Loop) -> str:
    return str(loop.config[CONF].get(CONFIG_KEY_CHECKPOINT_NS, ""))


def caller_of(loop: Loop) -> str | None:
    """The id of the task that called a nested graph."""
    return loop.config[CONF].get(CONFIG_KEY_TASK_ID)  # type: ignore[no-any-return]


def current_task_id() -> str | None:
    return _current(CONFIG_KEY_TASK_ID)  # type: ignore[no-any-return]


def start_afresh(loop: Loop) -> None:
    """Make a nested graph take its input, though its parent is resuming."""
    loop.config = {**loop.config, CONF: {**loop.config[CONF], CONFIG_KEY_RESUMING: False}}


def is_sent(task: LoopTask) -> bool:
    """Whether a Send or a call made it, so that its input is not the state."""
    return bool(task.path[0] == PUSH)


def as_saved(writes: Writes) -> Writes:
    """A task writes its answers anew at each `interrupt()`, and only the last list is whole."""
    last = {write[0]: write for write in writes if write[0] in CONTROL_WRITES}
    return [*(write for write in writes if write[0] not in last), *last.values()]


def tracked_only(writes: Writes, specs: Mapping[str, Any]) -> Writes:
    """A saver is never given an untracked value, whether it is written or sent to a node."""
    return [
        (channel, _sent_without_untracked(value, specs) if channel == TASKS else value)
        for channel, value in writes
        if not isinstance(specs.get(channel), UntrackedValue)
    ]


def targets_of(writes: Writes) -> list[str]:
    """The nodes that a task's writes lead to."""
    return [
        value.node if channel == TASKS else channel.rpartition(":")[2]
        for channel, value in writes
        if channel == TASKS or channel.startswith(("branch:to:", "join:"))
    ]


def restorable_value(loop: Loop, key: str) -> Any:
    """What `from_checkpoint` needs to rebuild a channel with no history, or MISSING."""
    channel = loop.channels[key]
    if key == TASKS:
        return [_sent_without_untracked(send, loop.specs) for send in channel.checkpoint()]
    if type(channel).__name__ in _REBUILT_CHANNELS:
        return channel.get() if channel.is_available() else MISSING
    return channel.checkpoint()


def functions_of(runnable: Any) -> tuple[Any, Any] | None:
    """The sync and async function that a node wraps, if it wraps a function."""
    if isinstance(runnable, RunnableSeq):
        runnable = runnable.steps[0]
    return (runnable.func, runnable.afunc) if isinstance(runnable, RunnableCallable) else None


def contents_of(store: Any) -> tuple[dict[Any, dict[str, Any]], dict[Any, dict[str, Any]]]:
    """An InMemoryStore's items and their vectors, each by namespace and then by key."""
    return store._data, store._vectors


def is_task(value: object) -> bool:
    return type(value).__name__ == "_TaskFunction"


def stream_tokens() -> None:
    """Make chat models stream inside a watched graph, as `stream_mode="messages"` does."""
    when_imported("langchain_core.language_models.chat_models", _stream_chat_models)
    when_imported("langchain_openai.chat_models.base", _keep_usage)


def _sent_without_untracked(send: Any, specs: Mapping[str, Any]) -> Any:
    if not isinstance(getattr(send, "arg", None), dict):
        return send
    send, items = copy.copy(send), send.arg.items()
    send.arg = {key: item for key, item in items if not isinstance(specs.get(key), UntrackedValue)}
    return send


def _current(key: str) -> Any:
    config = var_child_runnable_config.get()
    return config.get("configurable", {}).get(key) if config else None


class _Observed:
    """Goes in front of both of LangGraph's loop classes."""

    _observer: Observer | None = None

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
            self._observer.ticked(self, pausing=False)
        return bool(has_tasks)

    def after_tick(self: Any) -> None:
        with _noting_static_pause(self):
            super().after_tick()  # type: ignore[misc]

    def put_writes(self: Any, task_id: str, writes: Writes, **options: Any) -> None:
        super().put_writes(task_id, writes, **options)  # type: ignore[misc]
        if self._observer and writes:
            self._observer.wrote(self, task_id, writes)

    def _suppress_interrupt(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
        if self._observer and isinstance(error, ParentCommand):
            self._observer.handed_over(self)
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
    def __init__(self, observer: Observer, inner: Callable[[Any], None]) -> None:
        self._observer, self._inner = observer, inner

    def __call__(self, value: Any) -> None:
        self._observer.streamed(value)
        self._inner(value)


def _share_custom_stream(loop: Any, observer: Observer) -> None:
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

    def observed_push(loop: Any, caller: LoopTask, *arguments: Any, **options: Any) -> Any:
        task = accept_push(loop, caller, *arguments, **options)
        if task and getattr(loop, "_observer", None):
            loop._observer.called(loop, caller, task)
        return task

    def observed_interrupt(error: GraphInterrupt, interrupts: Any = ()) -> None:
        initialise(error, interrupts)
        if observer := _current(_OBSERVER):
            for interrupt in interrupts:
                observer.raised_interrupt(interrupt, _frames_in_task(sys._getframe(1)))

    # The async loop calls its base class's method directly, so a subclass would not see it.
    base.accept_push = observed_push
    GraphInterrupt.__init__ = observed_interrupt  # type: ignore[method-assign, assignment]


def _frames_in_task(frame: FrameType | None) -> Iterator[FrameType]:
    while frame and not frame.f_globals.get("__name__", "").startswith("langgraph.pregel"):
        yield frame
        frame = frame.f_back


def _stream_chat_models(module: ModuleType) -> None:
    should_stream = module.BaseChatModel._should_stream
    tap = SimpleNamespace(tap_output_iter=iter, tap_output_aiter=aiter)

    def streams_if_watched(model: Any, *, run_manager: Any = None, **options: Any) -> Any:
        # LangChain's fake models drop their tool calls when they stream.
        is_fake = model._stream.__module__.endswith("fake_chat_models")
        # A structured reply is not for reading as it comes, and streaming one prints warnings.
        if _current(_OBSERVER) and not (is_fake or options.get("response_format")):
            run_manager = SimpleNamespace(handlers=[tap])
        return should_stream(model, run_manager=run_manager, **options)

    module.BaseChatModel._should_stream = streams_if_watched


def _keep_usage(module: ModuleType) -> None:
    """A plain reply says how many tokens it took, and a streamed one only if it is asked to."""
    asks_for_usage = module.BaseChatOpenAI._should_stream_usage

    def asks_unless_told_not_to(model: Any, stream_usage: Any = None, **options: Any) -> Any:
        is_our_stream = model.stream_usage is None and not model.streaming
        if stream_usage is None and is_our_stream and _current(_OBSERVER):
            return True
        return asks_for_usage(model, stream_usage, **options)

    module.BaseChatOpenAI._should_stream_usage = asks_unless_told_not_to
