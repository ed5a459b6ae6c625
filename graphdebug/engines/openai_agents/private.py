"""Every private name of the SDK that the engine uses, and the check that they still work."""

import functools
import logging
import typing
from collections.abc import Awaitable, Callable
from typing import Any

from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.frameworks import Framework

FRAMEWORK = Framework("the OpenAI Agents SDK", "openai-agents", "0.30", ("agents",))
FRAMEWORK.check_major_version()

with FRAMEWORK.importing():
    from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool, handoff
    from agents import tool as tool_module
    from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
    from agents.run_internal import run_loop, tool_execution
    from agents.tool import _FunctionToolInvocationResult as ToolOutcome
    from agents.tool import maybe_invoke_function_tool_failure_error_function as error_as_result
    from agents.usage import _response_usage_to_usage as usage_of
    from openai.types.responses import ResponseFunctionToolCall

__all__ = ["ToolOutcome", "error_as_result", "usage_of"]

Invoke = Callable[[], Awaitable[ToolOutcome]]

_HOOKS = (
    (run_loop, "get_model"),
    (tool_execution, "_invoke_function_tool_with_metadata"),
    (tool_module, "maybe_invoke_function_tool_failure_error_function"),
)


def hook(
    wrap_model: Callable[[Any, Any, Any], Any],
    wrap_tool: Callable[[Any, Any, str, Invoke], Awaitable[ToolOutcome]],
    on_tool_error: Callable[[BaseException], None],
) -> None:
    """Hooks every run in this process. Raises UsageError if a hook is gone or does not fire.

    `wrap_model` gets the model, the agent and the run's config. `wrap_tool` gets the tool, its
    context, its arguments, and a function that invokes it with its timeout and its error handler.
    """
    for module, name in _HOOKS:
        if not hasattr(module, name):
            raise FRAMEWORK.unsupported(f"{module.__name__} has no {name}")
    get_model, invoke, handle_error = (getattr(module, name) for module, name in _HOOKS)
    fired = set()

    def hooked_model(agent: Any, config: Any, *rest: Any, **options: Any) -> Any:
        fired.add(_HOOKS[0])
        return wrap_model(get_model(agent, config, *rest, **options), agent, config)

    async def hooked_tool(**given: Any) -> ToolOutcome:
        fired.add(_HOOKS[1])
        tool, context, arguments = given["function_tool"], given["context"], given["arguments"]
        return await wrap_tool(tool, context, arguments, functools.partial(invoke, **given))

    async def hooked_error(*, error: BaseException, **others: Any) -> Any:
        fired.add(_HOOKS[2])
        on_tool_error(error)
        return await handle_error(error=error, **others)

    replacements = (hooked_model, hooked_tool, hooked_error)
    for (module, name), hooked in zip(_HOOKS, replacements, strict=True):
        setattr(module, name, hooked)
    try:
        _run_probe()
    except Exception as error:
        raise FRAMEWORK.unsupported(f"its self-check raised {message_of(error)}") from None
    for module, name in _HOOKS:
        if (module, name) not in fired:
            raise FRAMEWORK.unsupported(f"{module.__name__}.{name} is no longer called")


def agent_behind(tool_or_handoff: Any) -> Any:
    """Returns the agent that `as_tool` or `handoff` was given, or None."""
    reference = getattr(tool_or_handoff, "_agent_ref", None)
    return reference() if reference else getattr(tool_or_handoff, "_agent_instance", None)


def is_mcp_tool(tool: Any) -> bool:
    return tool._mcp_tool_binding is not None


def has_inner_question(context: Any) -> bool:
    """Returns True if the agent that this tool call has run is waiting for an approval."""
    scope = get_agent_tool_state_scope(context)
    result = peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(getattr(result, "interruptions", None))


def declared_context(agent: Any) -> Any:
    """Returns the `Desk` of `Agent[Desk](...)`, or None."""
    return next(iter(typing.get_args(getattr(agent, "__orig_class__", None))), None)


class _ProbeModel(Model):
    async def get_response(self, *_: Any, **__: Any) -> ModelResponse:
        call = ResponseFunctionToolCall(
            type="function_call", call_id="1", name="probe", arguments="{}"
        )
        return ModelResponse([call], Usage(), None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError


def _run_probe() -> None:
    """Runs an agent of our own, which no tracing processor or log sees."""

    @function_tool(failure_error_function=lambda _context, _error: "handled")
    async def probe() -> str:
        raise ValueError

    agent: Agent[None] = Agent(
        "probe", model=_ProbeModel(), tools=[probe], tool_use_behavior="stop_on_first_tool"
    )
    if not (agent_behind(agent.as_tool("probe", "")) is agent_behind(handoff(agent)) is agent):
        raise AttributeError("an agent's tool or handoff no longer refers to it")
    is_mcp_tool(probe)
    logger = logging.getLogger("openai.agents")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        run_on_loop(Runner.run(agent, "probe", run_config=RunConfig(tracing_disabled=True)))
    finally:
        logger.disabled = was_disabled
