"""A node's work in progress, and the hooks through which a caller can follow it."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from graphdebug.runtime.context import Context
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.state import Values


@dataclass(frozen=True, slots=True)
class Interrupt:
    """A question that waits for an answer."""

    id: str
    node: str
    payload: Any
    response_schema: Any = None


@dataclass(slots=True)
class NodeTask:
    """A node that is due or running. An agent's task takes several steps."""

    node: str
    answers: list[Any] = field(default_factory=list)
    """The answers for the running step, in the order of its `interrupt()` calls."""
    question: Interrupt | None = None
    memory: Any = None
    """What the node keeps between its steps."""
    updates: list[Values] = field(default_factory=list)
    """Its updates, held back until the nodes that run beside it have finished."""
    targets: list[str] | None = None
    """The nodes that it leads to, or None until it has finished."""
    seconds: float = 0.0

    @property
    def can_run(self) -> bool:
        return self.targets is None and self.question is None


class StepObserver:
    """Receives what happens inside a step, on the thread where it happens. It may step in."""

    def run_node(self, attempt: "Attempt", state: Any, run: Callable[[], Any]) -> Any:
        """Called to take one step of a node."""
        return run()

    def run_tool(
        self,
        attempt: "Attempt",
        call: ToolCall,
        state: Any,
        run: Callable[[], Any],
        *,
        takes_state: bool,
    ) -> Any:
        """Called to run a tool."""
        return run()

    def run_stand_in(self, node: str, request: list[Message], run: Callable[[], Any]) -> Any:
        """Called to get a stand-in's reply. It may change `request` first."""
        return run()

    def on_token(self, node: str, text: str) -> None:
        """Called when a piece of a model's reply has arrived."""

    def on_notice(self, node: str, text: str) -> None:
        """Called with a warning about a reply that the node still uses."""

    def on_stand_in(
        self, node: str, request: Sequence[Message], reply: Message, seconds: float
    ) -> None:
        """Called when a stand-in has replied in place of a model."""

    def on_tool(self, node: str, call: ToolCall, outcome: Any, seconds: float) -> None:
        """Called when a tool has returned `outcome`, or raised it."""

    def on_interrupt(self, question: Interrupt) -> None:
        """Called when `interrupt()` is about to pause its caller."""

    def on_held_update(self, update: Values) -> None:
        """Called before an update is held back. Raising fails only that node."""

    def apply_held_update(
        self, node: str, values: Values, update: Values, apply: Callable[[Values, Values], Values]
    ) -> Values:
        """Called at the end of a round, to return `apply(values, update)`."""
        return apply(values, update)


@dataclass(slots=True, eq=False)
class Attempt:
    """One try at one step of a task. It changes the task only once it is accepted."""

    task: NodeTask
    context: Context
    observer: StepObserver
    number: int
    question_id: str
    """The id that a new question would get."""
    answers_used: int = 0
    question: Interrupt | None = None


current_attempt: ContextVar[Attempt | None] = ContextVar("graphdebug_attempt", default=None)
