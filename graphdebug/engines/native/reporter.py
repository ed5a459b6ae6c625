"""Turns the runtime's observer calls into events and interrupts."""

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
from graphdebug.engines.base import Host
from graphdebug.engines.native.calls import FunctionToolCall, NodeCall, StandInCall
from graphdebug.engines.native.snapshots import Snapshots
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.mutations import fingerprint
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import source_of_frame, user_frames
from graphdebug.runtime import tasks
from graphdebug.runtime.execution import Execution, FinishedNode
from graphdebug.runtime.interrupts import json_schema
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.state import Values


class NativeReporter(tasks.StepObserver):
    def __init__(self, host: Host, snapshots: Snapshots, execution: Execution) -> None:
        self._emit, self._call = host.emit, host.call
        self._stand_ins: dict[str, StandInCall] = {}
        self._snapshots, self._execution = snapshots, execution

    def run_node(self, attempt: tasks.Attempt, state: Any, run: Callable[[], Any]) -> Any:
        return self._call(NodeCall(attempt, state, run, self._snapshots.codec))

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
            FunctionToolCall(call, attempt, state, run, codec, sees_state=takes_state)
        )

    def run_stand_in(self, node: str, request: list[Message], run: Callable[[], Any]) -> Any:
        self._stand_ins[node] = StandInCall(request, run)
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
