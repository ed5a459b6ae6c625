"""What happens during a step: one class for each kind of event.

`node` is the node's path, or "" outside any node. `file` and `line` point to the user's code, where
it is on the stack. The field names are stored, and `show --events` prints them.

The classes generate only the methods that are used, because every command waits for this import.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from graphdebug.core.calls import CallType, ReplySource
from graphdebug.core.limits import MAX_EVENTS, MAX_LINE, MAX_OUTPUT
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json, to_bytes

EffectType = Literal["request", "connection", "process", "file", "database"]


@dataclass(frozen=True, slots=True)
class Task:
    """One of several parallel calls of a node, each with an input of its own."""

    number: int
    """Its place among the calls of that node in that step, from 1. It is the same in every run."""
    label: str
    """The value that tells its input from the others', or "" if there is none."""
    path: str
    """As in `work#2`, or `work#2/check#1` for a task inside another."""

    def __str__(self) -> str:
        return f"#{self.number} {self.label}" if self.label else self.path

    def holds(self, other: "Task | None") -> bool:
        """Returns True if `other` is this task, or runs inside it."""
        return other is not None and f"{other.path}/".startswith(f"{self.path}/")


def task_path(task: Task | None) -> str:
    """Returns the name under which a call's task is stored, which is "" outside any."""
    return task.path if task else ""


@dataclass(repr=False, eq=False)
class _InTask:
    task: Task | None = field(default=None, kw_only=True)
    """The innermost parallel task in which it happened."""


@dataclass(repr=False, eq=False)
class _OfCall(_InTask):
    call: str = field(default="", kw_only=True)
    """The id of its `StoredCall`, or "" if it has none."""


@dataclass(repr=False, eq=False)
class _OfIo(_OfCall):
    request: Json = field(default=None, kw_only=True)
    writes: bool = field(default=False, kw_only=True)


@dataclass(repr=False)
class InputEvent(_InTask):
    kind: ClassVar = "input"
    node: str
    input: Json


@dataclass(repr=False)
class NodeEvent(_InTask):
    """A node has finished."""

    kind: ClassVar = "node"
    node: str
    ms: float | None
    """None in an imported thread."""
    update: Json
    input: Json = MISSING
    """What the node was given, if that was not the state."""


@dataclass(repr=False)
class TaskEvent(_InTask):
    """A parallel task is due."""

    kind: ClassVar = "task"
    node: str
    input: Json
    """What it is given, without the keys that all the tasks share."""


@dataclass(repr=False)
class RetryEvent(_InTask):
    """An attempt has failed under a retry policy."""

    kind: ClassVar = "retry"
    node: str
    attempt: int
    max_attempts: int
    error: str


@dataclass(repr=False)
class CacheEvent(_InTask):
    """A node has not run, because its update was in the graph's cache."""

    kind: ClassVar = "cache"
    node: str


@dataclass(repr=False)
class DroppedEvent(_InTask):
    """One of several writes to a key in one step has had no effect, as its reducer ignored it."""

    kind: ClassVar = "dropped"
    node: str
    key: str
    value: Json


@dataclass(repr=False)
class TokenEvent(_InTask):
    """A piece of a streamed reply. It is shown as it arrives, and never stored."""

    kind: ClassVar = "token"
    node: str
    text: str


@dataclass(repr=False)
class ModelEvent(_OfCall):
    """A model call has ended. `messages` and `reply` are in the form that a state shows."""

    kind: ClassVar = "model"
    node: str
    model: str
    origin: ReplySource | Literal["stand-in"]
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
    edited: tuple[str, ...] = ()
    """The parts of the request that the user has changed: `model`, `system` or both."""
    approximate: bool = False
    """True if its recording is of a request with another clock, timing or generated id."""

    @property
    def total_tokens(self) -> int:
        return sum(filter(None, (self.tokens or {}).values()))


@dataclass(repr=False)
class ToolEvent(_OfCall):
    """A tool call has ended, with a result or an error."""

    kind: ClassVar = "tool"
    node: str
    name: str
    args: Json
    ms: float
    result: Json = MISSING
    error: Json = None
    origin: ReplySource = "live"
    writes: bool = False
    """True if it has a write that is no call of its own."""


