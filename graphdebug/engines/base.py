"""The interface between a framework and the debugger."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from graphdebug.core.checkpoints import CheckpointValues, StepReport
from graphdebug.core.events import Event
from graphdebug.core.graph import Graph
from graphdebug.core.moves import Move
from graphdebug.core.values import Json


class Abandoned(BaseException):
    """Raised where an engine waits, when the debugger wants no more of this move."""


class TaskLocation(NamedTuple):
    """Where in the graph some code is running."""

    node: str
    """The node's path."""
    slot: str
    """The path, plus what tells parallel tasks of one node apart. The same on every branch."""
    task: str
    """Names this one call of the node's function, or of a tool in an agent."""


class Host(Protocol):
    """What an engine may ask of the worker, from any thread."""

    def emit(self, event: Event) -> None: ...

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        """Stores a checkpoint, and blocks until the debugger asks for the next step.

        Raises Abandoned if the debugger never will. A report that is not `stopped`, or is a
        static pause, ends the move and does not block. `restarting` lists the tasks
        (`TaskLocation.task`) that start again from their first line when an interrupt is answered.
        """


class Engine(Protocol):
    """A graph in one framework. An engine knows nothing of branches."""

    def describe(self) -> Graph: ...

    def restore(self, snapshot: Json) -> None:
        """Go back to a snapshot, or with None to before the first input.

        It raises UsageError if this code can't go on from there: a node that is due to run is
        gone, or the state no longer fits.
        """

    def move(self, move: Move) -> None:
        """Make the move, and call `Host.checkpoint` at each checkpoint until one ends the move.

        Start, Answer and Edit first rest as `input`, `decision` and `edit`, before any node
        runs, with a snapshot that holds what they brought; then they go on. Before that rest
        they may refuse with UsageError. A node that raises or exits gives a `failure` rest,
        from which GoOn runs that step again with the same answers.
        """

    def has_running_nodes(self) -> bool:
        """Returns True if the user's code may be running or blocked at the checkpoint in hand.

        Threads can't be stopped safely, so the debugger ends the worker to abandon such a move.
        """

    def locate(self) -> TaskLocation | None:
        """Where the calling thread or task is, if it is inside a node."""
