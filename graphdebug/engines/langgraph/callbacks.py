"""Reports tokens, tool calls and custom events from LangChain's callbacks."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.errors import GraphBubbleUp

from graphdebug.core.chat import content_text
from graphdebug.core.clock import clock
from graphdebug.core.events import CustomEvent, TokenEvent, ToolEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.langgraph.tasks import TrackedTask
from graphdebug.engines.langgraph.thread_replies import restore_reply
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain


class Callbacks(BaseCallbackHandler):
    run_inline = True

    def __init__(
        self,
        host: Host,
        locate: Callable[[], TaskLocation | None],
        current_task: Callable[[], TrackedTask | None] = lambda: None,
    ) -> None:
        self._host, self._locate, self._current_task = host, locate, current_task
        self._tools: dict[UUID, tuple[float, str, Json]] = {}

    @property
    def ignore_chain(self) -> bool:
        return True

    @property
    def ignore_chat_model(self) -> bool:
        return True  # Otherwise LangChain would write each whole prompt as text for us.

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if text := content_text(token):
            self._host.emit(TokenEvent(self._node(), text))

    def on_llm_end(self, response: Any, **_: Any) -> None:
        if (task := self._current_task()) and task.thread_reply:
            restore_reply(task, response)

    def on_custom_event(self, name: str, data: Any, **_: Any) -> None:
        self._host.emit(CustomEvent(self._node(), {name: plain(data)}))

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        inputs = details.get("inputs")
        arguments = input_str if inputs is None else plain(inputs)
        self._tools[run_id] = (clock.now(), serialized.get("name", ""), arguments)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._end_tool(run_id, result=plain(getattr(output, "content", output)))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            self._end_tool(run_id, error=message_of(error))

    def _end_tool(self, run_id: UUID, result: Json = MISSING, error: str | None = None) -> None:
        if run_id in self._tools:
            started, name, arguments = self._tools.pop(run_id)
            ms = round((clock.now() - started) * 1000, 1)
            self._host.emit(ToolEvent(self._node(), name, arguments, ms, result, error))

    def _node(self) -> str:
        location = self._locate()
        return location.node if location else ""
