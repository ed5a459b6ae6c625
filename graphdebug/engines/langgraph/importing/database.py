"""Where threads are read from: a saver's database, in one read-only transaction, or a server."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver

from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadFilter, ThreadPage
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.importing.listing import has_metadata, newest_checkpoints, page_of
from graphdebug.engines.langgraph.importing.steps import SavedStep

# The server's tables have `uuid` ids, where the savers' own have text.
_INDEX = """
    SELECT checkpoint_ns, CAST(checkpoint_id AS TEXT), CAST(parent_checkpoint_id AS TEXT), metadata
    FROM checkpoints WHERE thread_id = ?"""


class CheckpointRow(NamedTuple):
    namespace: str
    id: str
    parent: str | None
    metadata: dict[str, Any]


class ThreadSource(Protocol):
    @property
    def name(self) -> str:
        """The name to use in messages. It never includes a password."""

    @property
    def notices(self) -> Sequence[str]:
        """What the user should know of the thread that `index` has read."""

    def page(self, graph: Any, skip: int, size: int, wanted: ThreadFilter) -> ThreadPage: ...

    def index(self, thread: str) -> list[CheckpointRow]:
        """Returns a thread's checkpoints in every namespace. Call it before `step`."""

    def step(self, graph: Any, thread: str, namespace: str, checkpoint_id: str) -> SavedStep: ...


@dataclass(frozen=True, slots=True)
class SaverDatabase:
    name: str
    saver: BaseCheckpointSaver[Any]
    """The saver through which every value is read."""
    rows: Callable[..., list[Any]]
    """Runs a query with `?` for its parameters. A saver has no way to list ids without values."""
    writes_table: str
    notices: Sequence[str] = ()

    def page(self, graph: Any, skip: int, size: int, wanted: ThreadFilter) -> ThreadPage:
        def root_step(thread: str, checkpoint_id: str) -> SavedStep:
            return self.step(graph, thread, "", checkpoint_id)

        def is_tagged(thread: str) -> bool:
            # Each call of the graph brings its own metadata, and a later one may leave it out.
            return any(has_metadata(row.metadata, wanted) for row in self.index(thread))

        rows = newest_checkpoints(self.rows, self.writes_table, wanted.since)
        tagged = (row for row in rows if not wanted.metadata or is_tagged(row.thread))
        return page_of(tagged, root_step, skip, size, wanted)

    def index(self, thread: str) -> list[CheckpointRow]:
        return [
            CheckpointRow(
                namespace, key, parent, data if isinstance(data, dict) else json.loads(data or "{}")
            )
            for namespace, key, parent, data in self.rows(_INDEX, thread)
        ]

    def step(self, graph: Any, thread: str, namespace: str, checkpoint_id: str) -> SavedStep:
        where = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        saved = self.saver.get_tuple({"configurable": where})
        assert saved, "its id was read in the same transaction"
        return SavedStep(graph, self.saver, saved)


def no_such_thread(name: str, thread: str) -> UsageError:
    return UsageError(
        f"{name} has no thread {one_line(thread, 80)!r}. Leave --thread out to list its threads"
    )
