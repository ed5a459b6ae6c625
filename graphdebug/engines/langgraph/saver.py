"""The saver through which LangGraph reads a snapshot."""

import datetime
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.langgraph.private.observing import current_observer
from graphdebug.engines.langgraph.saved_types import with_saved_keys
from graphdebug.engines.langgraph.snapshot import Snapshot


class SnapshotSaver(BaseCheckpointSaver[int]):
    """A read-only saver. Checkpoints are copied from the running loops, so `put` does nothing."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        where = config["configurable"]
        namespace = where.get("checkpoint_ns", "")
        graph_state = self._snapshot.graph_states.get(namespace)
        if graph_state is None:
            return None
        if where.get("checkpoint_id") not in (None, graph_state.checkpoint["id"]):
            _report_read()
            return None
        checkpoint = decode(graph_state.checkpoint)
        metadata: CheckpointMetadata = {
            "source": "loop",
            "step": checkpoint.pop("step"),
            "parents": {},
        }
        checkpoint["ts"] = datetime.datetime.now(datetime.UTC).isoformat()
        checkpoint["channel_values"] = {
            key: with_saved_keys(decode(value)) for key, value in graph_state.values.items()
        }
        address = {"thread_id": where["thread_id"], "checkpoint_ns": namespace}
        return CheckpointTuple(
            {"configurable": {**address, "checkpoint_id": checkpoint["id"]}},
            cast(Checkpoint, checkpoint),
            metadata,
            pending_writes=[
                (task, channel, with_saved_keys(value))
                for task, channel, value in graph_state.pending_writes()
            ],
        )

    def list(self, config: RunnableConfig | None, **_: Any) -> Iterator[CheckpointTuple]:
        _report_read()
        if saved := config and self.get_tuple(config):
            yield saved

    def put(self, config: RunnableConfig, *_: Any, **__: Any) -> RunnableConfig:
        return config

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        pass

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(
        self, config: RunnableConfig | None, **_: Any
    ) -> AsyncIterator[CheckpointTuple]:
        for saved in self.list(config):
            yield saved

    async def aput(self, config: RunnableConfig, *_: Any, **__: Any) -> RunnableConfig:
        return config

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        pass


def watch_reads(saver: object, thread: str) -> None:
    """Reports a node that looks for its thread in the graph's own saver, which is never written."""

    def read(method: Callable[..., Any], config: Any, *arguments: Any, **options: Any) -> Any:
        if not config or config["configurable"].get("thread_id") == thread:
            _report_read()
        return method(config, *arguments, **options)

    if isinstance(saver, BaseCheckpointSaver):
        for name in ("get_tuple", "aget_tuple", "list", "alist"):
            setattr(saver, name, functools.partial(read, getattr(saver, name)))


def _report_read() -> None:
    if observer := current_observer():
        observer.read_history()
