"""A capability that sends a run's calls through the turn. Every run inside a turn is given one."""

import contextlib
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import (
    Agent,
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import CompletedStreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.toolsets import WrapperToolset
from pydantic_core import to_jsonable_python

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import remote_effect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.given import Given, GivenAgain
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep, codec
from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.wrapping import HookFinder, watch_methods
from graphdebug.engines.pydantic_ai import messages
from graphdebug.engines.pydantic_ai.agents import name_of_agent
from graphdebug.engines.support.plain import plain

_HOOKS = ("get_ordering", "get_wrapper_model", "get_wrapper_toolset", "after_run")
_OPTIONS_WITH_HOOKS = (
    "capabilities",
    "toolsets",
    "output_type",
    "instructions",
    "model_settings",
    "metadata",
)
_finder = HookFinder(
    "pydantic_ai",
    (AbstractCapability,),
    ("Tool.function", "Tool.function_schema", "model", "_model", "_selected_models"),
)
_REQUESTS = ("emit", "submit_output", "request_compaction", "load_capability", "unload_capability")
"""The methods of a RunContext whose effect on the run outlasts the tool that calls them."""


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
        step = _PydanticModelStep(self.wrapped, stepping.agent_name, *arguments, streams=streams)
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
        step = _PydanticToolStep(self.stepping.agent_name, ctx, tool, tool_args, run)
        return await self.stepping.turn.call(step)


def _note_request(name: str, given: tuple[Any, ...], named: dict[str, Any]) -> None:
    turn = current_turn()
    tool = turn.enclosing_tool if turn else None
    if isinstance(tool, _PydanticToolStep) and tool.call_id == given[0].tool_call_id:
        tool.note_request(name, given[1:], named)


def missing_hook() -> str | None:
    """Returns the name of a capability method that we need and the framework lacks, or None."""
    return next((name for name in _HOOKS if not hasattr(AbstractCapability, name)), None)


@functools.cache
def install() -> None:
    """Gives each run in a turn a `Stepping`, as a delegate inherits no capabilities."""
    start_run = Agent.iter
    watch_methods(RunContext, _REQUESTS, _note_request)

    @functools.wraps(start_run)
    def start_stepped_run(agent: Any, *arguments: Any, **options: Any) -> Any:
        if turn := current_turn():
            settings = {name: options[name] for name in _OPTIONS_WITH_HOOKS if name in options}
            _finder.wrap_hooks(agent, settings)
            options |= settings
            given = options.get("capabilities") or ()
            if not any(isinstance(each, Stepping) for each in given):
                options["capabilities"] = [*given, Stepping(turn, name_of_agent(agent))]
        return start_run(agent, *arguments, **options)

    Agent.iter = start_stepped_run  # type: ignore[method-assign, assignment, unused-ignore]


class _PydanticModelStep(ModelStep):
    def __init__(
        self, model: Any, agent: str, messages: list[ModelMessage], *options: Any, streams: bool
    ) -> None:
        """`options` go on to `Model.request`, or with `streams` to `Model.request_stream`."""
        self.agent, self._streams = agent, streams
        self._model, self._messages, self._options = model, list(messages), options

    async def run(self, on_token: OnToken | None) -> Any:
        if not (on_token or self._streams):
            return await self._model.request(self._messages, *self._options)
        async with self._model.request_stream(self._messages, *self._options) as stream:
            async for event in stream:
                if on_token and (text := _text_in(event)):
                    on_token(text)
        return stream.get()

    def encode(self, result: ModelResponse) -> Json:
        return messages.dump(result)

    def decode(self, stored: Json) -> Any:
        return messages.load(stored)

    def messages(self, conversions: Conversions) -> list[Json]:
        return conversions.show(conversions.dump(self._messages, messages.dump), messages.passages)

    def shown(self, result: ModelResponse) -> Json:
        return messages.reply_message(self.encode(result))


def _text_in(event: Any) -> str:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
        return event.part.content
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return event.delta.content_delta
    return ""


class _PydanticToolStep(ToolStep):
    def __init__(
        self, agent: str, context: Any, tool: Any, args: Any, run: Callable[[], Awaitable[Any]]
    ) -> None:
        self.agent, self.name, self.call_id = agent, tool.tool_def.name, context.tool_call_id or ""
        self.reaches = (context.usage, context.pending_messages, context.messages, context.metadata)
        self.args, self._run, self._context = plain(args), run, context
        if isinstance(tool.toolset, getattr(sys.modules.get("pydantic_ai.mcp"), "MCPToolset", ())):
            hints = (tool.tool_def.metadata or {}).get("annotations")
            self.remote = remote_effect(hints)

    async def run(self) -> Any:
        return await self._run()

    def note_request(self, name: str, given: tuple[Any, ...], named: dict[str, Any]) -> None:
        stored = None
        with contextlib.suppress(Unstorable):
            stored = Given(self._capabilities).encode((given, named))
        self.requests = [*self.requests, [name, stored]]

    async def repeat(self, request: Json) -> None:
        name, stored = request
        if name not in _REQUESTS or stored is None:
            raise Unstorable(f"what it gave to {name} could not be stored")
        given, named = GivenAgain(self._capabilities).redo((), stored)
        with contextlib.suppress(Exception):  # The tool's stored outcome has the effect of that.
            if inspect.isawaitable(pending := getattr(self._context, name)(*given, **named)):
                await pending

    @property
    def _capabilities(self) -> dict[str, Any]:
        return dict(self._context.capabilities)

    def encode(self, result: Any) -> Json:
        try:
            return super().encode(result)
        except Unstorable:
            return codec.encode(_as_json(result))  # That is all that the model gets of it.

    def shown(self, result: Any) -> Json:
        return plain(_as_json(result.return_value if isinstance(result, ToolReturn) else result))

    def asks(self, outcome: Any) -> bool:
        return isinstance(outcome, ApprovalRequired | CallDeferred)


def _as_json(value: Any) -> Json:
    return to_jsonable_python(value, bytes_mode="base64", fallback=repr)
