"""An LlmAgent's model calls and tool calls, as steps. Filters and callbacks run around them."""

from typing import Any

from trpc_agent_sdk.models import LlmResponse

from graphdebug.core.values import Json
from graphdebug.engines.calls import remote_effect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import message
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc.llm.agents import check_agent
from graphdebug.engines.trpc.llm.events import as_response, dump, load, messages_in


class ModelCall(ModelStep):
    """Its result is every chunk of the reply, as filters and callbacks are given each one."""

    def __init__(self, agent: Any, request: Any, stream: Any) -> None:
        self.agent, self._request, self._stream = agent.name, request, stream
        self._contents = list(request.contents)
        self._caller = agent

    async def run(self, on_token: OnToken | None) -> list[Any]:
        check_agent(self._caller, self._request.tools_dict.values())
        chunks = []
        async for chunk in self._stream():
            chunks.append(chunk)
            if on_token and chunk.partial and (text := self.shown([chunk])["content"]):
                on_token(text)
        return chunks

    def encode(self, result: list[Any]) -> Json:
        return list(map(dump, result))

    def decode(self, stored: Json) -> list[Any]:
        return [load(LlmResponse, each) for each in stored]

    def messages(self, conversions: Conversions) -> list[Json]:
        # `conversions` has the session's events, and these contents are new copies at each call.
        return [each for content in self._contents for each in messages_in(dump(content))]

    def shown(self, result: list[Any]) -> Json:
        content = dump(result[-1]).get("content", {}) if result else {}
        return next(iter(messages_in(content, "ai")), message("ai", ""))


class FunctionCall(ToolStep):
    def __init__(self, tool: Any, call_id: str, handler: Any) -> None:
        self._handler, self._invocation = handler, handler.keywords["tool_context"]
        self.agent, self.name = self._invocation.agent.name, tool.name
        self.call_id, self.args = call_id, plain(handler.keywords["args"])
        if described := getattr(tool, "_mcp_tool", None):
            self.remote = remote_effect(described.annotations)

    async def run(self) -> Any:
        # Parallel calls share the invocation, and the others have set their ids meanwhile.
        self._invocation.function_call_id = self.call_id
        return await self._handler()

    def shown(self, result: Any) -> Json:
        return plain(as_response(result))

    def stub(self, value: Json) -> Any:
        return value or {}
