"""All that is needed to go on from a moment, and the saver through which LangGraph reads it."""

import datetime
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from graphdebug.core.values import Json
from graphdebug.engines.base import Capture
from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.langgraph.heads import Head, Specs
from graphdebug.engines.langgraph.memory import Memory


@dataclass(slots=True)
class Snapshot:
    heads: dict[str, Head] = field(default_factory=dict)
    """By checkpoint namespace. The root's is ""."""
    answers: dict[str, Json] = field(default_factory=dict)
    """By interrupt id, until the task that asked has taken its answer and written."""
    announced: list[str] = field(default_factory=list)
    """The `@task` calls of this step that a checkpoint has stopped before."""
    memory: Memory | None = None
    """The graph's store, where that is one which would not outlive the worker."""

    @classmethod
    def from_json(cls, data: Json) -> Self:
        if data is None:
            return cls()
        heads = {namespace: Head(**head) for namespace, head in data["heads"].items()}
        return cls(heads, data["answers"], data["announced"])

    def capture(self, specs: dict[str, Specs]) -> Capture:
        """`specs` has the channels of each graph that is known, by its scope."""
        states = {head.scope: head.state(specs.get(head.scope)) for head in self.under_way()}
        return Capture(states.pop("", {}), self.to_json(), states)

    def to_json(self) -> dict[str, Json]:
        heads = {name: head.to_json() for name, head in self.heads.items() if head.is_saved}
        data = {"heads": heads, "answers": self.answers, "announced": self.announced}
        return data | {"store": self.memory.changes()} if self.memory else data

    def under_way(self) -> list[Head]:
        """The root's head, and those of the subgraphs that have not ended."""
        return [head for namespace, head in self.heads.items() if head.due or not namespace]

    def drop_heads_inside(self, namespace: str) -> None:
        """A step has ended, and with it the subgraph calls of its tasks."""
        prefix = f"{namespace}|" if namespace else ""
        for inner in list(self.heads):
            # A subgraph that keeps its memory between calls has no task id in its namespace.
            if inner.startswith(prefix) and ":" in inner[len(prefix) :]:
                del self.heads[inner]

    def end_run(self) -> None:
        """As when LangGraph returns: the next call counts steps anew, with no untracked value."""
        for head in self.heads.values():
            head.midway = None


class SnapshotSaver(BaseCheckpointSaver[int]):
    """It only reads. Heads are taken from the running loops, so there is nothing to put."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        where = config["configurable"]
        namespace = where.get("checkpoint_ns", "")
        head = self._snapshot.heads.get(namespace)
        if head is None or where.get("checkpoint_id") not in (None, head.checkpoint["id"]):
            return None
        checkpoint = decode(head.checkpoint)
        metadata: CheckpointMetadata = {
            "source": "loop",
            "step": checkpoint.pop("step"),
            "parents": {},
        }
        checkpoint["ts"] = datetime.datetime.now(datetime.UTC).isoformat()
        checkpoint["channel_values"] = {key: decode(value) for key, value in head.values.items()}
        address = {"thread_id": where["thread_id"], "checkpoint_ns": namespace}
        return CheckpointTuple(
            {"configurable": {**address, "checkpoint_id": checkpoint["id"]}},
            cast(Checkpoint, checkpoint),
            metadata,
            pending_writes=list(head.pending_writes()),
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
