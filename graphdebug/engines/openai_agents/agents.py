"""Reads an agent's tools, its handoffs and the type of its context."""

import contextlib
import inspect
import typing
from collections.abc import Iterable
from typing import Any

from agents import Agent, FunctionTool, HostedMCPTool, RunContextWrapper

from graphdebug.engines.loops.adapter import AgentInfo, ToolInfo
from graphdebug.engines.openai_agents.private import agent_behind, declared_context
from graphdebug.engines.support.sources import named_by


def inspect_agent(agent: Any) -> AgentInfo:
    model = getattr(agent, "model", None)
    handoffs = (each if hasattr(each, "tools") else agent_behind(each) for each in agent.handoffs)
    guardrails = (*getattr(agent, "input_guardrails", ()), *agent.output_guardrails)
    has_hosted_tools = any(isinstance(tool, HostedMCPTool) for tool in agent.tools)
    return AgentInfo(
        name=agent.name,
        model=model if isinstance(model, str) else str(getattr(model, "model", "")),
        tools=[_inspect_tool(tool) for tool in agent.tools],
        handoffs=[each for each in handoffs if each],
        helpers=[other for each in guardrails for other in _agents_in(each.guardrail_function)],
        has_unlisted_tools=bool(agent.mcp_servers) or has_hosted_tools,
    )


def context_type(agents: Iterable[Any]) -> Any:
    """Returns the type that the agents declare, or else the first that their functions do."""
    agents = list(agents)
    functions = [
        function
        for agent in agents
        for function in (agent.instructions, *map(_function_of, agent.tools))
        if inspect.isroutine(function)
    ]
    kinds = (*map(declared_context, agents), *map(_annotated_context, functions))
    for kind in kinds:
        if kind not in (None, type(None), Any, object) and not isinstance(kind, typing.TypeVar):
            return kind
    return None


def _inspect_tool(tool: Any) -> ToolInfo:
    function, setting = _function_of(tool), getattr(tool, "needs_approval", False)
    inner = [agent] if (agent := agent_behind(tool)) else _agents_in(function)
    if callable(setting):
        return ToolInfo(tool.name, function, "sometimes", inner)
    return ToolInfo(tool.name, function, "always" if setting else "", inner)


def _function_of(tool: Any) -> Any:
    if isinstance(tool, FunctionTool):
        return getattr(tool, "__wrapped__", tool.on_invoke_tool)
    return getattr(tool, "executor", None)


def _agents_in(function: Any) -> list[Any]:
    return [value for value in named_by(function) if isinstance(value, Agent)]


def _annotated_context(function: Any) -> Any:
    with contextlib.suppress(Exception):  # An annotation may name what only a type checker has.
        for hint in typing.get_type_hints(function).values():
            origin = typing.get_origin(hint)
            if isinstance(origin, type) and issubclass(origin, RunContextWrapper):
                return typing.get_args(hint)[0]
    return None
