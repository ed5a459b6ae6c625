"""Steps the tools that run in this process but are not functions: shells, patches, custom tools."""

import inspect
from collections.abc import Callable
from typing import Any

from agents import ApplyPatchTool, CustomTool, LocalShellTool, ShellTool

from graphdebug.core.values import Json
from graphdebug.engines.loops.steps import ToolStep
from graphdebug.engines.loops.turn import current_turn
from graphdebug.engines.support.plain import plain

Reader = Callable[..., tuple[str, Json]]
"""Returns a call's id and arguments, from what the SDK passes to the user's function."""


class _LocalCall(ToolStep):
    def __init__(
        self, agent: str, name: str, call_id: str, args: Json, run: Callable[[], Any]
    ) -> None:
        self.agent, self.name, self.call_id, self.args = agent, name, call_id, args
        self._run = run

    async def run(self) -> Any:
        result = self._run()
        return await result if inspect.isawaitable(result) else result


class _Stepped:
    """Stands in for the user's function. Outside a turn, it only calls that."""

    def __init__(self, name: str, function: Callable[..., Any], read: Reader) -> None:
        self._name, self.__wrapped__, self._read = name, function, read

    def __call__(self, *given: Any) -> Any:
        if not (turn := current_turn()):
            return self.__wrapped__(*given)
        call_id, args = self._read(*given)
        agent = turn.progress.requester_of(call_id)
        step = _LocalCall(agent, self._name, call_id, plain(args), lambda: self.__wrapped__(*given))
        return turn.call(step)


class _SteppedEditor:
    def __init__(self, name: str, editor: Any) -> None:
        self._name, self._editor = name, editor

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(self._editor, attribute)
        is_edit = attribute in ("create_file", "update_file", "delete_file")
        return _Stepped(self._name, value, _read_operation) if is_edit else value


def wrap(tool: Any) -> None:
    """Wraps a local tool's function in place, as no hook of the SDK can supply its result."""
    if isinstance(tool, ShellTool | LocalShellTool):
        if tool.executor and not isinstance(tool.executor, _Stepped):
            tool.executor = _Stepped(tool.name, tool.executor, _read_command)
    elif isinstance(tool, CustomTool) and not isinstance(tool.on_invoke_tool, _Stepped):
        tool.on_invoke_tool = _Stepped(tool.name, tool.on_invoke_tool, _read_text)
    elif isinstance(tool, ApplyPatchTool) and not isinstance(tool.editor, _SteppedEditor):
        tool.editor = _SteppedEditor(tool.name, tool.editor)  # type: ignore[assignment, unused-ignore]


def _read_command(request: Any) -> tuple[str, Json]:
    return request.data.call_id, {"action": request.data.action}


def _read_text(context: Any, text: str) -> tuple[str, Json]:
    return context.tool_call_id, {"input": text}


def _read_operation(operation: Any) -> tuple[str, Json]:
    fields = ("type", "path", "diff", "move_to")
    return operation.call_id or "", {name: getattr(operation, name) for name in fields}
