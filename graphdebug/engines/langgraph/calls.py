"""The calls of a graph's nodes, and of LangChain's tools."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import interrupt

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import Call, DependsOnMore, remote_effect
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.private import calling
from graphdebug.engines.langgraph.tasks import TrackedTask
from graphdebug.engines.support.imports import possible_users_modules
from graphdebug.engines.support.mutations import NodeInput
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import users_file_of

_MAX_TOOLS = 1_000
"""A longer list is data, which is not searched."""
_MCP_ADAPTERS = ("langchain_mcp_adapters.", "langchain.mcp.")


class TaskCall(Call):
    """A call inside one of LangGraph's tasks. It shares that task's answers."""

    def __init__(self, task: TrackedTask | None) -> None:
        self._task, self._answers = task, calling.task_answers()

    def encode(self, result: Any) -> Json:
        self._check_is_alone()
        return {"type": type(result).__name__, "value": encode(result)}

    def replay(self, stored: Json) -> Any:
        value = decode(stored["value"])
        value = tuple(value) if stored["type"] == "tuple" else value
        if type(value).__name__ != stored["type"]:
            raise Unstorable(f"its {stored['type']} would come back as a {type(value).__name__}")
        return value

    def stub(self, value: Json) -> Any:
        return value

    def expect_reply(self, stored: Json) -> None:
        if self._task:
            self._task.thread_reply = stored

    def answers(self) -> Sequence[Any]:
        return self._answers

    def answers_taken(self) -> int:
        return calling.answers_taken(self._task.source) if self._task and self._answers else 0

    def question_in(self, error: BaseException) -> Json:
        self._check_is_alone()
        if isinstance(error, GraphInterrupt) and len(raised := error.args[0]) == 1:
            return [encode(raised[0].value), getattr(raised[0], "response_schema", None)]
        if isinstance(error, GraphBubbleUp):
            raise DependsOnMore
        return None

    def interrupt(self, question: Json = None) -> None:
        payload, schema = question or (None, None)
        interrupt(decode(payload), **({"response_schema": schema} if schema else {}))

    def _check_is_alone(self) -> None:
        # The answers that a nested graph or a `@task` took are not among this task's.
        if self._task and self._task.has_inner_tasks:
            raise DependsOnMore


class NodeCall(TaskCall):
    type = "node"

    def __init__(self, task: TrackedTask, run: Callable[[], Any], *, is_async: bool) -> None:
        super().__init__(task)
        self.name, self.may_await, self._run = task.location.node, is_async, run
        self._input = NodeInput(task.source.input)

    def request(self) -> Json:
        return plain(self._input.value)

    def run(self) -> Any:
        return self._run()

    def encode(self, result: Any) -> Json:
        self._input.check_unchanged()
        return super().encode(result)


class LangChainToolCall(TaskCall):
    """A LangChain tool's call. When it is replaced, validation and callbacks still run."""

    type = "tool"

    def __init__(self, task: TrackedTask | None, invocation: calling.ToolInvocation) -> None:
        super().__init__(task)
        tool, self._invocation = invocation.tool, invocation
        self.name, self.may_await = tool.name, invocation.is_async
        self.sees_state = invocation.has_injected_values
        if (getattr(tool, "coroutine", None) or tool).__module__.startswith(_MCP_ADAPTERS):
            hints = tool.metadata or {}
            hints = hints.get("mcp", {}).get("tool", {}).get("annotations", hints)
            self.remote = remote_effect(hints)

    def request(self) -> Json:
        return plain(self._invocation.arguments())

    def run(self) -> Any:
        return self._invocation.run()

    def encode(self, result: Any) -> Json:
        return {**super().encode(result), "id": self._invocation.call_id}

    def replay(self, stored: Json) -> Any:
        old, new = stored["id"], self._invocation.call_id
        if (old is None) != (new is None):
            raise Unstorable("only one of the two calls came from a model")
        return self.stub(super().replay(_with_id(stored, old, new) if old != new else stored))

    def stub(self, value: Any) -> Any:
        return self._invocation.run_as(lambda: value)

    def fail(self, error: Exception) -> Any:
        return self._invocation.run_as(lambda: super(LangChainToolCall, self).fail(error))


def users_tools(kind: type = BaseTool) -> tuple[str, ...]:
    """Returns the names of the tools at the top of the user's modules, alone or in a list."""
    names = set()
    for module in filter(users_file_of, possible_users_modules()):
        for value in list(vars(module).values()):
            is_short_list = type(value) in (list, tuple) and len(value) <= _MAX_TOOLS
            for each in value if is_short_list else [value]:
                if issubclass(type(each), kind):
                    names.add(each.name)
    return tuple(sorted(names))


def _with_id(stored: Json, old: str, new: Json) -> Json:
    if isinstance(stored, list):
        return [_with_id(item, old, new) for item in stored]
    if not isinstance(stored, dict):
        return stored
    return {
        key: new if (key, item) == ("tool_call_id", old) else _with_id(item, old, new)
        for key, item in stored.items()
    }
