"""Runs a LangGraphAgent, which is tRPC-Agent's wrapper around a graph written for LangGraph."""

import dataclasses
from collections.abc import Callable
from typing import Any

from graphdebug.core.checkpoints import GraphWarning
from graphdebug.core.engine_specs import TRPC, Capability
from graphdebug.core.graph import Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.text import listing
from graphdebug.engines.base import Host
from graphdebug.engines.trpc.engine import AgentEngine
from graphdebug.engines.trpc.invocation import Invocation, LeaveRunner

_CAN_NOT_PAUSE = GraphWarning(
    "",
    "tRPC-Agent 1.2's LangGraphAgent can't continue from a pause on LangGraph 1, so outside"
    " graphdebug the turn fails or ends here. Use a GraphAgent to ask a question",
)


class _ObservedGraph:
    """Stands in for the agent's graph, and reads its state from the snapshot."""

    def __init__(self, own: Any, watched: Any, stream: Callable[..., Any]) -> None:
        self.astream, self.checkpointer, self._watched = stream, own.checkpointer, watched

    def __getattr__(self, name: str) -> Any:
        return getattr(self._watched, name)


class _WrapperInvocation(Invocation):
    _has_paused = False

    def _stand_in(self) -> Any:
        return _ObservedGraph(self._agent.graph, self._graph, self._run_graph)

    def _on_chunk(self, mode: str, chunk: Any) -> None:
        if mode == "updates" and "__interrupt__" in chunk:
            # The agent would read `Interrupt.ns`, which is gone. The call stays open instead.
            chunk.clear()
            self._has_paused = True

    def _on_leaving_graph(self) -> None:
        if self._has_paused:
            self.warnings.append(_CAN_NOT_PAUSE)
            raise LeaveRunner


class LangGraphAgentEngine(AgentEngine):
    _invocation_class = _WrapperInvocation

    def __init__(self, agent: Any, launch: Launch, location: GraphLocation, host: Host) -> None:
        super().__init__(agent, agent.graph, launch, location, host)

    def describe(self) -> Graph:
        graph, services = super().describe(), Capability.OWN_SERVICES.value
        return dataclasses.replace(
            graph,
            name=self._agent.name,
            input_schema={"type": "object", "properties": {"messages": {"type": "array"}}},
            takes_messages=True,
            limits=graph.limits | {services: TRPC.listed_limits()[services]},
        )

    def _begin_turn(self, keys: list[str]) -> None:
        if fields := [key for key in keys if key in self._graph.channels]:
            self._notify(
                f"{listing(fields)} went into the session, which the graph does not get."
                """ Give the graph's input as --config '{"agent_run_config": {"input": …}}'"""
            )
        if not self._agent.graph.checkpointer:
            # The graph remembers nothing, and the agent sends it the whole conversation.
            self._snapshot.graph_states = {}
