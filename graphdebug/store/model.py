"""The records that the store returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from graphdebug.core.calls import CallType, ReplySource
from graphdebug.core.checkpoints import BranchKind, Checkpoint, Status
from graphdebug.core.events import Task
from graphdebug.core.launch import Launch
from graphdebug.core.paths import BESIDE_STATE, with_default
from graphdebug.core.records import from_json
from graphdebug.core.values import Json

KEPT_NAME = "check of "
"""The start of the name of each branch that `check` has kept."""


class Ref(NamedTuple):
    """A branch: `3.2` is the second branch of run 3."""

    run: int
    branch: int

    def __str__(self) -> str:
        return f"{self.run}.{self.branch}"


@dataclass(frozen=True, slots=True)
class Branch:
    ref: Ref
    parent: int | None
    """The number of the branch that it came from."""
    fork: int
    """The last step that it shares with its parent, or -1."""
    tip: int
    status: Status
    name: str = ""

    @property
    def is_kept_by_check(self) -> bool:
        return self.name.startswith(KEPT_NAME)


@dataclass(frozen=True, slots=True)
class StoredRun:
    number: int
    launch: Launch
    created: float
    summary: str
    """The start of its first input."""
    branches: tuple[Branch, ...]


@dataclass(frozen=True, slots=True)
class LoadedCheckpoint:
    """A checkpoint with its values. Checkpoints share their parts, so never change them."""

    checkpoint: Checkpoint
    values: dict[str, Json]
    """The keys `state`, `scopes`, `snapshot` and `tally` (the totals), and optional ones."""
    base: int = 0
    """The last step whose values were stored whole, and not as a patch."""
    allowance: int = 0
    """The bytes of patches that may follow before the values are stored whole again."""

    @property
    def state(self) -> dict[str, Json]:
        return self.values["state"]  # type: ignore[no-any-return]

    @property
    def scopes(self) -> dict[str, Json]:
        """The state of each running subgraph, by its path."""
        return self.values["scopes"]  # type: ignore[no-any-return]

    @property
    def store(self) -> dict[str, Json]:
        """The items of the graph's long-term store, by namespace and then by key."""
        return self.values.get("store", {})  # type: ignore[no-any-return]

    @property
    def globals(self) -> dict[str, Json]:
        """The globals that steps have changed, by module and then by name."""
        return self.values.get("globals", {})  # type: ignore[no-any-return]

    def globals_beside(self, other: "LoadedCheckpoint") -> dict[str, Json]:
        """Returns the globals, plus the imported value of each that has changed only in `other`."""
        values = self.globals
        for path, value in other.values.get("imported", ()):
            values = with_default(values, path, value)
        return values

    @property
    def beside_state(self) -> dict[str, Json]:
        """The store and the globals, by the scope that stands for each."""
        return {scope: self.values.get(key, {}) for scope, key in BESIDE_STATE.items()}

    def task_of(self, scope: str) -> Task | None:
        """Returns the parallel task in which a running subgraph runs."""
        task = self.values.get("scope_tasks", {}).get(scope)
        return from_json(Task, task) if task else None


@dataclass(frozen=True, slots=True)
class StoredCall:
    """A call of a model, a tool or a node, or some I/O, as it is recorded."""

    node: str
    slot: str
    fingerprint: str
    occurrence: int
    """Counts the equal calls at this slot along the branch, from 1. I/O goes by its order."""
    request: Json = None
    response: Json = None
    discarded: bool = False
    """True if its step failed or was stopped, so that the branch did not use this reply."""
    type: CallType = "model"
    name: str = ""
    task: str = ""
    """The path of its parallel task."""
    source: ReplySource = "live"
    changes: dict[str, str] = field(default_factory=dict)
    """The `model` and `system` that were sent in place of the request's own."""
    is_approximate: bool = False
    """True if it got the recording of a request with another clock, timing or generated id."""
    is_loose: bool = False
    """True if, in a test, its request differs between runs, so that any at its node matches."""
    sees_state: bool = False
    """True for a tool whose result may depend on the state too."""
    id: str = ""
    """Unique along a branch. Its events have it as their `call`."""
    step: int = 0
    writes: bool = False
    """True for I/O that writes, and for an MCP tool that may."""
    code: str = ""
    """For a tool or a node: a digest of the code that it could run, or the code's version."""
    thread_point: str = ""
    """For a call that was read from a thread: a digest of the conversation that led to it."""


@dataclass(frozen=True, slots=True)
class Intent:
    """A write that was let through. It is stored first, and deleted once a checkpoint covers it.

    So an intent that is still stored belongs to a step that will run again if the branch continues.
    """

    number: int
    node: str
    task: str
    tool: str | None
    fingerprint: str
    effect: str
    code: str
    """As for a StoredCall."""
    response: Json = None
    """The call's outcome, if it has ended."""

    @property
    def has_result(self) -> bool:
        """True if its call ended in a way that a retry can use in place of writing again."""
        return bool(self.response) and self.response["ending"] in ("returned", "asked")


class Standing(NamedTuple):
    """A branch's kind, whether a command is running it, and its unfinished writes."""

    kind: BranchKind
    is_running: bool
    intents: list[Intent]


class CallSite(NamedTuple):
    """Where a recorded call was made."""

    id: int
    branch: int
    step: int
    occurrence: int
    discarded: bool
