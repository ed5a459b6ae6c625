"""The records that the store returns."""

from dataclasses import dataclass
from typing import NamedTuple

from graphdebug.core.checkpoints import Checkpoint, Status
from graphdebug.core.launch import Launch
from graphdebug.core.values import Json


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
    """The keys `state`, `scopes`, `snapshot` and `tally` (the totals)."""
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


@dataclass(frozen=True, slots=True)
class StoredCall:
    """A model call, as it is recorded."""

    node: str
    slot: str
    fingerprint: str
    occurrence: int
    request: Json = None
    response: Json = None
    discarded: bool = False
    """True if its step failed or was stopped, so that the branch did not use this reply."""


class CallSite(NamedTuple):
    """Where a recorded call was made."""

    id: int
    branch: int
    step: int
    occurrence: int
    discarded: bool
