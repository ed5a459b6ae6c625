"""What happens during a step: one class for each kind of event.

`node` is the node's path, or "" outside any node. `file` and `line` point to the user's code, where
it is on the stack. The field names are stored, and `show --events` prints them.

The classes generate only the methods that are used, because every command waits for this import.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json

EffectType = Literal["request", "connection", "process", "file"]


@dataclass(repr=False)
class InputEvent:
    kind: ClassVar = "input"
    node: str
    input: Json


@dataclass(repr=False)
class NodeEvent:
    """A node has finished."""

    kind: ClassVar = "node"
    node: str
    ms: float | None
    """None in an imported thread."""
    update: Json
    input: Json = MISSING
    """What the node was given, if that was not the state."""


@dataclass(repr=False)
class TokenEvent:
    """A piece of a streamed reply. It is shown as it arrives, and never stored."""

    kind: ClassVar = "token"
    node: str
    text: str


@dataclass(repr=False)
class ModelEvent:
    """A model call has ended. `messages` and `reply` are in the form that a state shows."""

    kind: ClassVar = "model"
    node: str
    model: str
    origin: Literal["live", "recorded", "stand-in"]
    request: Json
    messages: list[Json]
    reply: Json
    tokens: dict[str, int] | None
    """The `input` and `output` counts, if the server gave them."""
    ms: float
    url: str = ""
    error: str | None = None
    file: str = ""
    line: int = 0

    @property
    def total_tokens(self) -> int:
        return sum(filter(None, (self.tokens or {}).values()))


@dataclass(repr=False)
class ToolEvent:
    """A tool call has ended, with a result or an error."""

    kind: ClassVar = "tool"
    node: str
    name: str
    args: Json
    ms: float
    result: Json = MISSING
    error: Json = None


@dataclass(repr=False)
class EffectEvent:
    """A node has acted outside its state, as by sending a request or writing a file."""

    kind: ClassVar = "effect"
    node: str
    type: EffectType
    detail: str
    file: str = ""
    line: int = 0


@dataclass(repr=False)
class PrintEvent:
    kind: ClassVar = "print"
    node: str
    text: str
    stream: str


@dataclass(repr=False)
class CustomEvent:
    """A node has written to its framework's custom stream."""

    kind: ClassVar = "custom"
    node: str
    value: Json


@dataclass(repr=False)
class NoticeEvent:
    """A message from the debugger itself, as about a retry, a slow import or cut output."""

    kind: ClassVar = "notice"
    node: str
    text: str


@dataclass(repr=False)
class InterruptEvent:
    kind: ClassVar = "interrupt"
    node: str
    id: str
    payload: Json


@dataclass(repr=False)
class DecisionEvent:
    kind: ClassVar = "decision"
    node: str
    number: int
    answer: Json


@dataclass(repr=False)
class EditEvent:
    kind: ClassVar = "edit"
    node: str
    path: str
    value: Json


@dataclass(repr=False)
class WarningEvent:
    kind: ClassVar = "warning"
    node: str
    text: str
    file: str
    line: int


@dataclass(repr=False)
class ErrorEvent:
    kind: ClassVar = "error"
    node: str
    text: str


Event: TypeAlias = (
    InputEvent
    | NodeEvent
    | TokenEvent
    | ModelEvent
    | ToolEvent
    | EffectEvent
    | PrintEvent
    | CustomEvent
    | NoticeEvent
    | InterruptEvent
    | DecisionEvent
    | EditEvent
    | WarningEvent
    | ErrorEvent
)
