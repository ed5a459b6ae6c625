"""The interface between a framework and the debugger."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from graphdebug.core.checkpoints import CheckpointValues, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, Task
from graphdebug.core.graph import Graph
from graphdebug.core.moves import Move
from graphdebug.core.saved_threads import SavedCall, ThreadFilter, ThreadPage
from graphdebug.core.values import Json
from graphdebug.engines.calls import Call


class Abandoned(BaseException):
    """Raised from `Host.checkpoint` to unwind a move that the debugger has given up."""


class CannotContinue(UsageError):
    """Refuses a Continue before its step has begun. Unlike a failure, it stores nothing."""


class Unstorable(Exception):
    """A value that a snapshot can't hold. The message names its type."""


class Refused(ConnectionError):
    """The debugger has blocked this request or connection."""


class TaskLocation(NamedTuple):
    """Where in the graph some code is running."""

    node: str
    """The node's path."""
    slot: str
    """The path, plus an index that tells a node's parallel tasks apart. Equal on all branches."""
    task: str
    """Identifies this one call of the node's function, or of a tool in an agent."""
    parallel: Task | None = None
    """The innermost parallel task around it."""


class Host(Protocol):
    """The worker's services to an engine. Any thread may call them."""

    def emit(self, event: Event) -> None: ...

    def call(self, call: Call) -> Any:
        """Runs a tool or a node, or ends it as its recording or a stub says.

        To hold it, this raises a BaseException, which the engine reports as a failure.
        """

    def set_catching_up(self, is_catching_up: bool) -> None:
        """Marks the time in which the user's code runs again, only to get back to a checkpoint."""

    def should_stream(self, node: str) -> bool:
        """Returns True if the debugger wants this node's chat models to stream in this step."""

    def past_snapshots(self) -> Iterable[tuple[float, Json]]:
        """Returns the time and the snapshot of each of the branch's checkpoints, oldest first."""

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        """Stores a checkpoint, and blocks until the debugger asks for the next step.

        Raises Abandoned if the debugger never will. A report that is not `stopped`, or is a static
        pause, ends the move and does not block. `restarting` lists the tasks (`TaskLocation.task`)
        that start again from their first line when an interrupt is answered.
        """


class Engine(Protocol):
    """Runs one graph of one framework. An engine knows nothing of branches."""

    def describe(self) -> Graph: ...

    def restore(self, snapshot: Json) -> None:
        """Restores a snapshot, or with None the state before the first input.

        Raises UsageError if this code can't continue from there: a node that is due to run is
        gone, or the state no longer fits.
        """

    def move(self, move: Move) -> None:
        """Makes the move, and calls `Host.checkpoint` at each checkpoint until one ends the move.

        Start, Answer and Edit first report an `input`, `decision` or `edit` checkpoint, before any
        node runs, whose snapshot includes the new value. Until then they may refuse with
        UsageError. A node that raises or exits gives a `failure` checkpoint, from which Continue
        runs that step again with the same answers.
        """

    def has_running_nodes(self) -> bool:
        """Returns True if the user's code may be running or blocked at the latest checkpoint.

        Threads can't be stopped safely, so the debugger ends the worker to abandon such a move.
        """

    def locate(self) -> TaskLocation | None:
        """Returns the location of the calling thread or task, or None outside a node."""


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
    """An engine that can read the threads in its framework's own databases."""

    def threads_in(self, database: str, headers: dict[str, str]) -> ThreadReader:
        """Returns a reader of `database`, which is an absolute path or a URL.

        `headers` go to a server, and nowhere else.
        """
