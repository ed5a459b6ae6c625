"""What an engine adds to its interface if it can read its framework's own databases."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from graphdebug.core.checkpoints import CheckpointValues, StepReport
from graphdebug.core.events import Event
from graphdebug.core.moves import Move
from graphdebug.core.saved_threads import ThreadPage


class ImportedCheckpoint(NamedTuple):
    """A checkpoint of a thread, as the engine would have reported it had it run the graph."""

    move: Move
    report: StepReport
    values: CheckpointValues
    events: list[Event]
    time: float


class ThreadReader(Protocol):
    """One database. Each method raises UsageError, with no password in it, if it can't read it."""

    def page(self, skip: int, size: int) -> ThreadPage:
        """Paused threads first, and then the newest."""

    def copy(self, thread: str, keep: Callable[[ImportedCheckpoint], None]) -> None:
        """Give `keep` each checkpoint, oldest first. No node runs."""


@runtime_checkable
class ReadsThreads(Protocol):
    def threads_in(self, database: str) -> ThreadReader:
        """`database` is an absolute path or a URL."""
