"""Sends each model call and tool call through the turn. Filters and callbacks run around it."""

import functools
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any

from trpc_agent_sdk.agents import BaseAgent, LlmAgent
from trpc_agent_sdk.context import get_invocation_ctx
from trpc_agent_sdk.filter import BaseFilter
from trpc_agent_sdk.models import LLMModel, LlmResponse
from trpc_agent_sdk.tools import BaseTool, LongRunningFunctionTool

from graphdebug.core.values import Json
from graphdebug.engines.calls import remote_effect
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.hooks import at_place
from graphdebug.engines.loops.messages import message
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep
from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.wrapping import HookFinder
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc import FRAMEWORK
from graphdebug.engines.trpc.llm.agents import check_agent, only_steers, rewind_output_tool
from graphdebug.engines.trpc.llm.messages import as_response, content_messages, dump, load
from graphdebug.engines.trpc.llm.session import SessionContext

own_service = ContextVar[Any]("graphdebug_session_service", default=None)
"""The session service of the turn's own Runner. An agent that a tool runs has another."""

_finder = HookFinder(
    "trpc_agent_sdk",
    (BaseFilter,),
    skipped=("tools", "model"),
    protected=("_before", "_after", "_after_every_stream"),
)


def _start_agent(original: Any, turn: Turn, agent: Any, *given: Any) -> Any:
    _finder.wrap_hooks(agent)
    invocation = original(agent, *given)
    if isinstance(agent, LlmAgent):
        _ = invocation.state  # If a callback made it, that callback could not be stored.
        rewind_output_tool(agent, invocation.session.events)
    scope = "" if _is_own(invocation) else turn.hooks.place_for("session").id.replace(".", "-")
    assert isinstance(turn.shared, SessionContext)
    turn.shared.follow(invocation, scope)
    return invocation


def _call_model(
    original: Any, turn: Turn, model: Any, context: Any, request: Any, stream: Any, more: Any = None
) -> Any:
    async def stepped() -> AsyncIterator[Any]:
        invocation = get_invocation_ctx()
        _warn_if_answer_is_dropped(turn, invocation, request)
        step = _LlmModelStep(invocation.agent, request, stream)
        step.is_aside = not (_is_own(invocation) or turn.enclosing_tool)
        for chunk in await turn.call(step):
            yield chunk

    # Only an agent's call has its callbacks. Any other is a part of the code that makes it.
    return original(model, context, request, stepped if more else stream, more)


async def _call_tool(
    original: Any, turn: Turn, tool: Any, context: Any, request: Any, handler: Any, *more: Any
) -> Any:
    invocation = handler.keywords["tool_context"]
    call_id = invocation.function_call_id or ""

    async def stepped() -> Any:
        if isinstance(tool, LongRunningFunctionTool):
            _warn_if_nobody_is_asked(turn, invocation, tool.name)
        return await turn.call(_LlmToolStep(tool, call_id, handler))

    # A tool that another tool runs is a part of that one.
    is_nested = turn.enclosing_tool and _is_own(invocation)
    # The callbacks of parallel calls may begin in any order, so each call has its own records.
    with at_place(turn.hooks.place_for(["filters", call_id])):
        run = handler if is_nested or only_steers(tool) else stepped
        return await original(tool, context, request, run, *more)


def _warn_if_nobody_is_asked(turn: Turn, invocation: Any, tool: str) -> None:
    if not _is_own(invocation):
        turn.warn_of_lost_question(invocation.agent.name, [tool], "Give it to the root agent")
    elif not invocation.run_config.streaming:
        turn.warn(
            f"without streaming, the Runner drops {tool}'s question, so nobody is asked."
            " Set streaming in the RunConfig"
        )


def _warn_if_answer_is_dropped(turn: Turn, invocation: Any, request: Any) -> None:
    """Warns if a request lacks the user's answer, as a sub-agent's does after a transfer."""
    last = next((each for each in reversed(invocation.session.events) if each.content), None)
    parts = (part for content in request.contents for part in content.parts or ())
    sent = {part.function_response.id for part in parts if part.function_response}
    if not last or last.author != "user":
        return
    for answer in last.get_function_responses():
        if answer.id not in sent:
            turn.warn(
                f"{invocation.agent.name}'s request lacks the answer to {answer.name}, so its model"
                " goes on without it, as in your program. tRPC-Agent drops the answer after a"
                " transfer: give that tool to the root agent"
            )


def _is_own(invocation: Any) -> bool:
    return invocation.session_service is own_service.get()


@functools.cache
def install() -> None:
    """Raises UsageError if the framework no longer has one of the private methods."""
    _hook(BaseAgent, "_create_invocation_context", BaseAgent.run_async, _start_agent)
    _hook(LLMModel, "_run_stream_filters", LLMModel.generate_async, _call_model)
    _hook(BaseTool, "_run_filters", BaseTool.run_async, _call_tool)


def _hook(kind: type, name: str, caller: Any, hook: Any) -> None:
    if name not in caller.__code__.co_names:
        raise FRAMEWORK.unsupported(f"{caller.__qualname__} no longer calls {name}")
    original = getattr(kind, name)

    @functools.wraps(original)
    def hooked(*given: Any, **named: Any) -> Any:
        if turn := current_turn():
            return hook(original, turn, *given, **named)
        return original(*given, **named)

    setattr(kind, name, hooked)


class _LlmModelStep(ModelStep):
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
        return [each for content in self._contents for each in content_messages(dump(content))]

    def shown(self, result: list[Any]) -> Json:
        content = dump(result[-1]).get("content", {}) if result else {}
        return next(iter(content_messages(content, "ai")), message("ai", ""))


class _LlmToolStep(ToolStep):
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
