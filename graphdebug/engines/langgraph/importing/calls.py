"""Finds the models' replies and the tools' results among what a thread's tasks wrote."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.constants import START

from graphdebug.core.chat import content_text
from graphdebug.core.saved_threads import SavedCall
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.importing.steps import SavedStep, SavedTask
from graphdebug.engines.langgraph.thread_replies import messages_in
from graphdebug.engines.support.plain import plain

_APIS = {
    "anthropic": "anthropic",
    "google_genai": "gemini",
    "ollama": "ollama",
    "bedrock_converse": "bedrock",
}
"""By LangChain's `model_provider`. Any other is taken for OpenAI's."""
# HumanInTheLoopMiddleware leaves the model's message as it is, and has a reviewer's edit in these.
_EDITS = "hitl_edited_tool_calls"
_EDIT_NOTICE = " Executed instead: {} with arguments "


class CallFinder:
    """It must see each step, and each task that has finished, in order."""

    def __init__(self) -> None:
        self._seen: set[tuple[str | None, str]] = set()
        self._arguments: dict[str | None, Any] = {}
        """By the id of each tool call."""

    def see(self, step: SavedStep) -> None:
        values = step.values
        self._take_new(list(values.values()))
        edits = values.get(_EDITS) or {}
        self._arguments |= {key: call["args"] for key, call in edits.items()}

    def calls_of(
        self, step: SavedStep, task: SavedTask, place: TaskLocation, *, has_subgraph: bool
    ) -> Iterator[SavedCall]:
        output = step.output(task.id)
        new = self._take_new([value for _, value in output])
        # A message that the node has built itself has no metadata.
        replies = [each for each in new if isinstance(each, AIMessage) and each.response_metadata]
        # Nothing says which of several calls got which reply.
        if len(replies) == 1 and task.name != START:
            yield _reply(place, replies[0])
        # Only a ToolNode is known to store a result as the tool gave it.
        node = getattr(step.graph.nodes.get(task.name), "bound", None)
        tools = getattr(node, "tools_by_name", {})
        keys = {key for key, _ in output if not key.startswith(("branch:", "__"))}
        if has_subgraph or len(keys) > 1:
            return
        for each in (each for each in new if isinstance(each, ToolMessage)):
            is_known = each.name in tools and each.tool_call_id in self._arguments
            if is_known and not _steers(tools[each.name]):
                yield _result(place, each, self._arguments_of(each))

    def _arguments_of(self, result: ToolMessage) -> Json:
        notice = _EDIT_NOTICE.format(result.name)
        if edited := content_text(result.content).partition(notice)[2]:
            with contextlib.suppress(ValueError):
                return json.JSONDecoder().raw_decode(edited)[0]
        return plain(self._arguments[result.tool_call_id])

    def _take_new(self, values: list[Any]) -> list[Any]:
        """A node may return the whole conversation, as one that calls a subgraph does."""
        new = []
        for message in messages_in(values):
            calls = getattr(message, "tool_calls", ())
            self._arguments.update((call["id"], call["args"]) for call in calls)
            if (key := _key_of(message)) not in self._seen:
                self._seen.add(key)
                new.append(message)
        return new


def _key_of(message: Any) -> tuple[str | None, str]:
    """A tool's message gets its own id only from the state's reducer."""
    return getattr(message, "tool_call_id", message.id), content_text(message.content)


def _steers(tool: Any) -> bool:
    """A tool that returns a Command does more than its message shows."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    return "Command" in getattr(getattr(function, "__code__", None), "co_names", ())


def _reply(place: TaskLocation, message: AIMessage) -> SavedCall:
    metadata = message.response_metadata
    model = str(metadata.get("model_name") or metadata.get("model") or "")
    request = {"api": _APIS.get(metadata.get("model_provider", ""), "chat")}
    return SavedCall(
        place.node, place.parallel, "model", model, request, plain(message), encode(message)
    )


def _result(place: TaskLocation, message: ToolMessage, arguments: Json) -> SavedCall:
    stored = {"type": "ToolMessage", "value": encode(message), "id": message.tool_call_id}
    return SavedCall(
        place.node, place.parallel, "tool", message.name or "", arguments, plain(message), stored
    )
