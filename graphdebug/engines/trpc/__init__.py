"""The engine for tRPC-Agent.

The real Runner runs the agent. The graph inside it is a LangGraph, which is watched and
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
    dsl = sys.modules.get("trpc_agent_sdk.dsl.graph")
    classes = (dsl.GraphAgent, dsl.CompiledStateGraph, dsl.StateGraph) if dsl else ()
    return isinstance(value, classes) or _is_wrapper(value)


def parts_of(graph: Any) -> list[object]:
    if not is_graph(graph):
        return []
    if _is_wrapper(graph):
        return [graph, graph.graph, *langgraph.parts_of(graph.graph)]
    if hasattr(graph, "agent_nodes"):
        return [graph, *(part for agent in graph.agent_nodes.values() for part in parts_of(agent))]
    return [graph, *parts_of(graph.source if hasattr(graph, "source") else graph.graph)]


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    if _is_wrapper(graph) and launch.is_first_release:
        # It ran the graph without the agent.
        return langgraph.create(graph.graph, launch, location, host)
    langgraph.check_version()
    with langgraph.FRAMEWORK.importing(), FRAMEWORK.importing():
        from graphdebug.engines.trpc.graph_agent import GraphAgentEngine
        from graphdebug.engines.trpc.langgraph_agent import LangGraphAgentEngine

    engine = LangGraphAgentEngine if _is_wrapper(graph) else GraphAgentEngine
    return engine(graph, launch, location, host)


def _is_wrapper(value: object) -> bool:
    """Returns True for a LangGraphAgent, without importing that class."""
    classes = {(base.__module__.partition(".")[0], base.__name__) for base in type(value).__mro__}
    return ("trpc_agent_sdk", "LangGraphAgent") in classes
