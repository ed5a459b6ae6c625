"""The extra interface of an engine that can read its framework's own databases."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from graphdebug.core.checkpoints import CheckpointValues, StepReport
from graphdebug.core.events import Event
from graphdebug.core.moves import Move
from graphdebug.core.saved_threads import SavedCall, ThreadFilter, ThreadPage


class ImportedCheckpoint(NamedTuple):
    """A checkpoint of a thread, as the engine would have reported it had it run the graph."""

    move: Move
    report: StepReport
    values: CheckpointValues
    events: list[Event]
    time: float
    calls: tuple[SavedCall, ...]


class ThreadReader(Protocol):
    """Reads one database. Its methods raise UsageError, which never includes a password."""

    def page(self, skip: int, size: int, wanted: ThreadFilter) -> ThreadPage:
        """Returns a page of threads: the paused ones first, and then the newest."""

    def copy(self, thread: str, keep: Callable[[ImportedCheckpoint], None]) -> None:
        """Calls `keep` with each checkpoint, oldest first. No node runs."""


@runtime_checkable
class ReadsThreads(Protocol):
    def threads_in(self, database: str, headers: dict[str, str]) -> ThreadReader:
        """Returns a reader of `database`, which is an absolute path or a URL.

        `headers` go to a server, and nowhere else.
        """
