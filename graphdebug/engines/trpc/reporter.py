"""Reports tokens, tool calls and other output, from the events that nodes write to the Runner."""

import contextvars
from collections.abc import Callable, Mapping
from typing import Any

from trpc_agent_sdk.dsl.graph import EventUtils

from graphdebug.core.clock import clock
from graphdebug.core.events import CustomEvent, ErrorEvent, TokenEvent, ToolEvent
from graphdebug.core.graph import Node
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc import private

# A nested GraphAgent starts a LangGraph run of its own, in which the outer task is not known.
_outer_location = contextvars.ContextVar[TaskLocation | None]("outer_location", default=None)


class TrpcReporter:
    def __init__(
        self, host: Host, nodes: Mapping[str, Node], locate: Callable[[], TaskLocation | None]
    ) -> None:
        self.agent_tasks: set[str] = set()
        """The tasks of the agent nodes that have started."""
        self._host, self._nodes, self._locate = host, nodes, locate
        self._calls: dict[str, tuple[float, Json]] = {}

    def locate(self) -> TaskLocation | None:
        return self._locate() or _outer_location.get()

    def streamed(self, value: Any) -> None:
        """Reports what the calling node wrote. Each node's wrapper writes before the node runs."""
        location = self.locate()
        _outer_location.set(location)
        kind = self._nodes[location.node].kind if location else "function"
        if location and kind == "agent":
            self.agent_tasks.add(location.task)
        node = location.node if location else ""
        event = value.get(private.STREAMED_EVENT) if isinstance(value, dict) else None
        if event is None:
            self._host.emit(CustomEvent(node, plain(value)))
        elif event.is_error():
            self._host.emit(ErrorEvent(node, f"handled: {event.error_message or event.error_code}"))
        elif event.content and not EventUtils.is_graph_event(event):
            for part in event.content.parts or ():
                self._report(node, part, is_partial=bool(event.partial), is_own=kind == "function")

    def _report(self, node: str, part: Any, *, is_partial: bool, is_own: bool) -> None:
        if is_partial:
            if part.text:
                self._host.emit(TokenEvent(node, part.text))
        elif call := part.function_call:
            # A nested graph's interrupt travels as a function call too.
            if not (call.id or "").startswith(private.CALL_PREFIX):
                self._calls[call.id] = (clock.now(), plain(call.args or {}))
        elif (response := part.function_response) and response.id in self._calls:
            started, arguments = self._calls.pop(response.id)
            result, error = plain(response.response), None
            if result and result.keys() == {"error"} and result["error"] is not None:
                result, error = MISSING, result["error"]
            ms = round((clock.now() - started) * 1000, 1)
            self._host.emit(ToolEvent(node, response.name, arguments, ms, result, error))
        elif part.text and is_own:
            self._host.emit(CustomEvent(node, part.text))
