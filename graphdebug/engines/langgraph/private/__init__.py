"""Every name that LangGraph and LangChain do not promise to keep.

Beyond this package, only the attributes listed in `Loop` and `LoopTask` are read.
"""

import contextlib
import copy
import importlib
import traceback
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Protocol

from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal._constants import (
    CACHE_NS_WRITES,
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
from langgraph.pregel import main
from langgraph.runtime import Runtime

__all__ = ["ERROR", "INTERRUPT", "MISSING", "NO_WRITES", "NULL_TASK_ID", "RESUME", "RETURN"]

CACHED_WRITES = CACHE_NS_WRITES
HANDLED_ERROR = "__error_source_node__"
CONTROL_WRITES = (ERROR, HANDLED_ERROR, INTERRUPT, RESUME)
NO_ID = "placeholder-id"

Writes = Sequence[tuple[str, Any]]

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


def namespace_of_loop(loop: Loop) -> str:
    return str(loop.config[CONF].get(CONFIG_KEY_CHECKPOINT_NS, ""))


def caller_of(loop: Loop) -> str | None:
    """Returns the id of the task that called a nested graph."""
    return loop.config[CONF].get(CONFIG_KEY_TASK_ID)  # type: ignore[no-any-return]


def current_task_id() -> str | None:
    return configured(CONFIG_KEY_TASK_ID)  # type: ignore[no-any-return]


def start_afresh(loop: Loop) -> None:
    """Makes a nested graph take its input, although its parent is resuming."""
    loop.config = {**loop.config, CONF: {**loop.config[CONF], CONFIG_KEY_RESUMING: False}}


def is_sent(task: LoopTask) -> bool:
    """Returns True if a Send or a `@task` call made `task`, so that its input is not the state."""
    return bool(task.path[0] == PUSH)


def order_of(path: tuple[Any, ...]) -> str:
    """Returns a sort key for the order in which LangGraph applies the writes of a step's tasks."""
    return " ".join(f"{part:010}" if type(part) is int else str(part) for part in path[:3])


def final_writes(writes: Writes) -> Writes:
    """Returns `writes` as a saver keeps them, with only the last write to each control channel.

    A task writes its answers again at each `interrupt()`, and only the last list is complete.
    """
    last = {write[0]: write for write in writes if write[0] in CONTROL_WRITES}
    return [*(write for write in writes if write[0] not in last), *last.values()]


def tracked_only(writes: Writes, specs: Mapping[str, Any]) -> Writes:
    """Returns `writes` without untracked values, written or sent, which no saver is given."""
    return [
        (channel, _sent_without_untracked(value, specs) if channel == TASKS else value)
        for channel, value in writes
        if not isinstance(specs.get(channel), UntrackedValue)
    ]


def nodes_after(writes: Writes) -> list[str]:
    """Returns the nodes that a task's writes lead to."""
    return [
        value.node if channel == TASKS else channel.rpartition(":")[2]
        for channel, value in writes
        if channel == TASKS or channel.startswith(("branch:to:", "join:"))
    ]


def write_that_starts(node: str) -> tuple[str, Any]:
    """Returns the write that `Command(goto=node)` makes."""
    return f"branch:to:{node}", "__start__"


@contextlib.contextmanager
def watching_update(graph: Any) -> Iterator[Any]:
    """Yields a stand-in for a Loop, which gets the checkpoint that `update_state` makes.

    A saver is not given the whole of a channel that is rebuilt from its history.
    """
    loop = SimpleNamespace(
        config={CONF: {}}, checkpointer=graph.checkpointer, specs=graph.channels, stop=0
    )
    names = vars(main)
    create = names["create_checkpoint"]

    def watched(previous: Any, channels: Any, step: int, **options: Any) -> Any:
        loop.checkpoint, loop.channels = create(previous, channels, step, **options), channels
        return loop.checkpoint

    names["create_checkpoint"] = watched
    try:
        yield loop
    finally:
        names["create_checkpoint"] = create


def restorable_value(loop: Loop, key: str) -> Any:
    """Returns what `from_checkpoint` needs to rebuild a channel with no history, or MISSING."""
    channel = loop.channels[key]
    if key == TASKS:
        return [_sent_without_untracked(send, loop.specs) for send in channel.checkpoint()]
    if type(channel).__name__ in _REBUILT_CHANNELS:
        return channel.get() if channel.is_available() else MISSING
    return channel.checkpoint()


def functions_of(runnable: Any) -> tuple[Any, Any] | None:
    """Returns the sync and the async function that a node wraps, or None if it wraps none."""
    if isinstance(runnable, RunnableSeq):
        runnable = runnable.steps[0]
    return (runnable.func, runnable.afunc) if isinstance(runnable, RunnableCallable) else None


def store_contents(store: Any) -> tuple[dict[Any, dict[str, Any]], dict[Any, dict[str, Any]]]:
    """Returns an InMemoryStore's items and their vectors, each by namespace and then by key."""
    return store._data, store._vectors


def cache_of(loop: Loop) -> Any:
    return getattr(loop, "cache", None)


def cache_key_of(task: LoopTask) -> Any:
    return getattr(task, "cache_key", None)


def raisers_of(error: BaseException) -> set[str]:
    """Returns the ids of the tasks that `error` has passed through."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return {
        frame.f_locals["task"].id
        for frame in frames
        if frame.f_code.co_name in ("run_with_retry", "arun_with_retry")
        and frame.f_globals["__name__"].startswith("langgraph.")
    }


def execution_runtime(store: Any, context: Any) -> Any:
    """Returns the ServerRuntime that a factory gets for a run."""
    kind = importlib.import_module("langgraph_sdk.runtime")._ExecutionRuntime
    return kind(access_context="threads.create_run", store=store, context=context)


@contextlib.contextmanager
def as_current(config: Any, store: Any) -> Iterator[None]:
    """Makes `get_config` and `get_store` work outside a node, as they do in a server's factory."""
    added = {CONFIG_KEY_RUNTIME: Runtime(store=store), "__is_for_execution__": True}
    token = var_child_runnable_config.set(config | {CONF: config[CONF] | added})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def is_task(value: object) -> bool:
    return type(value).__name__ == "_TaskFunction"


def _sent_without_untracked(send: Any, specs: Mapping[str, Any]) -> Any:
    if not isinstance(getattr(send, "arg", None), dict):
        return send
    send, items = copy.copy(send), send.arg.items()
    send.arg = {key: item for key, item in items if not isinstance(specs.get(key), UntrackedValue)}
    return send


def configured(key: str) -> Any:
    """Returns a value from the `configurable` of the calling task."""
    config = var_child_runnable_config.get()
    return config.get("configurable", {}).get(key) if config else None
