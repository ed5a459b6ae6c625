"""Reads an agent's name and tools, and the agents that those tools delegate to."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic_ai import Agent, toolsets

from graphdebug.engines.loops.adapter import AgentInfo, ToolInfo
from graphdebug.engines.support.sources import named_by, users_file_of

_UNLISTED = ToolInfo("")


def name_of_agent(agent: Any) -> str:
    """Returns its own name, or else that of its variable, as the framework would infer it."""
    if agent.name:
        return str(agent.name)
    modules = filter(users_file_of, list(sys.modules.values()))
    names = (name for module in modules for name, each in vars(module).items() if each is agent)
    return next(names, "agent")


def inspect_agent(agent: Any) -> AgentInfo:
    tools = [tool for toolset in agent.toolsets for tool in _tools_in(toolset)]
    model = getattr(agent.model, "model_name", None) or str(agent.model or "").rpartition(":")[2]
    listed = [tool for tool in tools if tool is not _UNLISTED]
    return AgentInfo(
        name_of_agent(agent), model, listed, has_unlisted_tools=len(listed) < len(tools)
    )


def _tools_in(toolset: Any) -> Iterator[ToolInfo]:
    if isinstance(toolset, toolsets.FunctionToolset):
        for name, tool in toolset.tools.items():
            inner = [each for each in named_by(tool.function) if isinstance(each, Agent)]
            names = getattr(getattr(tool.function, "__code__", None), "co_names", ())
            info = ToolInfo(name, tool.function, "always" if tool.requires_approval else "", inner)
            may_ask = not info.approval and {"ApprovalRequired", "CallDeferred"} & set(names)
            yield replace(info, approval="sometimes") if may_ask else info
    elif isinstance(toolset, toolsets.ExternalToolset):
        yield from (ToolInfo(each.name, approval="sometimes") for each in toolset.tool_defs)
    elif isinstance(toolset, toolsets.CombinedToolset):
        yield from (tool for each in toolset.toolsets for tool in _tools_in(each))
    elif isinstance(toolset, toolsets.WrapperToolset):
        yield from (_as_wrapped(tool, toolset) for tool in _tools_in(toolset.wrapped))
    else:
        yield _UNLISTED


def _as_wrapped(tool: ToolInfo, wrapper: Any) -> ToolInfo:
    if tool is _UNLISTED:
        return tool
    if isinstance(wrapper, toolsets.PrefixedToolset):
        return replace(tool, name=f"{wrapper.prefix}_{tool.name}")
    if isinstance(wrapper, toolsets.RenamedToolset):
        new_names = {old: new for new, old in wrapper.name_map.items()}
        return replace(tool, name=new_names.get(tool.name, tool.name))
    if isinstance(wrapper, toolsets.ApprovalRequiredToolset):
        return replace(tool, approval=tool.approval or "sometimes")
    return tool
