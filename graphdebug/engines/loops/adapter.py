"""What an engine supplies about its framework and about the user's agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from graphdebug.core.engine_specs import EngineSpec
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.engines.loops.context import SharedContext
from graphdebug.engines.loops.messages import Passage, checked_messages
from graphdebug.engines.loops.turn import Turn

_MESSAGES = {"type": "array", "items": {"type": "object"}}


@dataclass(frozen=True, slots=True)
class ToolInfo:
    name: str
    function: Any = None
    approval: Literal["", "always", "sometimes"] = ""
    agents: Sequence[Any] = ()
    """The agents that it runs."""


@dataclass(frozen=True, slots=True)
class AgentInfo:
    name: str
    model: str = ""
    tools: Sequence[ToolInfo] = ()
    handoffs: Sequence[Any] = ()
    helpers: Sequence[Any] = ()
    """Other agents that it uses, such as a guardrail's."""
    has_unlisted_tools: bool = False
    """True if some tools are known only when it runs, as an MCP server's are."""


class TurnEnd(NamedTuple):
    history: list[Json]
    """The whole conversation, in the framework's own form."""
    output: Any
    agent: str
    """The agent with which the next turn starts."""


class Adapter(ABC):
    spec: EngineSpec
    root: Any
    """The user's agent."""
    context_key = "context"
    """The framework's word for the context, and its key in the state."""
    context_type: Any = None
    """None if the agent declares none. It then gets `--context` as it is."""
    shares_context = True
    """False if the tools get only copies of a program's own context, so it is not rewound."""
    input_schema: Json = {"type": "object", "properties": {"messages": _MESSAGES}}

    @abstractmethod
    def inspect(self, agent: Any) -> AgentInfo:
        """Describes `root`, or an agent that another description has named."""

    @abstractmethod
    async def run(self, turn: Turn) -> TurnEnd:
        """Runs a whole turn, from `turn.history` and with `turn.context`.

        Whenever the framework pauses, it gets the answers from `turn.ask`, and resumes.
        """

    @abstractmethod
    def passages(self, history: Sequence[Json]) -> Iterator[Passage]:
        """Splits a conversation in the framework's form, and says how each part is shown."""

    @abstractmethod
    def items_for(self, message: Json) -> list[Json]:
        """Returns the framework's form of a message that is given as a state shows it."""

    def new_context(self, given: Json) -> SharedContext:
        """Returns the context as a run starts with it. `given` is the value of `--context`."""
        return SharedContext(self.context_key, self.context_type, given)

    def lets_tool_run(self, answer: Json) -> bool:
        """Returns True if the tool that was asked about runs after this answer."""
        return answer["type"] in ("approve", "edit")

    def with_input(self, history: list[Json], given: Json) -> list[Json]:
        """Returns the conversation plus a turn's input. Raises UsageError without a message."""
        if not (isinstance(given, dict) and given.keys() == {"messages"} and given["messages"]):
            raise UsageError(
                f"an agent takes a message, not {brief(given, 40)}. Give one, as in --input Hello"
            )
        added = map(self.items_for, checked_messages(given["messages"]))
        return [*history, *(item for items in added for item in items)]
