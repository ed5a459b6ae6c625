"""An open database, in one read-only transaction."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from graphdebug.core.errors import UsageError


@dataclass(frozen=True, slots=True)
class SaverDatabase:
    name: str
    """The name to use in messages. It never includes a password."""
    saver: BaseCheckpointSaver[Any]
    """The saver through which every value is read."""
    rows: Callable[..., list[Any]]
    """Runs a query with `?` for its parameters. A saver has no way to list ids without values."""
    writes_table: str

    def checkpoint(self, thread: str, namespace: str, checkpoint_id: str) -> CheckpointTuple:
        where = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        saved = self.saver.get_tuple({"configurable": where})
        assert saved, "its id was read in the same transaction"
        return saved


def not_checkpoints(name: str, cause: str) -> UsageError:
    return UsageError(
        f"{name} is not a LangGraph checkpoint database: {cause}."
        " Give the one that the graph's checkpointer writes to"
    )


def needs(packages: str, kind: str) -> UsageError:
    return UsageError(
        f"{sys.executable} can't read {kind} checkpoints. Run there: pip install {packages}"
    )
