"""The SDK's model calls and tool calls, as steps."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from agents import ItemHelpers, ModelBehaviorError, ModelResponse, Usage
from openai.types.responses import Response, ResponseCompletedEvent, ResponseFunctionToolCall
from pydantic import BaseModel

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
from graphdebug.engines.openai_agents import items, private
from graphdebug.engines.openai_agents.private import ToolOutcome
from graphdebug.engines.support.plain import plain

_ANY_CALL = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")


def as_item(item: Any) -> Json:
    if isinstance(item, BaseModel):
        return item.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    return item


class _ModelCall(ModelStep):
    def __init__(self, model: Any, agent: str, request: dict[str, Any], *, is_aside: bool) -> None:
        self.agent, self.is_aside = agent, is_aside
        self._model, self._request = model, request
        given = request["input"]
        self._input = [{"role": "user", "content": given}] if isinstance(given, str) else [*given]

    def messages(self, conversions: Conversions) -> list[Json]:
        dumped = conversions.dump(self._input, lambda item: plain(as_item(item)))
        return conversions.show(dumped, items.passages)

    async def _events(self, on_token: OnToken | None) -> list[Any]:
        events = []
        stream: Callable[..., AsyncIterator[Any]] = self._model.stream_response
        async for event in stream(**self._request):
            events.append(event)
            if on_token and event.type == "response.output_text.delta":
                on_token(event.delta)
        return events


class PlainModelCall(_ModelCall):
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
        return items.reply_message([as_item(item) for item in result.output])


class StreamedModelCall(_ModelCall):
    """A call of a run that the user's own code streams. Its result is the list of its events."""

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
        return items.reply_message([as_item(item) for item in _response_in(result).output])


def _response_in(events: list[Any]) -> Response:
    ends = (each.response for each in events if each.type == "response.completed")
    response: Response | None = next(ends, None)
    if response is None:
        last = events[-1].type if events else "no event"
        raise ModelBehaviorError(f"the model's stream ended with {last}, and no whole reply")
    if not response.output:
        response.output = [each.item for each in events if each.type == "response.output_item.done"]
    return response


class FunctionCall(ToolStep):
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
