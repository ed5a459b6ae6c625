"""A GraphAgent's nodes: how they are described, how they are called, and what they report."""

import contextvars
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from trpc_agent_sdk.dsl.graph import EventUtils

from graphdebug.core.clock import clock
from graphdebug.core.events import CustomEvent, ErrorEvent, TokenEvent, ToolEvent
from graphdebug.core.graph import Node, Source
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.calls import DependsOnMore, remote_effect
from graphdebug.engines.langgraph.calls import NodeCall, TaskCall
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.private import configured
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.langgraph.tasks import TrackedTask
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import helpers_of, source_of
from graphdebug.engines.trpc import ACTION_FLAGS, private

_KINDS = {"llm": "llm", "agent": "agent", "tool": "tools", "knowledge": "tools"}
# These name the invocation or hold live objects, and so differ on every branch.
_NOT_INPUT = (
    *("metadata", "session", "exec_context", "last_response_id"),
    *("tool_callbacks", "model_callbacks", "agent_callbacks", "node_callbacks"),
)
_STEP_NUMBER = "step_number"
# A nested GraphAgent starts a LangGraph run of its own, in which the outer task is not known.
_outer_location = contextvars.ContextVar[TaskLocation | None]("outer_location", default=None)


def unwrap_nodes(structure: Structure) -> None:
    """Gives each node its own kind, source and tools. To LangGraph they are all one wrapper."""
    actions, helpers = [], []
    for name, node in list(structure.nodes.items()):
        wrapped = structure.graphs[""].nodes[name]
        action = private.action_of(wrapped)
        settings = private.node_settings(action)
        tools = _tools_in(settings)
        structure.nodes[name] = dataclasses.replace(
            node,
            kind=_KINDS.get((wrapped.metadata or {}).get("node_type", ""), "function"),
            source=source_of(action),
            tools=tuple(tools),
        )
        actions.append(action)
        helpers += [getattr(tool, "func", tool) for tool in tools.values()]
        helpers += [settings.get(key) for key in ("input_mapper", "output_mapper", "query")]
    found: dict[tuple[str, int], Source] = {
        (source.file, source.line): source
        for source in (*structure.helpers, *helpers_of(helpers, actions))
    }
    structure.helpers = tuple(found.values())


def _tools_in(settings: dict[str, Any]) -> dict[str, Any]:
    if "selected_name" in settings:
        return {settings["selected_name"]: None}
    if "agent" not in settings:
        return dict(settings.get("tools") or {})
    # A tool set knows its tools only once it has connected, so it stands for them.
    tools = getattr(settings["agent"], "tools", ())
    return {
        getattr(tool, "name", "") or getattr(tool, "__name__", type(tool).__name__): tool
        for tool in tools
    }


class _ContextChanges:
    """The changes that a node or a tool makes to `ctx.state` and `ctx.actions`."""

    def __init__(self, context: Any) -> None:
        self._context, actions = context, context.actions
        self._state, self._artifacts = dict(actions.state_delta), dict(actions.artifact_delta)
        self._flags = {name: getattr(actions, name) for name in ACTION_FLAGS}

    def encode(self) -> Json:
        actions = self._context.actions
        if actions.artifact_delta != self._artifacts:
            raise DependsOnMore
        state = {
            key: value
            for key, value in actions.state_delta.items()
            if key not in self._state or self._state[key] is not value
        }
        flags = {
            k: getattr(actions, k) for k, old in self._flags.items() if getattr(actions, k) != old
        }
        return {"state": encode(state), "flags": flags}

    def repeat(self, stored: Json) -> None:
        for key, value in decode(stored["state"]).items():
            self._context.state[key] = value
        for name in stored["flags"].keys() & ACTION_FLAGS:
            setattr(self._context.actions, name, stored["flags"][name])


class AgentNodeCall(NodeCall):
    def __init__(self, task: TrackedTask, run: Callable[[], Any], *, is_async: bool) -> None:
        super().__init__(task, run, is_async=is_async)
        self._changes = _ContextChanges(configured("invocation_context"))

    def request(self) -> Json:
        given = self._input.value
        return plain({key: given[key] for key in given if key not in _NOT_INPUT})

    def encode(self, result: Any) -> Json:
        return {**super().encode(result), "context": self._changes.encode()}

    def replay(self, stored: Json) -> Any:
        self._changes.repeat(stored["context"])
        return super().replay(stored)

    def stub(self, value: Json) -> Any:
        return {**(value or {}), _STEP_NUMBER: self._input.value.get(_STEP_NUMBER, 0) + 1}


class AgentToolCall(TaskCall):
    """The tool's own function. Its filters and callbacks run around it, as they always do."""

    type, may_await = "tool", True

    def __init__(self, task: TrackedTask | None, tool: Any, handler: Any) -> None:
        super().__init__(task)
        self.name, self._handler = tool.name, handler
        context, self._arguments = private.context_and_arguments(handler)
        self._changes = _ContextChanges(context)
        if remote := private.mcp_tool_of(tool):
            self.remote = remote_effect(remote.annotations)

    def request(self) -> Json:
        return plain(self._arguments)

    def run(self) -> Any:
        return self._handler()

    def stub(self, value: Json) -> Any:
        # An agent wraps any other result in this way, and an LLM node would refuse it.
        return value if isinstance(value, dict) else {"result": value}

    def encode(self, result: Any) -> Json:
        return {**super().encode(result), "context": self._changes.encode()}

    def replay(self, stored: Json) -> Any:
        self._changes.repeat(stored["context"])
        return super().replay(stored)


class NodeReporter:
    """Reports tokens, tool calls and other output, from the events that nodes write."""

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
