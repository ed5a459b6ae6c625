"""What a framework's hooks tell the turn about one model call or one tool call."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import RemoteEffect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.given import Given, GivenAgain
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.plain import plain

codec = Codec()

OnToken = Callable[[str], None]


def encode_result(result: Any) -> Json:
    """Encodes a result with the codec, or else as an instance of a plain class of the user's."""
    try:
        return codec.encode(result)
    except Unstorable:
        return {"$": "given", "value": Given().encode(result)}


def decode_result(stored: Json) -> Any:
    if isinstance(stored, dict) and stored.get("$") == "given":
        return GivenAgain().redo((), stored["value"])
    return codec.decode(stored)


class Step(ABC):
    agent: str
    """The name of the agent that makes the call."""
    reaches: Sequence[Any] = ()
    """The framework's objects that the call may change. Catching up changes them likewise."""
    requests: Sequence[Json] = ()
    """What the call has asked of its run, in a form that `repeat` takes."""

    async def repeat(self, request: Json) -> None:
        """Repeats one of `requests`, when the call is given its stored outcome."""
        raise NotImplementedError

    def encode(self, result: Any) -> Json:
        """Returns the result as the journal holds it. Raises Unstorable if it can't."""
        return encode_result(result)

    def decode(self, stored: Json) -> Any:
        return decode_result(stored)


class ModelStep(Step):
    is_aside = False
    """True for a side run, such as a guardrail's: neither the turn's own nor inside a tool."""

    @abstractmethod
    async def run(self, on_token: OnToken | None) -> Any:
        """Calls the model. With `on_token`, the debugger wants the reply streamed."""

    @abstractmethod
    def messages(self, conversions: Conversions) -> list[Json]:
        """Returns the request's conversation, as a state shows it. It may be called much later."""

    @abstractmethod
    def shown(self, result: Any) -> Json:
        """Returns the reply as a state shows it, with the ids of its tool calls."""


class ToolStep(Step):
    name: str
    call_id: str
    """The call's id in the model's reply. It must be unique within that reply."""
    args: Json
    remote: RemoteEffect = ""
    inner_agent = ""
    """Set if it only runs that agent. Catching up runs it again, and feeds the agent's calls."""
    handled_error: BaseException | None = None
    """Set it to an error that the framework has turned into the tool's result."""

    @abstractmethod
    async def run(self) -> Any: ...

    def shown(self, result: Any) -> Json:
        """Returns what the model will be told."""
        return plain(result)

    def stub(self, value: Json) -> Any:
        """Returns the result that `run` would, had the user's function returned `value`."""
        return value

    async def fail(self, error: Exception) -> Any:
        """Ends as `run` would, had the user's function raised `error`."""
        raise error

    def asks(self, outcome: Any) -> bool:
        """Returns True if this result or exception pauses the call for a question."""
        return False
