"""Reads an agent's tools and sub-agents, and refuses what would run outside any step."""

from collections.abc import Iterable
from typing import Any

from trpc_agent_sdk.agents import LlmAgent
from trpc_agent_sdk.tools import (
    AgentTool,
    BaseTool,
    LongRunningFunctionTool,
    SetModelResponseTool,
    transfer_to_agent,
)

from graphdebug.core.errors import UsageError
from graphdebug.engines.loops.adapter import AgentInfo, ToolInfo


def inspect_agent(agent: Any) -> AgentInfo:
    given = getattr(agent, "tools", ())
    tools = [each for each in given if isinstance(each, BaseTool)]
    others = list(agent.get_subagents())
    if isinstance(agent.parent_agent, LlmAgent) and not agent.disallow_transfer_to_peers:
        others += [each for each in agent.parent_agent.sub_agents if each is not agent]
    if isinstance(agent.parent_agent, LlmAgent) and not agent.disallow_transfer_to_parent:
        others.append(agent.parent_agent)
    return AgentInfo(
        agent.name,
        getattr(getattr(agent, "model", None), "name", ""),
        [_inspect_tool(each) for each in tools if not only_steers(each)],
        others,
        has_unlisted_tools=len(tools) < len(given),
    )


def _inspect_tool(tool: Any) -> ToolInfo:
    return ToolInfo(
        tool.name,
        getattr(tool, "func", None) or getattr(tool, "_run_async_impl", None),
        "sometimes" if isinstance(tool, LongRunningFunctionTool) else "",
        [tool.agent] if isinstance(tool, AgentTool) else [],
    )


def only_steers(tool: Any) -> bool:
    """Returns True for the tools that the framework adds to hand over, or to end with a value."""
    is_transfer = getattr(tool, "func", None) is transfer_to_agent
    return is_transfer or isinstance(tool, SetModelResponseTool)


def rewind_output_tool(agent: Any, events: Iterable[Any]) -> None:
    """Gives the agent the tools that it would have if this process had run only this conversation.

    An agent's first request adds the tool for its `output_schema`, and lists it in another place
    than later requests do. A recording must not depend on what this worker has run before.
    """
    if agent.output_schema and agent.tools:
        agent.tools = [each for each in agent.tools if not isinstance(each, SetModelResponseTool)]
        if any(each.author == agent.name for each in events):
            agent.tools.append(SetModelResponseTool(agent.output_schema))


def check_team(agent: Any) -> None:
    """Raises UsageError unless `agent` and all that it can hand over to can be stepped."""
    if not isinstance(agent, LlmAgent):
        raise UsageError(
            f"{agent.name} is a {type(agent).__name__}, which graphdebug can't step as a part of"
            " an agent loop. Name one LlmAgent or GraphAgent, or run it in a GraphAgent's node"
        )
    check_agent(agent, agent.tools)
    for each in agent.sub_agents:
        check_team(each)


def check_agent(agent: Any, tools: Iterable[Any]) -> None:
    """Raises UsageError if the agent acts outside its tool calls."""
    found = [name for name in ("code_executor", "code_act") if getattr(agent, name, None)]
    found += [
        f"streaming tool {each.name}"
        for each in tools
        if getattr(each, "is_progress_streaming", False)
    ]
    if found:
        raise UsageError(
            f"{agent.name}'s {found[0]} runs outside any step, so each resume would repeat it."
            " Use an ordinary tool, or run the agent in a GraphAgent's node"
        )
