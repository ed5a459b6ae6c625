"""The calls of a GraphAgent's nodes and of tRPC-Agent's tools. Both may change the session."""

from collections.abc import Callable
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.calls import DependsOnMore, remote_effect
from graphdebug.engines.langgraph.calls import NodeCall, TaskCall
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.private import configured
from graphdebug.engines.langgraph.tasks import TrackedTask
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc import private

# These name the invocation or hold live objects, and so differ on every branch.
_NOT_INPUT = (
    *("metadata", "session", "exec_context", "last_response_id"),
    *("tool_callbacks", "model_callbacks", "agent_callbacks", "node_callbacks"),
)
_FLAGS = ("skip_summarization", "transfer_to_agent", "escalate")
_STEP_NUMBER = "step_number"


class _ContextChanges:
    """What a call does to `ctx.state` and `ctx.actions`."""

    def __init__(self, context: Any) -> None:
        self._context, actions = context, context.actions
        self._state, self._artifacts = dict(actions.state_delta), dict(actions.artifact_delta)
        self._flags = {name: getattr(actions, name) for name in _FLAGS}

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
        for name in stored["flags"].keys() & _FLAGS:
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
