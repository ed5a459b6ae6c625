"""What an engine adds to its interface if it can read its framework's own databases."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from graphdebug.core.checkpoints import Rest
from graphdebug.core.events import Event
from graphdebug.core.moves import Move
from graphdebug.core.saved_threads import Page
from graphdebug.engines.base import Capture


class Copied(NamedTuple):
    """A checkpoint of a thread, as the engine would have reported it had it run the graph."""

    move: Move
    rest: Rest
    capture: Capture
    events: list[Event]
    time: float


class Threads(Protocol):
    """One database. Each method raises UsageError, with no password in it, if it can't read it."""

    def page(self, skip: int, size: int) -> Page:
        """Paused threads first, and then the newest."""

    def copy(self, thread: str, keep: Callable[[Copied], None]) -> None:
        """Give `keep` each checkpoint, oldest first. No node runs."""


@runtime_checkable
class ReadsThreads(Protocol):
    def threads_in(self, database: str) -> Threads:
        """`database` is an absolute path or a URL."""
