"""The saver through which LangGraph reads a snapshot."""

import datetime
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from graphdebug.engines.langgraph.codec import decode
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
        if graph_state is None or where.get("checkpoint_id") not in (
            None,
            graph_state.checkpoint["id"],
        ):
            return None
        checkpoint = decode(graph_state.checkpoint)
        metadata: CheckpointMetadata = {
            "source": "loop",
            "step": checkpoint.pop("step"),
            "parents": {},
        }
        checkpoint["ts"] = datetime.datetime.now(datetime.UTC).isoformat()
        checkpoint["channel_values"] = {
            key: decode(value) for key, value in graph_state.values.items()
        }
        address = {"thread_id": where["thread_id"], "checkpoint_ns": namespace}
        return CheckpointTuple(
            {"configurable": {**address, "checkpoint_id": checkpoint["id"]}},
            cast(Checkpoint, checkpoint),
            metadata,
            pending_writes=list(graph_state.pending_writes()),
        )

    def list(self, config: RunnableConfig | None, **_: Any) -> Iterator[CheckpointTuple]:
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
