"""A thread is a conversation in a framework's own database. Importing one makes it a run."""

from dataclasses import dataclass
from typing import Literal

from graphdebug.core.checkpoints import Status
from graphdebug.core.events import Task
from graphdebug.core.values import Json

NOT_SAVED = "<not kept in the database>"
"""Stands for an input, a payload or an answer that the framework overwrote or never saved."""
IMPORTED_FROM = "imported from thread "
"""The start of the notice that marks an imported run. It is stored data, so never reword it."""


@dataclass(frozen=True, slots=True)
class SavedCall:
    """A model's reply or a tool's result that a thread holds as a message."""

    node: str
    task: Task | None
    type: Literal["model", "tool"]
    name: str
    request: Json
    """A tool's arguments. Of a model's request, only the `api` is known."""
    shown: Json
    """The message, as a state shows it."""
    stored: Json
    """The message, as its engine encodes it."""


@dataclass(frozen=True, slots=True)
class ThreadFilter:
    """Which threads to list. One must fit every part that is set."""

    text: str = ""
    since: float | None = None
    metadata: tuple[tuple[str, str], ...] = ()
    """Each key, with its value as it was typed."""


@dataclass(frozen=True, slots=True)
class ThreadSummary:
    id: str
    status: Status | None = None
    """None if it can't be read and waits for no answer."""
    updated: float | None = None
    next: tuple[str, ...] = ()
    payloads: tuple[Json, ...] = ()
    problem: str = ""
    """Why it can't be imported into this graph, as far as its last checkpoint tells."""
    first_message: str | None = None


@dataclass(frozen=True, slots=True)
class ThreadPage:
    threads: tuple[ThreadSummary, ...] = ()
    has_more: bool = False
    unsearched: int = 0
    """How many threads were left out because the filter could not read them."""
