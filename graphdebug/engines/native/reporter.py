"""Reports what the runtime does as events, and passes its nodes and tools to `Host.call`."""

from collections.abc import Callable, Sequence
from typing import Any

from graphdebug.core.calls import STAND_IN
from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.events import (
    DroppedEvent,
    ModelEvent,
    NodeEvent,
    NoticeEvent,
    TokenEvent,
    ToolEvent,
)
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.calls import Call, DependsOnMore
from graphdebug.engines.native.snapshots import Snapshots
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.mutations import NodeInput, fingerprint
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import source_of_frame, user_frames
from graphdebug.runtime import tasks
from graphdebug.runtime.execution import Execution, FinishedNode
from graphdebug.runtime.interrupts import Paused, interrupt, json_schema
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.nodes import NodeProgress, as_update
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt
from graphdebug.runtime.tools import ToolResult


class NativeReporter(tasks.StepObserver):
    def __init__(self, host: Host, snapshots: Snapshots, execution: Execution) -> None:
        self._emit, self._call = host.emit, host.call
        self._stand_ins: dict[str, _StandInCall] = {}
        self._snapshots, self._execution = snapshots, execution

    def run_node(self, attempt: tasks.Attempt, state: Any, run: Callable[[], Any]) -> Any:
        return self._call(_RuntimeNodeCall(attempt, state, run, self._snapshots.codec))

    def run_tool(
        self,
        attempt: tasks.Attempt,
        call: ToolCall,
        state: Any,
        run: Callable[[], Any],
        *,
        takes_state: bool,
    ) -> Any:
        codec = self._snapshots.codec
        return self._call(
            _FunctionToolCall(call, attempt, state, run, codec, sees_state=takes_state)
        )

    def run_stand_in(self, node: str, request: list[Message], run: Callable[[], Any]) -> Any:
        self._stand_ins[node] = _StandInCall(request, run)
        return self._call(self._stand_ins[node])

    def on_token(self, node: str, text: str) -> None:
        self._emit(TokenEvent(node, text))

    def on_notice(self, node: str, text: str) -> None:
        self._emit(NoticeEvent(node, text))

    def on_stand_in(
        self, node: str, request: Sequence[Message], reply: Message, seconds: float
    ) -> None:
        # A real model's calls are seen on their way out, as in every engine.
        messages, ms = plain(request), _ms(seconds)
        call = self._stand_ins.pop(node)
        event = ModelEvent(node, STAND_IN, "stand-in", None, messages, plain(reply), None, ms)
        event.edited, event.origin = call.edited, "stub" if call.is_stubbed else "stand-in"
        self._emit(event)

    def on_tool(self, node: str, call: ToolCall, outcome: Any, seconds: float) -> None:
        arguments, ms = plain(call.args), _ms(seconds)
        if isinstance(outcome, Exception):
            self._emit(ToolEvent(node, call.name, arguments, ms, error=message_of(outcome)))
        else:
            self._emit(ToolEvent(node, call.name, arguments, ms, result=plain(outcome)))

    def on_interrupt(self, question: tasks.Interrupt) -> None:
        self._snapshots.interrupts[question.node] = Interrupt(
            question.id,
            question.node,
            plain(question.payload),
            schema=plain(json_schema(question.response_schema)),
            stack=tuple(map(source_of_frame, user_frames())),
        )

    def on_held_update(self, update: Values) -> None:
        self._snapshots.write_update(update)

    def apply_held_update(
        self, node: str, values: Values, update: Values, apply: Callable[[Values, Values], Values]
    ) -> Values:
        others = (task for task in self._execution.tasks if task.node != node)
        shared = {key for task in others for held in task.updates for key in held if key in update}
        before = {key: fingerprint(values[key]) for key in update if key in shared}
        values = apply(values, update)
        for key in before:
            if fingerprint(values[key]) == before[key] != fingerprint(update[key]):
                self._emit(DroppedEvent(node, key, plain(update[key])))
        return values

    def on_finished(self, finished: FinishedNode) -> None:
        self._emit(NodeEvent(finished.node, _ms(finished.seconds), plain(finished.update)))


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 2)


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


class _RuntimeNodeCall(_CallWithState):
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


class _FunctionToolCall(_CallWithState):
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


class _StandInCall(Call):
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
