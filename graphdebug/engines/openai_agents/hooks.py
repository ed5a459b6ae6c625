"""Sends the model calls and tool calls of every run inside a turn through that turn."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import Any

from agents import (
    ApplyPatchTool,
    CustomTool,
    ItemHelpers,
    LocalShellTool,
    ModelBehaviorError,
    ModelResponse,
    RunContextWrapper,
    Runner,
    ShellTool,
    Usage,
)
from agents.lifecycle import AgentHooksBase, RunHooksBase
from openai.types.responses import Response, ResponseCompletedEvent, ResponseFunctionToolCall

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import remote_effect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import parsed_arguments
from graphdebug.engines.loops.steps import (
    ModelStep,
    OnToken,
    ToolStep,
    codec,
    decode_result,
    encode_result,
)
from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.wrapping import HookFinder, watch_methods
from graphdebug.engines.openai_agents import messages, private
from graphdebug.engines.openai_agents.messages import as_item
from graphdebug.engines.openai_agents.private import ToolOutcome
from graphdebug.engines.support.plain import plain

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
_ANY_CALL = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")
_CallReader = Callable[..., tuple[str, Json]]
"""Returns a call's id and arguments, from what the SDK passes to the user's function."""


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
        step = _WholeReplyStep(self._model, self._agent, request, is_aside=self._is_aside)
        return await self._turn.call(step)

    async def stream_response(self, *given: Any, **named: Any) -> AsyncIterator[Any]:
        request = dict(zip(_POSITIONS, given, strict=False)) | named
        step = _StreamedReplyStep(self._model, self._agent, request, is_aside=self._is_aside)
        for event in await self._turn.call(step):
            yield event


def _wrap_model(model: Any, agent: Any, config: Any) -> Any:
    if not (turn := current_turn()):
        return model
    for tool in agent.tools:
        _wrap_local_tool(tool)
        if private.agent_behind(tool):  # Catching up runs such a tool again.
            _finder.wrap_hooks(tool.on_invoke_tool)
    is_aside = config is not own_config.get() and not turn.enclosing_tool
    return _SteppedModel(model, turn, agent.name, is_aside=is_aside)


async def _wrap_tool(tool: Any, context: Any, arguments: str, invoke: private.Invoke) -> Any:
    turn = current_turn()
    if turn is None:
        return await invoke()
    return await turn.call(_FunctionToolStep(tool, context, arguments, invoke))


def _note_tool_error(error: BaseException) -> None:
    """Keeps a tool's real error for its event, as the SDK tells the model only that it failed."""
    if (turn := current_turn()) and (tool := turn.enclosing_tool):
        tool.handled_error = error


class _AgentsModelStep(ModelStep):
    def __init__(self, model: Any, agent: str, request: dict[str, Any], *, is_aside: bool) -> None:
        self.agent, self.is_aside = agent, is_aside
        self._model, self._request = model, request
        given = request["input"]
        self._input = [{"role": "user", "content": given}] if isinstance(given, str) else [*given]

    def messages(self, conversions: Conversions) -> list[Json]:
        dumped = conversions.dump(self._input, lambda item: plain(as_item(item)))
        return conversions.show(dumped, messages.passages)

    async def _events(self, on_token: OnToken | None) -> list[Any]:
        events = []
        stream: Callable[..., AsyncIterator[Any]] = self._model.stream_response
        async for event in stream(**self._request):
            events.append(event)
            if on_token and event.type == "response.output_text.delta":
                on_token(event.delta)
        return events


class _WholeReplyStep(_AgentsModelStep):
    async def run(self, on_token: OnToken | None) -> ModelResponse:
        if on_token is None:
            reply: ModelResponse = await self._model.get_response(**self._request)
            return reply
        response = _response_in(await self._events(on_token))
        usage = private.usage_of(response.usage) if response.usage else Usage(requests=1)
        return ModelResponse(response.output, usage, response.id)

    def encode(self, result: ModelResponse) -> Json:
        output = [as_item(item) for item in result.output]
        return {"id": result.response_id, "output": output, "usage": codec.encode(result.usage)}

    def decode(self, stored: Json) -> ModelResponse:
        output = Response.construct(output=stored["output"]).output
        return ModelResponse(output, codec.decode(stored["usage"]), stored["id"])

    def shown(self, result: ModelResponse) -> Json:
        return messages.reply_message([as_item(item) for item in result.output])


class _StreamedReplyStep(_AgentsModelStep):
    """A model call in a run that the user's code streams. Its result is the list of its events."""

    async def run(self, on_token: OnToken | None) -> list[Any]:
        events = await self._events(on_token)
        _response_in(events)
        return events

    def encode(self, result: list[Any]) -> Json:
        return as_item(_response_in(result))

    def decode(self, stored: Json) -> list[Any]:
        event = {"type": "response.completed", "sequence_number": 0, "response": stored}
        return [ResponseCompletedEvent.construct(**event)]

    def shown(self, result: list[Any]) -> Json:
        return messages.reply_message([as_item(item) for item in _response_in(result).output])


