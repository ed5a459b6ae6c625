"""The engine for the OpenAI Agents SDK."""

import sys
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine


def is_graph(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("agents.agent"), "AgentBase", ()))


def parts_of(graph: Any) -> list[object]:
    from graphdebug.engines.openai_agents.agents import inspect_agent

    return structure.parts_of(graph, inspect_agent)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    # These import private names, which must not trouble a graph that only shares the process.
    from graphdebug.engines.openai_agents import hooks
    from graphdebug.engines.openai_agents.adapter import AgentsAdapter

    if not isinstance(graph, sys.modules["agents"].Agent):
        raise UsageError(
            f"a {type(graph).__name__} can't be stepped, as its server runs the loop. Name an Agent"
        )
    hooks.install()
    return LoopEngine(AgentsAdapter(graph, launch), launch, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    from graphdebug.engines.openai_agents.script_call import read_call

    return read_call(method, arguments)
