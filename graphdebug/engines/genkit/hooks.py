"""Sends the model calls and tool calls of every `generate` inside a turn through that turn."""

import asyncio
import dataclasses
import functools
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from genkit import FinishReason, GenkitError, Interrupt, ModelResponse, MultipartToolResponse

from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Refused
from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.agents import UNNAMED
from graphdebug.engines.genkit.messages import call_in, passages, short_name, wire_form
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import message, shown_messages
from graphdebug.engines.loops.steps import ModelStep, OnToken, ToolStep
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.loops.wrapping import HookFinder
from graphdebug.engines.support.plain import plain

_rendered = ContextVar("graphdebug_genkit_prompt", default="")
_is_inside = ContextVar("graphdebug_genkit_is_inside", default=False)
_finder = HookFinder("genkit", (private.BaseMiddleware,))
_Next = Callable[[Any, Any], Awaitable[Any]]
_WRAPPING = "Error while running action"


@dataclass(slots=True)
class HookedRun:
    """What one turn's hooks share with its adapter."""

    turn: Turn
    on_session: Callable[[Any], None]
    """Gets the agent's session, each time that Genkit makes one."""
    error: Exception | None = None
    """The latest error of the turn's own calls. Genkit reports only that there was one."""
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    """The tasks that are in a call. Cancelling an agent does not reach them."""


current_run = ContextVar[HookedRun | None]("graphdebug_genkit_run", default=None)


@functools.cache
def install() -> None:
    private.hook(_around, _note_prompt)
    private.excuse_plugins(_is_refusal)


def _is_refusal(error: BaseException | None) -> bool:
    """Returns True if the debugger blocked a request, such as a plugin's list of its models."""
    while error and not isinstance(error, Refused):
        error = error.__cause__ or error.__context__
    return error is not None


def _note_prompt(name: str) -> None:
    _rendered.set(short_name(name))


def _around(middleware: list[Any]) -> list[Any]:
    name = _rendered.get() or UNNAMED
    _rendered.set("")
    run = current_run.get()
    return _gated(middleware, run, name) if run else middleware


def _gated(middleware: list[Any], run: HookedRun, name: str) -> list[Any]:
    """Returns `middleware` between the turn's two gates.

    So a model's retries and fallbacks run inside its step, and a tool's approval before its step.
    """
    _finder.wrap_hooks()
    is_own = not _is_inside.get()
    is_aside = not (is_own or run.turn.enclosing_tool)
    agent = run.turn.agent if is_own else name
    copies: list[Any] = []

    async def call(step: ModelStep | ToolStep, action: str, ctx: Any) -> Any:
        step.reaches = (ctx.custom_context, *copies)
        task = asyncio.current_task()
        assert task
        run.tasks.add(task)
        try:
            return await run.turn.call(step)
        except Exception as error:
            if is_own:
                run.error = error
            raise _as_action_error(error, action)  # noqa: B904 (Genkit reads its `cause`.)
        finally:
            run.tasks.discard(task)

    # Genkit makes its own instance of each middleware's class, so these hold nothing themselves.
    class Outermost(private.BaseMiddleware[Any]):
        follow_copies = copies.extend

        async def wrap_generate(self, params: Any, ctx: Any, next_fn: _Next) -> Any:
            if is_own and (session := ctx.ai.current_session()):
                run.on_session(session)
            token = _is_inside.set(True)
            try:
                response = await next_fn(params, ctx)
            finally:
                _is_inside.reset(token)
            is_paused = response.finish_reason == FinishReason.INTERRUPTED
            if is_paused and not (is_own or params.iteration):
                tools = listing(each.tool_request.name for each in response.interrupts)
                run.turn.warn(
                    f"{agent} paused at {tools}, but Genkit gives that question only to the code"
                    " that called it. Nobody is asked, unless that code raises Interrupt"
                )
            return response

        async def wrap_model(self, params: Any, ctx: Any, next_fn: _Next) -> Any:
            return await call(
                _GenkitModelStep(agent, params, ctx, next_fn, is_aside=is_aside), agent, ctx
            )

    class Innermost(private.BaseMiddleware[Any]):
        async def wrap_tool(self, params: Any, ctx: Any, next_fn: _Next) -> Any:
            outcome = await call(
                _GenkitToolStep(agent, params, ctx, next_fn), params.tool.name, ctx
            )
            if isinstance(outcome, _Asked):
                raise Interrupt(outcome.metadata)
            return outcome

    return [Outermost(), *middleware, Innermost()]


class _Asked(NamedTuple):
    """The outcome of a tool that has raised Interrupt."""

    metadata: Any


class _GenkitModelStep(ModelStep):
    def __init__(self, agent: str, params: Any, context: Any, go_on: _Next, *, is_aside: bool):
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
        return shown_messages(passages([wire_form(result.message)]))[0]


class _GenkitToolStep(ToolStep):
    def __init__(self, agent: str, params: Any, context: Any, go_on: _Next) -> None:
        call = call_in(wire_form(params.tool_request_part))
        self.agent, self.name, self.call_id = agent, call["name"], call["id"]
        self.args = call["args"]
        self._params, self._context, self._go_on = params, context, go_on

    async def run(self) -> Any:
        try:
            return await _unwrapping(self._go_on(self._params, self._context))
        except Exception as error:
            if question := private.interrupt_from_exc(error):
                return _Asked(question.metadata)
            raise

    def encode(self, result: Any) -> Json:
        return {"asked": plain(result.metadata)} if self.asks(result) else wire_form(result)

    def decode(self, stored: Json) -> Any:
        if "asked" in stored:
            return _Asked(stored["asked"])
        return MultipartToolResponse.model_validate(stored)

    def shown(self, result: Any) -> Json:
        return plain(result.output)

    def stub(self, value: Json) -> Any:
        return private.as_multipart_tool_response(value, tool_name=self.name)

    def asks(self, outcome: Any) -> bool:
        return isinstance(outcome, _Asked)


def _as_action_error(error: Exception, action: str) -> GenkitError:
    """Wraps `error` as Genkit does when an action raises it."""
    if isinstance(error, GenkitError):
        return error
    return GenkitError(cause=error, message=f"{_WRAPPING} {action}")


async def _unwrapping(call: Awaitable[Any]) -> Any:
    """Awaits an action, and raises the user's own error in place of Genkit's wrapper."""
    try:
        return await call
    except GenkitError as error:
        if not (error.cause and error.original_message.startswith(_WRAPPING)):
            raise
        cause = error.cause
    raise cause
