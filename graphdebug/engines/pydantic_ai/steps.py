"""Pydantic AI's model calls and tool calls, as steps."""

import contextlib
import inspect
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolReturn,
)
from pydantic_core import to_jsonable_python

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import remote_effect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.given import Given, GivenAgain
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep, codec
from graphdebug.engines.pydantic_ai import parts
from graphdebug.engines.support.plain import plain

REQUESTS = ("emit", "submit_output", "request_compaction", "load_capability", "unload_capability")
"""The methods of a RunContext whose effect on the run outlasts the tool that calls them."""


class ModelCall(ModelStep):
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
        return parts.dump(result)

    def decode(self, stored: Json) -> Any:
        return parts.load(stored)

    def messages(self, conversions: Conversions) -> list[Json]:
        return conversions.show(conversions.dump(self._messages, parts.dump), parts.passages)

    def shown(self, result: ModelResponse) -> Json:
        return parts.reply_message(self.encode(result))


def _text_in(event: Any) -> str:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
        return event.part.content
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return event.delta.content_delta
    return ""


class FunctionCall(ToolStep):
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
        if name not in REQUESTS or stored is None:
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
