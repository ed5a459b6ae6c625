"""Tokens, tool calls and custom events, from LangChain's callbacks."""

import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.errors import GraphBubbleUp

from graphdebug.core.chat import content_text
from graphdebug.core.events import Event, EventKind
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain


class Callbacks(BaseCallbackHandler):
    run_inline = True

    def __init__(self, host: Host, locate: Callable[[], TaskLocation | None]) -> None:
        self._host, self._locate = host, locate
        self._tools: dict[UUID, tuple[float, dict[str, Json]]] = {}

    @property
    def ignore_chain(self) -> bool:
        return True

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if text := content_text(token):
            self._emit("token", {"text": text})

    def on_custom_event(self, name: str, data: Any, **_: Any) -> None:
        self._emit("custom", {"value": {name: plain(data)}})

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        arguments = details.get("inputs")
        call = {
            "name": serialized.get("name", ""),
            "args": input_str if arguments is None else plain(arguments),
        }
        self._tools[run_id] = (time.perf_counter(), call)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._end_tool(run_id, {"result": plain(getattr(output, "content", output))})

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            self._end_tool(run_id, {"error": message_of(error)})

    def _end_tool(self, run_id: UUID, outcome: dict[str, Json]) -> None:
        if run_id in self._tools:
            started, call = self._tools.pop(run_id)
            self._emit(
                "tool", call | outcome | {"ms": round((time.perf_counter() - started) * 1000, 1)}
            )

    def _emit(self, kind: EventKind, data: dict[str, Json]) -> None:
        location = self._locate()
        self._host.emit(Event(kind, location.node if location else "", data))
