"""What an engine tells the worker about one call of a tool or a node."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

from graphdebug.core.calls import CallType
from graphdebug.core.values import Json

RemoteEffect = Literal["", "reads", "writes"]
"""What a tool may do in its MCP server, or "" for a tool in this process."""


class StubbedFailure(Exception):
    """The error that `--fail` raises in place of a tool or a node."""


class DependsOnMore(Exception):
    """A call can't be recorded, as its arguments and answers alone did not decide its result."""


class Call(ABC):
    """One call of a tool or a node. `Host.call` runs it, or supplies its result."""

    type: CallType
    name: str
    may_await = False
    """True if an awaitable from `run` stands for the result, and is not the result itself."""
    remote: RemoteEffect = ""
    sees_state = True
    """False for a tool that is given nothing but its arguments."""
    has_written = False
    """The worker sets it at the call's first write."""

    @abstractmethod
    def request(self) -> Json:
        """Returns the arguments, or a node's state, as they were when the call began."""

    @abstractmethod
    def run(self) -> Any: ...

    @abstractmethod
    def encode(self, result: Any) -> Json:
        """Returns the result with its state updates. Raises Unstorable or DependsOnMore."""

    @abstractmethod
    def replay(self, stored: Json) -> Any:
        """Repeats the outcome that `encode` stored. Raises Unstorable if that no longer fits."""

    @abstractmethod
    def stub(self, value: Json) -> Any:
        """Ends as if the user's function had returned `value`."""

    def fail(self, error: Exception) -> Any:
        """Ends as if the user's function had raised `error`."""
        raise error

    def is_bystander(self) -> bool:
        """Returns True if the calling code is not this call's own, but an inner agent's hook."""
        return False

    def resend(self, changes: dict[str, str]) -> None:
        """Changes the request of a model that runs in this process."""
        raise NotImplementedError

    def expect_reply(self, stored: Json) -> None:
        """Notes that a model call inside this call gets `stored`, an imported thread's message."""
        raise NotImplementedError

    def answers(self) -> Sequence[Any]:
        """Returns the answers that the calling task has been given in this step."""
        return ()

    def answers_taken(self) -> int:
        """Returns how many of those answers `interrupt()` has returned so far."""
        return 0

    def question_in(self, error: BaseException) -> Json:
        """Returns the encoded question if `error` pauses the call to ask it, or else None.

        Raises DependsOnMore for any other exception that only steers the graph.
        """
        return None

    def interrupt(self, question: Json = None) -> None:
        """Takes the task's next answer, or asks an encoded question if there is none."""
        raise NotImplementedError


def is_read_only(annotations: Any) -> bool:
    """Reads an MCP tool's annotations, as an object or a dict, in either spelling."""
    hints = dict(annotations or {})
    return bool(hints.get("readOnlyHint") or hints.get("read_only_hint"))


def remote_effect(annotations: Any) -> RemoteEffect:
    """Takes an MCP tool for a write, unless its annotations say that it only reads."""
    return "reads" if is_read_only(annotations) else "writes"