def _response_in(events: list[Any]) -> Response:
    ends = (each.response for each in events if each.type == "response.completed")
    response: Response | None = next(ends, None)
    if response is None:
        last = events[-1].type if events else "no event"
        raise ModelBehaviorError(f"the model's stream ended with {last}, and no whole reply")
    if not response.output:
        response.output = [each.item for each in events if each.type == "response.output_item.done"]
    return response


class _FunctionToolStep(ToolStep):
    def __init__(self, tool: Any, context: Any, arguments: str, invoke: private.Invoke) -> None:
        self.agent, self.name, self.call_id = context.agent.name, tool.name, context.tool_call_id
        self.args = parsed_arguments(arguments)
        self.inner_agent = getattr(private.agent_behind(tool), "name", "")
        if private.is_mcp_tool(tool):
            self.remote = remote_effect(tool.mcp_annotations)
        self._tool, self._context, self._invoke = tool, context, invoke
        self.reaches = (context.usage, context.agent)

    async def run(self) -> ToolOutcome:
        return await self._invoke()

    def encode(self, result: ToolOutcome) -> Json:
        try:
            output = encode_result(result.output)
        except Unstorable:
            output = str(result.output)  # That is all that the model gets of it.
        return {"output": output, "is_error": result.is_sdk_generated_error}

    def decode(self, stored: Json) -> ToolOutcome:
        return ToolOutcome(decode_result(stored["output"]), stored["is_error"])

    def shown(self, result: ToolOutcome) -> Json:
        return plain(ItemHelpers.tool_call_output_item(_ANY_CALL, result.output)["output"])

    def stub(self, value: Json) -> ToolOutcome:
        return ToolOutcome(value)

    async def fail(self, error: Exception) -> ToolOutcome:
        self.handled_error = error
        told = await private.error_as_result(
            function_tool=self._tool, context=self._context, error=error
        )
        if told is None:
            raise error
        return ToolOutcome(told, is_sdk_generated_error=True)

    def asks(self, outcome: Any) -> bool:
        return bool(self.inner_agent) and private.has_inner_question(self._context)


class _LocalToolStep(ToolStep):
    def __init__(
        self, agent: str, name: str, call_id: str, args: Json, run: Callable[[], Any]
    ) -> None:
        self.agent, self.name, self.call_id, self.args = agent, name, call_id, args
        self._run = run

    async def run(self) -> Any:
        result = self._run()
        return await result if inspect.isawaitable(result) else result


class _SteppedFunction:
    """Stands in for a local tool's function, and makes each call inside a turn a step."""

    def __init__(self, name: str, function: Callable[..., Any], read: _CallReader) -> None:
        self._name, self.__wrapped__, self._read = name, function, read

    def __call__(self, *given: Any) -> Any:
        if not (turn := current_turn()):
            return self.__wrapped__(*given)
        call_id, args = self._read(*given)
        agent = turn.progress.requester_of(call_id)
        step = _LocalToolStep(
            agent, self._name, call_id, plain(args), lambda: self.__wrapped__(*given)
        )
        return turn.call(step)


class _SteppedEditor:
    def __init__(self, name: str, editor: Any) -> None:
        self._name, self._editor = name, editor

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(self._editor, attribute)
        is_edit = attribute in ("create_file", "update_file", "delete_file")
        return _SteppedFunction(self._name, value, _read_operation) if is_edit else value


def _wrap_local_tool(tool: Any) -> None:
    """Wraps the function of a shell, patch or custom tool, as the SDK has no hook for those."""
    if isinstance(tool, ShellTool | LocalShellTool):
        if tool.executor and not isinstance(tool.executor, _SteppedFunction):
            tool.executor = _SteppedFunction(tool.name, tool.executor, _read_command)
    elif isinstance(tool, CustomTool) and not isinstance(tool.on_invoke_tool, _SteppedFunction):
        tool.on_invoke_tool = _SteppedFunction(tool.name, tool.on_invoke_tool, _read_text)
    elif isinstance(tool, ApplyPatchTool) and not isinstance(tool.editor, _SteppedEditor):
        tool.editor = _SteppedEditor(tool.name, tool.editor)  # type: ignore[assignment, unused-ignore]


def _read_command(request: Any) -> tuple[str, Json]:
    return request.data.call_id, {"action": request.data.action}


def _read_text(context: Any, text: str) -> tuple[str, Json]:
    return context.tool_call_id, {"input": text}


def _read_operation(operation: Any) -> tuple[str, Json]:
    fields = ("type", "path", "diff", "move_to")
    return operation.call_id or "", {name: getattr(operation, name) for name in fields}
