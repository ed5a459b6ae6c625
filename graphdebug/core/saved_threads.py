"""A thread is a conversation in a framework's own database. Importing one makes it a run."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Status
from graphdebug.core.values import Json

NOT_KEPT = "<not kept in the database>"
"""Stands for an input, a payload or an answer that the framework overwrote or never saved."""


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


@dataclass(frozen=True, slots=True)
class ThreadPage:
    threads: tuple[ThreadSummary, ...] = ()
    has_more: bool = False
