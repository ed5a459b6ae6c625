"""Turns the runtime's observer calls into events and interrupts."""

from collections.abc import Sequence
from typing import Any

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.events import ModelEvent, NodeEvent, NoticeEvent, TokenEvent, ToolEvent
from graphdebug.engines.base import Host
from graphdebug.engines.native.snapshots import Snapshots
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import source_of_frame, user_frames
from graphdebug.runtime import tasks
from graphdebug.runtime.execution import FinishedNode
from graphdebug.runtime.interrupts import json_schema
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.state import Values


class NativeReporter(tasks.StepObserver):
    def __init__(self, host: Host, snapshots: Snapshots) -> None:
        self._emit = host.emit
        self._snapshots = snapshots

    def on_token(self, node: str, text: str) -> None:
        self._emit(TokenEvent(node, text))

    def on_notice(self, node: str, text: str) -> None:
        self._emit(NoticeEvent(node, text))

    def on_stand_in(
        self, node: str, request: Sequence[Message], reply: Message, seconds: float
    ) -> None:
        # A real model's calls are seen on their way out, as in every engine.
        messages, ms = plain(request), _ms(seconds)
        self._emit(ModelEvent(node, "stand-in", "stand-in", None, messages, plain(reply), None, ms))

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

    def on_finished(self, finished: FinishedNode) -> None:
        self._emit(NodeEvent(finished.node, _ms(finished.seconds), plain(finished.update)))


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 2)
