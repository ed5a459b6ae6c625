"""A capability that sends a run's calls through the turn. Every run inside a turn is given one."""

import contextlib
import functools
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import CompletedStreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.toolsets import WrapperToolset

from graphdebug.core.values import Json
from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.wrapping import HookFinder, watch_methods
from graphdebug.engines.pydantic_ai.agents import name_of
from graphdebug.engines.pydantic_ai.steps import REQUESTS, FunctionCall, ModelCall

_HOOKS = ("get_ordering", "get_wrapper_model", "get_wrapper_toolset", "after_run")
_OPTIONS_WITH_HOOKS = (
    *("capabilities", "toolsets", "output_type", "instructions", "model_settings", "metadata"),
)
_finder = HookFinder(
    "pydantic_ai",
    (AbstractCapability,),
    ("Tool.function", "Tool.function_schema", "model", "_model", "_selected_models"),
)


@dataclass
class Stepping(AbstractCapability[Any]):
    turn: Turn
    agent_name: str
    is_own_run: bool = False
    """True for the turn's own run, and False for one that the user's code starts."""
    parameters: dict[str, Json] = field(default_factory=dict)
    """The schema of each tool's arguments, as the model was last given it."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_model(self, model: Any) -> Any:
        return _SteppedModel(model, self)

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return _SteppedTools(toolset, self)

    async def after_run(self, ctx: Any, *, result: Any) -> Any:
        if not self.is_own_run and isinstance(waiting := result.output, DeferredToolRequests):
            tools = (call.tool_name for call in (*waiting.approvals, *waiting.calls))
            way_out = "Answer its DeferredToolRequests there, or give that tool to the outer agent"
            self.turn.warn_of_lost_question(self.agent_name, tools, way_out)
        return result


class _SteppedModel(WrapperModel):
    def __init__(self, wrapped: Any, stepping: Stepping) -> None:
        super().__init__(wrapped)
        self._stepping = stepping

    async def request(
        self, messages: Any, model_settings: Any, model_request_parameters: Any
    ) -> Any:
        return await self._call(messages, model_settings, model_request_parameters, streams=False)

    @contextlib.asynccontextmanager
    async def request_stream(
        self,
        messages: Any,
        model_settings: Any,
        model_request_parameters: Any,
        run_context: Any = None,
    ) -> AsyncIterator[Any]:
        parameters = model_request_parameters
        response = await self._call(messages, model_settings, parameters, run_context, streams=True)
        yield CompletedStreamedResponse(
            response, model_request_parameters=parameters, replay_events=True
        )

    async def _call(self, *arguments: Any, streams: bool) -> Any:
        stepping = self._stepping
        step = ModelCall(self.wrapped, stepping.agent_name, *arguments, streams=streams)
        step.is_aside = not (stepping.is_own_run or stepping.turn.enclosing_tool)
        return await stepping.turn.call(step)


@dataclass
class _SteppedTools(WrapperToolset[Any]):
    stepping: Stepping

    async def get_tools(self, ctx: Any) -> Any:
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            self.stepping.parameters[name] = tool.tool_def.parameters_json_schema
        return tools

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
        run = functools.partial(super().call_tool, name, tool_args, ctx, tool)
        step = FunctionCall(self.stepping.agent_name, ctx, tool, tool_args, run)
        return await self.stepping.turn.call(step)


def _note_request(name: str, given: tuple[Any, ...], named: dict[str, Any]) -> None:
    tool = turn.enclosing_tool if (turn := current_turn()) else None
    if isinstance(tool, FunctionCall) and tool.call_id == given[0].tool_call_id:
        tool.note_request(name, given[1:], named)


def missing_hook() -> str | None:
    """Returns a method that the framework no longer has, and so would not call."""
    return next((name for name in _HOOKS if not hasattr(AbstractCapability, name)), None)


@functools.cache
def install() -> None:
    """Gives each run in a turn a `Stepping`, as a delegate inherits no capabilities."""
    start_run = Agent.iter
    watch_methods(RunContext, REQUESTS, _note_request)

    @functools.wraps(start_run)
    def start_stepped_run(agent: Any, *arguments: Any, **options: Any) -> Any:
        if turn := current_turn():
            settings = {name: options[name] for name in _OPTIONS_WITH_HOOKS if name in options}
            _finder.wrap_hooks(agent, settings)
            options |= settings
            given = options.get("capabilities") or ()
            if not any(isinstance(each, Stepping) for each in given):
                options["capabilities"] = [*given, Stepping(turn, name_of(agent))]
        return start_run(agent, *arguments, **options)

    Agent.iter = start_stepped_run  # type: ignore[method-assign, assignment, unused-ignore]