@dataclass(repr=False)
class CallEvent(_OfIo):
    """A call that has had no effect: a read, or a node or a write that was given its reply."""

    kind: ClassVar = "call"
    node: str
    type: CallType
    name: str
    origin: ReplySource
    summary: str


@dataclass(repr=False)
class EffectEvent(_OfIo):
    """A node has acted outside its state, as by sending a request or writing a file."""

    kind: ClassVar = "effect"
    node: str
    type: EffectType
    detail: str
    file: str = ""
    line: int = 0
    call_type: CallType | None = None
    """Set, with `name`, if it is a call. Otherwise only its peer or its path is known."""
    name: str = ""


@dataclass(repr=False)
class PrintEvent(_InTask):
    kind: ClassVar = "print"
    node: str
    text: str
    stream: str


@dataclass(repr=False)
class CustomEvent(_InTask):
    """A node has written to its framework's custom stream."""

    kind: ClassVar = "custom"
    node: str
    value: Json


@dataclass(repr=False)
class NoticeEvent(_InTask):
    """A message from the debugger itself, as about a slow import or cut output."""

    kind: ClassVar = "notice"
    node: str
    text: str
    is_progress: bool = False
    """True if it only says that something is still going on. It is then shown, and not stored."""


@dataclass(repr=False)
class InterruptEvent(_InTask):
    kind: ClassVar = "interrupt"
    node: str
    id: str
    payload: Json


@dataclass(repr=False)
class DecisionEvent(_InTask):
    kind: ClassVar = "decision"
    node: str
    number: int
    answer: Json


@dataclass(repr=False)
class EditEvent(_InTask):
    kind: ClassVar = "edit"
    node: str
    path: str
    value: Json
    how: Literal["set", "remove", "update"] = "set"
    """`update` means that the value went through the key's reducer."""


@dataclass(repr=False)
class WarningEvent(_InTask):
    kind: ClassVar = "warning"
    node: str
    text: str
    file: str
    line: int


@dataclass(repr=False)
class ErrorEvent(_InTask):
    kind: ClassVar = "error"
    node: str
    text: str


@dataclass(repr=False)
class HeldEvent(_InTask):
    """A tool or a node was stopped before it could write."""

    kind: ClassVar = "held"
    node: str
    tool: str | None
    effect: str


Event: TypeAlias = (
    InputEvent
    | NodeEvent
    | TaskEvent
    | RetryEvent
    | CacheEvent
    | DroppedEvent
    | TokenEvent
    | ModelEvent
    | ToolEvent
    | CallEvent
    | EffectEvent
    | PrintEvent
    | CustomEvent
    | NoticeEvent
    | InterruptEvent
    | DecisionEvent
    | EditEvent
    | WarningEvent
    | ErrorEvent
    | HeldEvent
)


_LIMITED_KINDS = ("print", "custom", "effect", "call", "notice")
"""The kinds of event of which a step could make any number."""


class EventBudget:
    """Limits how many events, and how much output, one step may keep."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys(_LIMITED_KINDS, 0)
        self._characters = dict.fromkeys(_LIMITED_KINDS, 0)

    def admit(self, event: Event) -> Event | None:
        """Returns the event to keep, with a long line cut.

        The first event over a limit becomes a notice, and later ones become None.
        """
        count = self._counts.get(event.kind)
        if count is None:
            return event
        if count > MAX_EVENTS:
            return None
        self._counts[event.kind] += 1
        if isinstance(event, CustomEvent):
            self._characters["custom"] += len(to_bytes(event.value))
        if count == MAX_EVENTS or self._characters[event.kind] > MAX_OUTPUT:
            self._counts[event.kind] = MAX_EVENTS + 1
            text = f"cut: this step's further {event.kind} events are not kept, after {count:,}"
            return NoticeEvent(event.node, text)
        if not isinstance(event, PrintEvent):
            return event
        text = event.text
        self._characters["print"] += len(text)
        if len(text) <= MAX_LINE:
            return event
        cut = f"{text[: MAX_LINE - 100]}… [cut: the line had {len(text):,} characters or more]"
        return PrintEvent(event.node, cut, event.stream)
