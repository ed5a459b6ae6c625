"""The engine for tRPC-Agent.

The real Runner runs the GraphAgent. The graph inside it is a LangGraph, which is watched and
restored by that engine's parts. The snapshot is that engine's, plus the agent's session.
"""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines import langgraph
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.support.hooks import Framework

FRAMEWORK = Framework("tRPC-Agent", "trpc-agent-py", "1.2", ("trpc_agent_sdk",))


def is_graph(value: object) -> bool:
    dsl = sys.modules["trpc_agent_sdk.dsl.graph"]
    return isinstance(value, dsl.GraphAgent | dsl.CompiledStateGraph | dsl.StateGraph)


def parts_of(graph: Any) -> list[object]:
    if not is_graph(graph):
        return []
    if hasattr(graph, "agent_nodes"):
        return [graph, *(part for agent in graph.agent_nodes.values() for part in parts_of(agent))]
    return [graph, *parts_of(graph.source if hasattr(graph, "source") else graph.graph)]


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    langgraph.check_version()
    with langgraph.FRAMEWORK.importing(), FRAMEWORK.importing():
        from graphdebug.engines.trpc.engine import TrpcEngine

    return TrpcEngine(graph, launch, location, host)
