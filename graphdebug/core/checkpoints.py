"""Checkpoints, and the interrupts, decisions, edits and failures that they hold."""

from dataclasses import dataclass, field
from typing import Literal

from graphdebug.core.events import WarningEvent
from graphdebug.core.graph import Edge, Source, path_of
from graphdebug.core.values import Json

Kind = Literal["input", "step", "interrupt", "decision", "edit", "failure"]
Status = Literal["done", "paused", "stopped", "failed"]


@dataclass(frozen=True, slots=True)
class Interrupt:
    id: str
    """Stays the same when the same question is asked again, after an edit or in a replay."""
    node: str
    """The node's own name."""
    payload: Json = None
    scope: tuple[str, ...] = ()
    """The subgraphs around the node, outermost first."""
    state: Json = None
    """The innermost subgraph's state, where there is one."""
    schema: Json = None
    """The declared JSON Schema of the answer."""
    stack: tuple[Source, ...] = ()
    """The user's functions that led to the `interrupt()` call, innermost first."""
    unanswerable: str = ""
    """Why no answer can pass this interrupt, if none can."""
    needs_edit: bool = False
    """True if it takes no answer, but an edit of the state can get past it."""

    @property
    def path(self) -> str:
        return path_of("/".join(self.scope), self.node)

    @property
    def call_site(self) -> tuple[str, tuple[int, ...]]:
        """Identifies the `interrupt()` call in the source, as one node may have several."""
        return self.path, tuple(frame.at for frame in self.stack)


@dataclass(frozen=True, slots=True)
class Decision:
    number: int
    interrupt: Interrupt
    answer: Json = None


@dataclass(frozen=True, slots=True)
class Change:
    """One value that an edit sets."""

    path: tuple[str | int, ...]
    value: Json = None
    scope: str | None = None
    """The subgraph whose state it is in, "" for the root, or None for all that have the key."""


@dataclass(frozen=True, slots=True)
class Failure:
    message: str
    node: str = ""
    traceback: str = ""
    """The user's own frames only."""
    source: Source | None = None
    """The innermost function of the user's, with the line that raised in `at`."""
    locals: dict[str, str] = field(default_factory=dict)
    """That function's variables, each as a line of JSON that may be cut."""

    def __str__(self) -> str:
        return f"{self.node}: {self.message}" if self.node else self.message


@dataclass(frozen=True, slots=True)
class GraphWarning:
    """A warning about the graph, such as an effect that will happen again on resume."""

    node: str
    message: str
    file: str = ""
    line: int = 0

    def as_event(self) -> WarningEvent:
        return WarningEvent(self.node, self.message, self.file, self.line)


@dataclass(frozen=True, slots=True)
class StepReport:
    """What an engine reports at a checkpoint, apart from the state and the snapshot."""

    kind: Kind
    status: Status = "stopped"
    """`stopped` means that the graph can continue without an input or an answer."""
    finished: tuple[str, ...] = ()
    """The paths of the nodes that finished in this step."""
    next: tuple[str, ...] = ()
    """The paths of the nodes that run next, or that wait or failed."""
    next_tools: tuple[str, ...] = ()
    """The tools that the next step is about to call."""
    edges: tuple[Edge, ...] = ()
    """The edges taken in this step."""
    interrupts: tuple[Interrupt, ...] = ()
    static_pause: bool = False
    """The graph itself stops here, and takes no answer."""
    failure: Failure | None = None
    warnings: tuple[GraphWarning, ...] = ()

    @property
    def ends_move(self) -> bool:
        """True if the engine has returned, and is not waiting to take the next step."""
        return self.status != "stopped" or self.static_pause


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoint(StepReport):
    """A stored point between two steps, without its values. It never changes."""

    run: int = 0
    branch: int = 0
    """The branch that made it. Later branches may share it."""
    step: int = 0
    time: float = 0.0
    code: str = ""
    """The version of the graph's source that made it."""
    changed: tuple[str, ...] = ()
    """The keys of the root state that differ from the parent's."""
    input: Json = None
    decision: Decision | None = None
    changes: tuple[Change, ...] = ()
    """What an edit set."""


@dataclass(frozen=True, slots=True)
class CheckpointValues:
    """The graph's values at a checkpoint. Checkpoints share their parts, so never change them."""

    state: dict[str, Json]
    snapshot: Json
    scopes: dict[str, Json] = field(default_factory=dict)
    """The state of each running subgraph, by its path."""

    def to_json(self) -> dict[str, Json]:
        return {"state": self.state, "scopes": self.scopes, "snapshot": self.snapshot}


NO_VALUES = CheckpointValues({}, None)
"""The values of a graph before its first input."""
