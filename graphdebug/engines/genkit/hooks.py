"""Sends the calls of every `generate` inside a turn through that turn."""

import asyncio
import functools
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from genkit import FinishReason, Interrupt

from graphdebug.core.text import listing
from graphdebug.engines.base import Refused
from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.agents import UNNAMED
from graphdebug.engines.genkit.messages import short_name
from graphdebug.engines.genkit.steps import Asked, ModelCall, Next, ToolCall, wrapped
from graphdebug.engines.loops.steps import ModelStep, ToolStep
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.loops.wrapping import HookFinder


@dataclass(slots=True)
class Run:
    """What one turn's hooks share with its adapter."""

    turn: Turn
    on_session: Callable[[Any], None]
    """Gets the agent's session, each time that Genkit makes one."""
    error: Exception | None = None
    """The latest error of the turn's own calls. Genkit reports only that there was one."""
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    """The tasks that are in a call. Cancelling an agent does not reach them."""


current_run = ContextVar[Run | None]("graphdebug_genkit_run", default=None)
_rendered = ContextVar("graphdebug_genkit_prompt", default="")
_is_inside = ContextVar("graphdebug_genkit_is_inside", default=False)
_finder = HookFinder("genkit", (private.BaseMiddleware,))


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


def _gated(middleware: list[Any], run: Run, name: str) -> list[Any]:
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
            run.error = error if is_own else run.error
            raise wrapped(error, action)  # noqa: B904 (Genkit reads its `cause`.)
        finally:
            run.tasks.discard(task)

    # Genkit makes its own instance of each middleware's class, so these hold nothing themselves.
    class Outermost(private.BaseMiddleware[Any]):
        follow_copies = copies.extend

        async def wrap_generate(self, params: Any, ctx: Any, next_fn: Next) -> Any:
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

        async def wrap_model(self, params: Any, ctx: Any, next_fn: Next) -> Any:
            return await call(ModelCall(agent, params, ctx, next_fn, is_aside=is_aside), agent, ctx)

    class Innermost(private.BaseMiddleware[Any]):
        async def wrap_tool(self, params: Any, ctx: Any, next_fn: Next) -> Any:
            outcome = await call(ToolCall(agent, params, ctx, next_fn), params.tool.name, ctx)
            if isinstance(outcome, Asked):
                raise Interrupt(outcome.metadata)
            return outcome

    return [Outermost(), *middleware, Innermost()]
