"""Genkit's model calls and tool calls, as steps."""

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from genkit import GenkitError, ModelResponse, MultipartToolResponse

from graphdebug.core.values import Json
from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.messages import call_in, passages, wire_form
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import message, shown
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep
from graphdebug.engines.support.plain import plain

Next = Callable[[Any, Any], Awaitable[Any]]


class Asked(NamedTuple):
    """The outcome of a tool that has raised Interrupt."""

    metadata: Any


class ModelCall(ModelStep):
    def __init__(self, agent: str, params: Any, context: Any, go_on: Next, *, is_aside: bool):
        self.agent, self.is_aside = agent, is_aside
        self._params, self._context, self._go_on = params, context, go_on
        self._messages = list(params.request.messages)

    async def run(self, on_token: OnToken | None) -> Any:
        context = self._context

        def on_chunk(chunk: Any) -> None:
            self._context.send_chunk(chunk)
            if on_token and chunk.text:
                on_token(chunk.text)

        if on_token:
            context = dataclasses.replace(context, on_chunk=on_chunk)
        return await _unwrapping(self._go_on(self._params, context))

    def messages(self, conversions: Conversions) -> list[Json]:
        """Leaves out an agent's system prompt, which its session does not hold either."""
        own = [each for each in self._messages if private.PREAMBLE_KEY not in (each.metadata or ())]
        return conversions.show(conversions.dump(own, wire_form), passages)

    def encode(self, result: Any) -> Json:
        return wire_form(result, exclude={"request", "raw", "custom", "latency_ms"})

    def decode(self, stored: Json) -> Any:
        return ModelResponse.model_validate(stored)

    def shown(self, result: Any) -> Json:
        if result.message is None:
            return message("ai", "")
        return shown(passages([wire_form(result.message)]))[0]


class ToolCall(ToolStep):
    def __init__(self, agent: str, params: Any, context: Any, go_on: Next) -> None:
        call = call_in(wire_form(params.tool_request_part))
        self.agent, self.name, self.call_id = agent, call["name"], call["id"]
        self.args = call["args"]
        self._params, self._context, self._go_on = params, context, go_on

    async def run(self) -> Any:
        try:
            return await _unwrapping(self._go_on(self._params, self._context))
        except Exception as error:
            if question := private.interrupt_from_exc(error):
                return Asked(question.metadata)
            raise

    def encode(self, result: Any) -> Json:
        return {"asked": plain(result.metadata)} if self.asks(result) else wire_form(result)

    def decode(self, stored: Json) -> Any:
        if "asked" in stored:
            return Asked(stored["asked"])
        return MultipartToolResponse.model_validate(stored)

    def shown(self, result: Any) -> Json:
        return plain(result.output)

    def stub(self, value: Json) -> Any:
        return private.as_multipart_tool_response(value, tool_name=self.name)

    def asks(self, outcome: Any) -> bool:
        return isinstance(outcome, Asked)


def wrapped(error: Exception, action: str) -> GenkitError:
    """Returns `error` as it comes out of an action."""
    if isinstance(error, GenkitError):
        return error
    return GenkitError(cause=error, message=f"{_WRAPPING} {action}")


_WRAPPING = "Error while running action"


async def _unwrapping(call: Awaitable[Any]) -> Any:
    """Raises the user's own error, so that a failure shows its line, and not Genkit's wrapper."""
    try:
        return await call
    except GenkitError as error:
        if not (error.cause and error.original_message.startswith(_WRAPPING)):
            raise
        cause = error.cause
    raise cause
