"""One arrival of the framework at a model call, a tool call or a pause."""

import concurrent.futures
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from graphdebug.core.graph import path_of
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation, Unstorable
from graphdebug.engines.calls import Call, DependsOnMore
from graphdebug.engines.loops.context import SharedContext
from graphdebug.engines.loops.hooks import current_place
from graphdebug.engines.loops.journal import JournalEntry
from graphdebug.engines.loops.questions import ToolQuestion
from graphdebug.engines.loops.steps import ModelStep, ToolStep


@dataclass(frozen=True, slots=True)
class Pause:
    questions: Sequence[ToolQuestion]
    needs_all: bool


class ToolStepCall(Call):
    """A tool's step as a Call, so that it can be recorded, stubbed or held."""

    type = "tool"
    may_await = True

    def __init__(
        self, step: ToolStep, context: SharedContext, answers: Sequence[Json], *, has_asked: bool
    ) -> None:
        """`has_asked` is True if the tool raised the question itself, and so acts on the answer."""
        self.name, self.remote = step.name, step.remote
        self.has_run = False
        self._step, self._context, self._before = step, context, context.encode()
        self._answers = answers
        self._taken = 0 if has_asked else len(answers)

    def request(self) -> Json:
        return self._step.args

    def run(self) -> Any:
        self.has_run = True
        self._taken = len(self._answers)
        return self._step.run()

    def encode(self, result: Any) -> Json:
        if self._step.asks(result):
            raise DependsOnMore
        before, after = self._before, self._context.encode()
        changed = [key for key in before | after if before.get(key, ()) != after.get(key, ())]
        return {
            "result": self._step.encode(result),
            "before": {key: before[key] for key in changed if key in before},
            "after": {key: after[key] for key in changed if key in after},
        }

    def replay(self, stored: Json) -> Any:
        now = self._context.encode()
        for key in stored["before"] | stored["after"]:
            if now.get(key, ()) != stored["before"].get(key, ()):
                raise Unstorable(f"it changed {key or 'the context'}, which had another value then")
        kept = {key: value for key, value in now.items() if key not in stored["before"]}
        self._context.restore(kept | stored["after"])
        return self._step.decode(stored["result"])

    def stub(self, value: Json) -> Any:
        return self._step.stub(value)

    def fail(self, error: Exception) -> Any:
        return self._step.fail(error)

    def is_bystander(self) -> bool:
        # A tool that has written can't be started again, which an inner agent's question needs.
        return bool(self._step.inner_agent and current_place.get().hooks)

    def answers(self) -> Sequence[Any]:
        return self._answers

    def answers_taken(self) -> int:
        return self._taken

    def question_in(self, error: BaseException) -> Json:
        if self._step.asks(error):
            raise DependsOnMore
        return None

    def interrupt(self, question: Json = None) -> None:
        self._taken += 1


@dataclass(eq=False)
class Visit:
    step: ModelStep | ToolStep | Pause
    parent: "Visit | None"
    """The tool that it runs in."""
    gate: concurrent.futures.Future[JournalEntry | None] = field(
        default_factory=concurrent.futures.Future
    )
    """Gets the journal's entry to end with, or None if the call is to run."""
    is_step: bool = True
    """False if it is only a part of its parent's step."""
    call: ToolStepCall | None = None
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
