"""Checkpoints, and the interrupts, decisions, edits and failures that they hold."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from graphdebug.core.calls import Held, Stub
from graphdebug.core.events import Task, WarningEvent
from graphdebug.core.graph import Edge, Source, path_of
from graphdebug.core.records import to_json
from graphdebug.core.values import Json

Kind = Literal["input", "step", "interrupt", "decision", "edit", "failure", "held"]
Status = Literal["done", "paused", "stopped", "failed"]
BranchKind = Literal["live", "rerun", "dry"]
"""`live` if `run` or the screen began it. `dry` is a re-run that began with `--dry-run`."""
GuardKind = Literal["kernel", "portable"]
FailureCode = Literal["no_recording", "offline", "not_in_thread"]
"""Why the debugger failed a step: a call had no recording, or a connection was not allowed."""


# Our own JSON Schema keywords, which an engine may put in an interrupt's schema.
CURRENT = "x-current"
"""The value that is being edited."""
ALIASES = "x-aliases"
"""Other words that pick an option."""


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
    task: Task | None = None

    @property
    def path(self) -> str:
        return path_of("/".join(self.scope), self.node)

    @property
    def call_site(self) -> tuple[str, tuple[int, ...]]:
        """Identifies the `interrupt()` call in the source, as one node may have several.

        A function that asks again by calling itself stays at the same site.
        """
        lines: dict[tuple[str, int], int] = {}
        for frame in reversed(self.stack):
            while (frame.file, frame.line) in lines:
                lines.popitem()
            lines[frame.file, frame.line] = frame.at
        return self.path, tuple(reversed(lines.values()))


@dataclass(frozen=True, slots=True)
class Decision:
    number: int
    interrupt: Interrupt
    answer: Json = None
    goto: str = ""
    """A node that the graph was also sent to."""
    update: Json = None
    """Values that went through the state's reducers along with the answer."""


@dataclass(frozen=True, slots=True)
class Change:
    """One value that an edit sets."""

    path: tuple[str | int, ...]
    value: Json = None
    scope: str | None = None
    """The subgraph whose state it is in, "" for the root, or None for all that have the key."""
    removes: bool = False
    """True if the item or key at `path` is removed, and not set."""


@dataclass(frozen=True, slots=True)
class Update:
    """An update of the state as a program makes one: reducers and routers run."""

    values: Json
    as_node: str = ""
    """The node that it counts as coming from. By default the framework picks one."""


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
    task: Task | None = None
    code: FailureCode | None = None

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
    tasks: tuple[Task, ...] = ()
    """The parallel tasks that moved in this step."""
    lanes: tuple[str, ...] = ()
    """For each finished node, the forks around it, as `FORK.TASK FORK.TASK`, outermost first.

    FORK names a group of tasks that run side by side, and TASK is a number in that group.
    """

    held: Held | None = None
    """Why the step was not finished. Continuing runs it again, as after a failure."""
    kept: tuple[str, ...] = ()
    """The nodes whose work an unfinished step keeps, though they have no result. "" is no node."""

    @property
    def is_unfinished(self) -> bool:
        """True if the step failed or was held, so that continuing runs it again."""
        return self.failure is not None or self.held is not None

    @property
    def ends_move(self) -> bool:
        """True if the engine has returned, and is not waiting to take the next step."""
        return self.status != "stopped" or self.static_pause or self.held is not None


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
    more_decisions: tuple[Decision, ...] = ()
    """The other decisions of the same move, as `--answer-all` makes them."""
    changes: tuple[Change, ...] = ()
    """What an edit set."""
    update: Update | None = None
    """What an edit sent through the reducers, in place of `changes`."""
    skips_question: bool = False
    """True if the input was sent although the turn before it had not finished."""
    stubs: tuple[Stub, ...] = ()
    """The branch's stubs, as they were in this step."""
    guard: GuardKind | None = None
    """The guard that held unknown writes during this step. None if writes went out unasked."""

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return (self.decision, *self.more_decisions) if self.decision else ()

    def one_at_a_time(self) -> list[Self]:
        """Returns a copy for each of its decisions, or itself if it has none."""
        return [replace(self, decision=d, more_decisions=()) for d in self.decisions] or [self]

    @property
    def given(self) -> Json:
        """All that its input, decision or edit gave the graph, for comparing two moves."""
        made = self.decision
        edits = (*self.changes, *filter(None, [self.update]))
        answer = made and [[d.answer for d in self.decisions], made.goto, made.update]
        return [self.input, self.skips_question, answer, list(map(to_json, edits))]


class StopReason(NamedTuple):
    """Why a graph has stopped running. `stepped` means that it took the steps it was asked for.

    `misfit` means that a stored move no longer fitted, so the later ones were not made.
    """

    reason: Literal[
        "done",
        "paused",
        "failed",
        "held",
        "static pause",
        "breakpoint",
        "limit",
        "misfit",
        "stepped",
        "stopped",
    ]
    detail: str = ""


_OPTIONAL_VALUES = ("scope_tasks", "store", "unrewound", "globals", "imported")


@dataclass(frozen=True, slots=True)
class CheckpointValues:
    """The graph's values at a checkpoint. Checkpoints share their parts, so never change them."""

    state: dict[str, Json]
    snapshot: Json
    scopes: dict[str, Json] = field(default_factory=dict)
    """The state of each running subgraph, by its path."""
    scope_tasks: dict[str, Json] = field(default_factory=dict)
    """The Task of each running subgraph that is inside a parallel task, by its path."""
    store: dict[str, Json] = field(default_factory=dict)
    """The items of the graph's long-term store, by namespace and then by key."""
    unrewound: dict[str, Json] = field(default_factory=dict)
    """Its keys name the objects outside the state that steps use, and that are not rewound."""
    globals: dict[str, Json] = field(default_factory=dict)
    """The globals that steps have changed, by module and then by name."""
    imported: Json = ()
    """The path of each changed global, with its value as it was imported."""

    def to_json(self) -> dict[str, Json]:
        values = {"state": self.state, "scopes": self.scopes, "snapshot": self.snapshot}
        return values | {key: part for key in _OPTIONAL_VALUES if (part := getattr(self, key))}

    @classmethod
    def from_json(cls, values: dict[str, Json]) -> Self:
        optional = (values.get(key, {}) for key in _OPTIONAL_VALUES)
        return cls(values["state"], values["snapshot"], values["scopes"], *optional)


NO_VALUES = CheckpointValues({}, None)
"""The values of a graph before its first input."""
