"""Hooks the calls of nodes and tools, so that something else can end them."""

import copy
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD
from langgraph._internal._runnable import RunnableSeq

from graphdebug.engines.langgraph.private import RESUME, LoopTask, configured

NodeHook = Callable[[str, Callable[[], Any], bool], Any]
"""Gets a task's id, what runs its node, and whether that gives an awaitable."""


def task_answers() -> Sequence[Any]:
    """Returns the answers that the calling task has been given."""
    scratchpad = configured(CONFIG_KEY_SCRATCHPAD)
    return scratchpad.resume if scratchpad else ()


def answers_taken(task: LoopTask) -> int:
    return next((len(value) for name, value in list(task.writes)[::-1] if name == RESUME), 0)


def hook_node(task: Any, hook: NodeHook) -> None:
    """Routes a task's own function through `hook`. Its writers and routers run as before."""
    if isinstance(task.proc, RunnableSeq) and not isinstance(task.proc.steps[0], _HookedNode):
        steps: Any = copy.copy(task.proc)
        steps.steps = [_HookedNode(steps.steps[0], task.id, hook), *steps.steps[1:]]
        object.__setattr__(task, "proc", steps)


class _HookedNode:
    def __init__(self, node: Any, task_id: str, hook: NodeHook) -> None:
        self._node, self._task_id, self._hook = node, task_id, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)

    def invoke(self, *arguments: Any, **options: Any) -> Any:
        return self._hook(self._task_id, lambda: self._node.invoke(*arguments, **options), False)

    async def ainvoke(self, *arguments: Any, **options: Any) -> Any:
        result = self._hook(self._task_id, lambda: self._node.ainvoke(*arguments, **options), True)
        return await result if inspect.iscoroutine(result) else result


@dataclass(slots=True)
class ToolInvocation:
    """One call of `BaseTool.run` or `arun`."""

    tool: Any
    given: Any
    call_id: str | None
    is_async: bool
    _call: Callable[[Any], Any]

    def arguments(self) -> Any:
        """Returns the input as callbacks get it, without the state and other injected values."""
        own = getattr(self.tool, "_filter_injected_args", dict)
        return own(self.given) if isinstance(self.given, dict) else self.given

    @property
    def has_injected_values(self) -> bool:
        return isinstance(self.given, dict) and len(self.given) > len(self.arguments())

    def run(self) -> Any:
        return self._call(self.tool)

    def run_as(self, function: Callable[[], Any]) -> Any:
        """Calls a copy of the tool, whose body is `function`."""

        def body(*_: Any, **__: Any) -> Any:
            return function()

        async def async_body(*_: Any, **__: Any) -> Any:
            return function()

        stand_in = self.tool.model_copy(update={"response_format": "content"})
        vars(stand_in).update(_run=body, _arun=async_body)
        return self._call(stand_in)


def hook_tools(hook: Callable[[ToolInvocation], Any]) -> None:
    run, arun = inspect.unwrap(BaseTool.run), inspect.unwrap(BaseTool.arun)

    def through_hook(method: Any, tool: Any, given: Any, rest: Any, options: Any) -> Any:
        def call(chosen: Any) -> Any:
            return method(chosen, given, *rest, **options)

        return hook(ToolInvocation(tool, given, options.get("tool_call_id"), method is arun, call))

    @functools.wraps(run)
    def hooked(tool: Any, tool_input: Any, *rest: Any, **options: Any) -> Any:
        return through_hook(run, tool, tool_input, rest, options)

    @functools.wraps(arun)
    async def hooked_async(tool: Any, tool_input: Any, *rest: Any, **options: Any) -> Any:
        return await through_hook(arun, tool, tool_input, rest, options)

    BaseTool.run, BaseTool.arun = hooked, hooked_async  # type: ignore[method-assign, assignment]
