"""Calls: requests from a place in the graph, whose reply the debugger may supply.

The field names of these records are stored.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.core.values import Json

IoType = Literal["http", "sql", "file", "process", "mail", "mcp", "chance"]
CallType = Literal["model", "tool", "node", IoType]
IO_TYPES = frozenset(get_args(IoType))
ReplySource = Literal["live", "recorded", "stub", "pretended", "thread"]
"""Where a call's reply came from. `thread` means that an imported thread held it."""
DryChoice = Literal["", "recorded", "pretend"]
"""How a person has chosen to go on with one tool or node, without letting it write."""
Attempt = Literal["first", "repeat", "unsettled", "finished"]
"""How a call relates to what its own branch has done before.

`repeat`: its code runs again because of us, as when catching up. `unsettled`: an earlier try began
the same call, and left no outcome to use. `finished`: an earlier try left an outcome.
"""

CHAT_APIS = ("chat", "responses", "anthropic", "gemini", "ollama", "bedrock")
"""The APIs in which a reply or a system prompt can be edited."""
STAND_IN = "stand-in"
AT_BREAKPOINT = "it has a breakpoint"
"""The `Held.effect` of a tool that was stopped inside a node that is otherwise one step."""
START_UP = "start-up"
"""The name, as for `--allow`, of what a script does before its first call of a graph."""
START_UP_NODE = f"<{START_UP}>"
"""Stands for the node of a call that is made there."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a call of a tool or a node ended. It is that call's recorded response."""

    ending: Literal["returned", "raised", "asked", "unstorable", "unfinished"]
    """`unfinished` is for a call that was cut short, or whose result depends on more than this."""
    value: Json = None
    """The result, the error or the question, as its engine encodes it."""
    summary: str = ""
    """The value in one line, or the reason why it can't be stored."""
    writes: tuple[str, ...] = ()
    """Its own writes, a line each."""
    answers: tuple[str, ...] = ()
    """A digest of each answer that it took."""
    inner: tuple[str, ...] = ()
    """The names of the tools that it called, and `<model>` and `<http>` for other calls."""
    globals: tuple[Json, ...] = ()
    """Its changes to the globals that `--rewind` names."""
    unrecorded: bool = False
    """True if it did I/O that has no recording, so that only this outcome can stand in for it."""


@dataclass(frozen=True, slots=True)
class CallPosition:
    """Picks out one call along a branch."""

    node: str
    task: str = ""
    """The path of its parallel task."""
    fingerprint: str = ""
    """The request's fingerprint. If it is empty, any request fits."""
    skip: int = 0
    """How many calls that fit come before it."""
    occurrence: int = 0
    """Set once the call has been made. From then on, only an equal call fits."""


@dataclass(frozen=True, slots=True)
class Stub:
    """What the user has put in place of a call's reply, or changed in its request."""

    type: CallType
    name: str
    action: Literal["return", "fail", "send"]
    value: Json = None
    """The reply, the error's text, or for `send` the request's new `model` and `system`."""
    only: CallPosition | None = None
    """The one call that it is for. Without it, it is for every call of that name."""
    used_at: int = 0
    """The step in which it was first used, or 0."""


@dataclass(frozen=True, slots=True)
class Held:
    """A call that was stopped before it could write."""

    node: str
    tool: str | None
    effect: str
    request: Json = None
    """What it would have written. Where that is not known, a tool's arguments."""
    recorded: Json = None
    """What the nearest recorded call wrote."""
    attempt: Attempt = "first"
    changes: tuple[str, ...] = ()
    """How `request` differs from `recorded`, a line each."""
    can_pretend: bool = False
    type: IoType | None = None
    """The kind of `request`, if that is I/O."""

    @property
    def name(self) -> str:
        """The name that `--allow` and `--stub` take for it."""
        return self.tool or self.node

    @property
    def is_at_breakpoint(self) -> bool:
        return self.effect == AT_BREAKPOINT

    def report(self) -> dict[str, Json]:
        """Returns it as `--json` prints it."""
        place = {"node": self.node, "tool": self.tool, "effect": self.effect}
        values = {"request": self.request, "recorded": self.recorded}
        return place | values | {"changes": list(self.changes)}

    def __str__(self) -> str:
        place = " in ".join(dict.fromkeys(filter(None, [self.tool, self.node])))
        return one_line(f"{place or 'code outside any node'}: {self.effect}", 400)


class StartUpHeld(UsageError):
    """A script was stopped before its start-up could write, so its graph is not loaded."""

    def __init__(self, held: Held) -> None:
        super().__init__(
            f"the script is held at {held}. Its start-up can't be skipped, so let it run with"
            f" --allow {held.node}, or move that effect below the call of the graph"
        )
        self.held = held


def is_named(path: str, names: Collection[str]) -> bool:
    """Returns True if `names` has a tool's name, or a node's path or own name."""
    return path in names or path.rpartition("/")[2] in names


def name_in(fingerprint: str) -> str:
    """Returns the name in the fingerprint of any call but a model's, `TYPE:NAME:HASH`."""
    return fingerprint.partition(":")[2].rpartition(":")[0]
