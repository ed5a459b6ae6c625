"""Sends the calls of every run inside a turn through that turn."""

import functools
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import Any

from agents import RunContextWrapper, Runner
from agents.lifecycle import AgentHooksBase, RunHooksBase

from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.wrapping import HookFinder, watch_methods
from graphdebug.engines.openai_agents import local_tools, private
from graphdebug.engines.openai_agents.steps import FunctionCall, PlainModelCall, StreamedModelCall

own_config = ContextVar[Any]("graphdebug_run_config", default=None)
"""The config of the turn's own run, which tells it from a run that a guardrail starts."""

_POSITIONS = (
    *("system_instructions", "input", "model_settings", "tools"),
    *("output_schema", "handoffs", "tracing"),
)

_TOOL_CODE = ("on_invoke_tool", "__wrapped__", "executor", "editor")
_finder = HookFinder(
    "agents", (AgentHooksBase, RunHooksBase), (*_TOOL_CODE, "model", "model_provider", "context")
)


@functools.cache
def install() -> None:
    private.hook(_wrap_model, _wrap_tool, _note_tool_error)
    watch_methods(RunContextWrapper, ("approve_tool", "reject_tool"))
    for name in ("run", "run_sync", "run_streamed"):
        setattr(Runner, name, _with_hooks_wrapped(getattr(Runner, name)))
    run = Runner.run

    @functools.wraps(run)
    async def run_and_check(*arguments: Any, **options: Any) -> Any:
        result = await run(*arguments, **options)
        turn = current_turn()
        if turn and result.interruptions and (tool := turn.enclosing_tool) and not tool.inner_agent:
            tools = (str(each.tool_name) for each in result.interruptions)
            way_out = "Answer its interruptions there, or use `as_tool`"
            turn.warn_of_lost_question(result.last_agent.name, tools, way_out)
        return result

    Runner.run = run_and_check  # type: ignore[method-assign]


def _with_hooks_wrapped(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def wrap_and_run(starting_agent: Any, *arguments: Any, **options: Any) -> Any:
        if current_turn():
            given = map(options.get, ("run_config", "error_handlers"))
            _finder.wrap_hooks(starting_agent, *given)
        return run(starting_agent, *arguments, **options)

    return wrap_and_run


class _SteppedModel:
    """A proxy for the user's model that makes each of its calls a step."""

    def __init__(self, model: Any, turn: Turn, agent: str, *, is_aside: bool) -> None:
        self._model, self._turn, self._agent, self._is_aside = model, turn, agent, is_aside

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    async def get_response(self, **request: Any) -> Any:
        step = PlainModelCall(self._model, self._agent, request, is_aside=self._is_aside)
        return await self._turn.call(step)

    async def stream_response(self, *given: Any, **named: Any) -> AsyncIterator[Any]:
        request = dict(zip(_POSITIONS, given, strict=False)) | named
        step = StreamedModelCall(self._model, self._agent, request, is_aside=self._is_aside)
        for event in await self._turn.call(step):
            yield event


def _wrap_model(model: Any, agent: Any, config: Any) -> Any:
    if not (turn := current_turn()):
        return model
    for tool in agent.tools:
        local_tools.wrap(tool)
        if private.agent_behind(tool):  # Catching up runs such a tool again.
            _finder.wrap_hooks(tool.on_invoke_tool)
    is_aside = config is not own_config.get() and not turn.enclosing_tool
    return _SteppedModel(model, turn, agent.name, is_aside=is_aside)


async def _wrap_tool(tool: Any, context: Any, arguments: str, invoke: private.Invoke) -> Any:
    turn = current_turn()
    return await (turn.call(FunctionCall(tool, context, arguments, invoke)) if turn else invoke())


def _note_tool_error(error: BaseException) -> None:
    """Keeps a tool's real error for its event, as the SDK tells the model only that it failed."""
    if (turn := current_turn()) and (tool := turn.enclosing_tool):
        tool.handled_error = error
