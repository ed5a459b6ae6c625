"""Reads an agent's or a prompt's model and tools."""

import functools
from typing import Any

from genkit import ExecutablePrompt, Interrupt

from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.messages import short_name
from graphdebug.engines.loops.adapter import AgentInfo, ToolInfo
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.sources import named_by, source_of

UNNAMED = "generate"
"""Stands for the agent of a plain `ai.generate`, and of a prompt that has no name."""


@functools.cache
def inspect_agent(agent: Any) -> AgentInfo:
    if agent is UNNAMED:
        return AgentInfo(UNNAMED, has_unlisted_tools=True)
    prompt = run_on_loop(private.prompt_of(agent)) if isinstance(agent, private.Agent) else agent
    if prompt is None:
        return AgentInfo(agent.name, has_unlisted_tools=True)
    settings = run_on_loop(private.prompt_settings(prompt))
    tools = run_on_loop(private.tools_of(settings))
    model = settings.model or settings.registry.lookup_value("defaultModel", "defaultModel")
    middleware = settings.middleware or ()
    return AgentInfo(
        short_name(settings.name or UNNAMED),
        getattr(model, "name", model) or "",
        [_inspect_tool(tool, middleware) for tool in tools],
        has_unlisted_tools=len(tools) < len(settings.tools or ()) or bool(middleware),
    )


def _inspect_tool(tool: Any, middleware: Any) -> ToolInfo:
    function, name = private.tool_function(tool), short_name(tool.name)
    used, source = named_by(function), source_of(function)
    inner: list[Any] = [x for x in used if isinstance(x, private.Agent | ExecutablePrompt)]
    if source and ".generate" in source.text and any(isinstance(x, private.Genkit) for x in used):
        inner.append(UNNAMED)
    if private.only_asks(function) or any(_asks_about(each, tool) for each in middleware):
        return ToolInfo(name, function, "always", inner)
    may_ask = any(isinstance(each, type) and issubclass(each, Interrupt) for each in used)
    return ToolInfo(name, function, "sometimes" if may_ask else "", inner)


def _asks_about(middleware: Any, tool: Any) -> bool:
    is_approval = type(middleware).__name__ == "ToolApproval"
    return is_approval and tool.name not in middleware.config.allowed_tools
