"""One arrival of the framework at a model call, a tool call or a pause."""

import concurrent.futures
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from graphdebug.core.graph import path_of
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.loops.calls import ToolCall
from graphdebug.engines.loops.journal import Entry
from graphdebug.engines.loops.questions import Question
from graphdebug.engines.loops.steps import ModelStep, ToolStep


@dataclass(frozen=True, slots=True)
class Pause:
    questions: Sequence[Question]
    needs_all: bool


@dataclass(eq=False)
class Visit:
    step: ModelStep | ToolStep | Pause
    parent: "Visit | None"
    """The tool that it runs in."""
    gate: concurrent.futures.Future[Entry | None] = field(default_factory=concurrent.futures.Future)
    """Gets the journal's entry to end with, or None if the call is to run."""
    is_step: bool = True
    """False if it is only a part of its parent's step."""
    call: ToolCall | None = None
    opening: int | None = None
    """The index of the journal's entry that opens it."""
    is_repeat: bool = False
    """True if it has ended before, and runs again only to catch up."""
    hooks: Sequence[str] = ()
    """The ids of the hooks that it runs in. Catching up skips it with any of them."""
    changes: Sequence[Json] = ()
    """What it did to its step's `reaches`."""
    has_ended: bool = False
    outcome: Any = None
    """Its result or its exception."""

    @property
    def scope(self) -> str:
        return self.parent.path if self.parent else ""

    @property
    def path(self) -> str:
        if isinstance(self.step, Pause):
            return self.scope
        name = self.step.name if isinstance(self.step, ToolStep) else self.step.agent
        return path_of(self.scope, name)

    @property
    def key(self) -> Json:
        """The key that identifies this call in the journal."""
        step = self.step
        if isinstance(step, Pause):
            return ["pause", ", ".join(sorted(each.tool for each in step.questions))]
        if isinstance(step, ToolStep):
            return ["tool", self.path, step.call_id]
        return ["model", self.path]

    @property
    def location(self) -> TaskLocation:
        return TaskLocation(self.path, self.path, f"{self.path}#{id(self)}")

    @property
    def has_steps_inside(self) -> bool:
        """True for a running tool until it writes, as catching up would repeat that write."""
        if not (self.is_step and isinstance(self.step, ToolStep)) or self.has_ended:
            return False
        return not (self.call and self.call.has_written)


current_visit = ContextVar[Visit | None]("graphdebug_visit", default=None)


def describe_key(key: Json) -> str:
    wording = {"pause": "a question about {}", "tool": "a call of {}", "model": "{}'s model call"}
    return wording[key[0]].format(key[1])
