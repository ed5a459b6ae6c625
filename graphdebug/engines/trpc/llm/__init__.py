"""The engine for tRPC-Agent's LlmAgent, which is an agent loop. It needs no LangGraph."""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.trpc import FRAMEWORK


def is_graph(value: object) -> bool:
    # An agent of another kind counts, or an LlmAgent inside it would be run as the whole.
    return isinstance(value, getattr(sys.modules.get("trpc_agent_sdk.agents"), "BaseAgent", ()))


def rank_of(graph: object) -> int:
    """Returns 1, as an agent beside a graph is most often one that a node runs."""
    return 1


def parts_of(graph: Any) -> list[object]:
    with FRAMEWORK.importing():
        from graphdebug.engines.loops import structure
        from graphdebug.engines.trpc.llm.agents import inspect_agent
    return structure.inner_agents(graph, inspect_agent)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.trpc.llm.adapter import llm_engine
    return llm_engine(graph, launch, host)
