"""The calls of our own runtime's nodes, tools and stand-ins."""

from collections.abc import Callable, Sequence
from typing import Any

from graphdebug.core.calls import STAND_IN
from graphdebug.core.values import Json
from graphdebug.engines.calls import Call, DependsOnMore
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.mutations import NodeInput
from graphdebug.engines.support.plain import plain
from graphdebug.runtime.interrupts import Paused, interrupt, json_schema
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.nodes import NodeProgress, as_update
from graphdebug.runtime.tasks import Attempt
from graphdebug.runtime.tools import ToolResult


class _CallWithState(Call):
    """A call of a function that may assign to the state, and may ask."""

    may_await = True

    def __init__(self, attempt: Attempt, state: Any, run: Callable[[], Any], codec: Codec) -> None:
        self._attempt, self._state, self._run, self._codec = attempt, state, run, codec
        self._before, self._input = dict(vars(state)), NodeInput(state)

    def run(self) -> Any:
        return self._run()

    def answers(self) -> Sequence[Any]:
        return self._attempt.task.answers

    def answers_taken(self) -> int:
        return self._attempt.answers_used

    def question_in(self, error: BaseException) -> Json:
        if not (isinstance(error, Paused) and (asked := self._attempt.question)):
            return None
        return self._codec.encode([asked.payload, json_schema(asked.response_schema)])

    def interrupt(self, question: Json = None) -> None:
        payload, schema = self._codec.decode(question) if question else (None, None)
        interrupt(payload, response_schema=schema)

    def _encode(self, **parts: Any) -> Json:
        if self._attempt.question:
            raise DependsOnMore  # It caught its own pause.
        self._input.check_unchanged()
        now = vars(self._state)
        assigned = {key: now[key] for key in self._before if now[key] is not self._before[key]}
        return self._codec.encode({**parts, "assigned": assigned})

    def _decode(self, stored: Json) -> dict[str, Any]:
        parts: dict[str, Any] = self._codec.decode(stored)
        vars(self._state).update(parts["assigned"])
        return parts


class NodeCall(_CallWithState):
    type = "node"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self._attempt.task.node

    def request(self) -> Json:
        return plain(self._input.value)

    def encode(self, result: NodeProgress) -> Json:
        if result.memory is not None:
            raise DependsOnMore  # An agent's step depends on its own conversation too.
        return self._encode(update=result.update)

    def replay(self, stored: Json) -> NodeProgress:
        return NodeProgress(self._decode(stored)["update"])

    def stub(self, value: Json) -> NodeProgress:
        return NodeProgress(as_update(value, self._state))


class FunctionToolCall(_CallWithState):
    type = "tool"

    def __init__(self, call: ToolCall, *arguments: Any, sees_state: bool) -> None:
        super().__init__(*arguments)
        self.sees_state = sees_state
        self.name, self._arguments = call.name, call.args

    def request(self) -> Json:
        return plain(self._arguments)

    def encode(self, result: Any) -> Json:
        result = result if isinstance(result, ToolResult) else ToolResult(result)
        return self._encode(value=result.value, update=dict(result.update))

    def replay(self, stored: Json) -> ToolResult:
        parts = self._decode(stored)
        return ToolResult(parts["value"], parts["update"])

    def stub(self, value: Json) -> Json:
        return value


class StandInCall(Call):
    """A stand-in model's call. It can be edited, but is never recorded, as it costs nothing."""

    type, name = "model", ""

    def __init__(self, messages: list[Message], run: Callable[[], Any]) -> None:
        self.edited: tuple[str, ...] = ()
        self.is_stubbed = False
        self._messages, self._run = messages, run

    def request(self) -> Json:
        return {"api": STAND_IN, "messages": plain(self._messages)}

    def run(self) -> Any:
        return self._run()

    def encode(self, result: Any) -> Json:
        raise DependsOnMore

    def replay(self, stored: Json) -> Any:
        return self.run()

    def stub(self, value: Json) -> Message:
        self.is_stubbed = True
        return Message(type="ai", content=value["content"], tool_calls=value["tool_calls"])

    def resend(self, changes: dict[str, str]) -> None:
        others = [each for each in self._messages if each.type != "system"]
        self._messages[:] = [Message(type="system", content=changes["system"]), *others]
        self.edited = tuple(changes)
