"""The saver through which LangGraph reads a snapshot, and a node its thread's history."""

import datetime
import functools
import itertools
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint, CheckpointTuple
from langgraph.constants import START

from graphdebug.core.values import Json
from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.langgraph.graph_state import GraphState
from graphdebug.engines.langgraph.snapshot import Snapshot

PastSnapshots = Callable[[], Iterable[tuple[float, Json]]]
"""Returns the time and the snapshot of each of the branch's checkpoints, oldest first."""


class SnapshotSaver(BaseCheckpointSaver[int]):
    """A read-only saver. Checkpoints are copied from the running loops, so `put` does nothing."""

    def __init__(self, snapshot: Snapshot, past: PastSnapshots = tuple) -> None:
        super().__init__()
        self._snapshot, self._past = snapshot, past

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        where = config["configurable"]
        latest = self._snapshot.graph_states.get(where.get("checkpoint_ns", ""))
        if latest is None:
            return None
        if where.get("checkpoint_id") not in (None, latest.checkpoint["id"]):
            return next(self.list(config), None)
        return _as_tuple(latest, time.time(), config)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        return itertools.islice(self._matching(config or {}, filter or {}, before), limit)

    def put(self, config: RunnableConfig, *_: Any, **__: Any) -> RunnableConfig:
        return config

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        pass

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(
        self, config: RunnableConfig | None, **options: Any
    ) -> AsyncIterator[CheckpointTuple]:
        for saved in self.list(config, **options):
            yield saved

    async def aput(self, config: RunnableConfig, *_: Any, **__: Any) -> RunnableConfig:
        return config

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        pass

    def _matching(
        self, config: RunnableConfig, metadata: dict[str, Any], before: RunnableConfig | None
    ) -> Iterator[CheckpointTuple]:
        """Yields the newest first, each with its values as a saver would give them."""
        where = config["configurable"]
        history = self._history(where.get("checkpoint_ns", ""))
        newer = before["configurable"].get("checkpoint_id") if before else None
        for parent, key in reversed([*itertools.pairwise([None, *history])]):
            if key and where.get("checkpoint_id") in (None, key) and not (newer and key >= newer):
                graph_state, moment = history[key]
                saved = _as_tuple(graph_state.as_saved(), moment, config, parent)
                if all(saved.metadata.get(name) == value for name, value in metadata.items()):
                    yield saved

    def _history(self, namespace: str) -> dict[str, tuple[GraphState, float]]:
        """Returns a graph's checkpoints by their ids, oldest first, each with its time."""
        snapshots = [(moment, Snapshot.from_json(data)) for moment, data in self._past()]
        history: dict[str, tuple[GraphState, float]] = {}
        values: dict[str, Json] = {}
        for moment, snapshot in [*snapshots, (time.time(), self._snapshot)]:
            if not (graph_state := snapshot.graph_states.get(namespace)):
                continue
            if given := graph_state.given:
                values = {**values, START: given["input"]}
                at_input = GraphState(graph_state.scope, given["checkpoint"], values, {})
                history.setdefault(given["checkpoint"]["id"], (at_input, moment))
            key, values = graph_state.checkpoint["id"], graph_state.values
            history[key] = graph_state, history.get(key, (None, moment))[1]
        return history


def serve_thread_from(ours: Callable[[], SnapshotSaver], saver: object, thread: str) -> None:
    """Makes the graph's own saver answer reads of the run's thread from the current branch."""

    def read(name: str, own: Callable[..., Any], config: Any, **options: Any) -> Any:
        is_ours = config and str(config["configurable"].get("thread_id")) == str(thread)
        method = getattr(ours(), name) if is_ours else own
        return method(config, **options)

    if isinstance(saver, BaseCheckpointSaver):
        for name in ("get_tuple", "aget_tuple", "list", "alist"):
            setattr(saver, name, functools.partial(read, name, getattr(saver, name)))


def _as_tuple(
    graph_state: GraphState, moment: float, config: RunnableConfig, parent: str | None = None
) -> CheckpointTuple:
    checkpoint, where = decode(graph_state.checkpoint), config["configurable"]
    source = checkpoint.pop("source", "loop")
    metadata: Any = {"source": source, "step": checkpoint.pop("step"), "parents": {}}
    checkpoint["ts"] = datetime.datetime.fromtimestamp(moment, datetime.UTC).isoformat()
    checkpoint["channel_values"] = graph_state.restored_values()
    address = {"thread_id": where["thread_id"], "checkpoint_ns": where.get("checkpoint_ns", "")}
    return CheckpointTuple(
        {"configurable": {**address, "checkpoint_id": checkpoint["id"]}},
        cast(Checkpoint, checkpoint),
        metadata,
        {"configurable": {**address, "checkpoint_id": parent}} if parent else None,
        [*graph_state.pending_writes()],
    )
