"""Describes agents as a graph: each has its tools beside it, and a sub-agent is inside its tool."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from graphdebug.core.graph import END, START, Edge, Graph, Node, path_of
from graphdebug.engines.loops.adapter import Adapter, AgentInfo
from graphdebug.engines.support.sources import helpers_of, source_of

Inspect = Callable[[Any], AgentInfo]

_LABELS = {"": "", "always": "needs approval", "sometimes": "may ask"}
_MAX_NODES = 2_000
"""Agents that call each other as tools nest in very many ways."""


def reachable(agent: Any, inspect: Inspect) -> list[Any]:
    """Returns `agent`, and each agent that it refers to, at any depth."""
    found = {id(agent): agent}
    due = [agent]
    while due:
        info = inspect(due.pop())
        inner = (each for tool in info.tools for each in tool.agents)
        for other in (*info.handoffs, *inner, *info.helpers):
            if id(other) not in found:
                found[id(other)] = other
                due.append(other)
    return list(found.values())


def inner_agents(agent: Any, inspect: Inspect) -> list[object]:
    """Returns the agents that `agent` refers to, except those that lead back to it."""
    return [
        other
        for other in reachable(agent, inspect)
        if not any(each is agent for each in reachable(other, inspect))
    ]


def describe_agents(adapter: Adapter, forced_model: str) -> Graph:
    drawing = _Drawing(adapter.inspect)
    drawing.add_scope("", [adapter.root], ())
    infos = [adapter.inspect(agent) for agent in reachable(adapter.root, adapter.inspect)]
    functions = [tool.function for info in infos for tool in info.tools]
    models = dict.fromkeys(info.model for info in infos if info.model)
    return Graph(
        engine=adapter.spec.name,
        name=infos[0].name,
        nodes=tuple(drawing.nodes.values()),
        edges=tuple(dict.fromkeys(drawing.edges)),
        helpers=helpers_of((), functions),
        input_schema=adapter.input_schema,
        takes_messages="messages" in adapter.input_schema.get("properties", ()),
        model=forced_model or ", ".join(models),
        limits=adapter.spec.listed_limits(),
        mode="async",
    )


class _Drawing:
    def __init__(self, inspect: Inspect) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self._inspect = inspect

    def add_scope(self, scope: str, firsts: list[Any], around: tuple[int, ...]) -> None:
        """Adds agents and those they hand off to. `around` has the ids of the enclosing agents."""
        for agent in firsts:
            self._add_edge(scope, START, self._inspect(agent).name, conditional=len(firsts) > 1)
        for agent in self._with_handoffs(firsts):
            info = self._inspect(agent)
            names = tuple(tool.name for tool in info.tools)
            node = Node(info.name, "agent", scope, tools=names, open_ended=info.has_unlisted_tools)
            self.nodes[node.path] = node
            for tool in info.tools:
                node = Node(tool.name, "tools", scope, source_of(tool.function))
                inner = [each for each in tool.agents if id(each) not in (*around, id(agent))]
                if node.path not in self.nodes:
                    self.nodes[node.path] = replace(node, kind="subgraph") if inner else node
                    if inner and len(self.nodes) < _MAX_NODES:
                        self.add_scope(node.path, inner, (*around, id(agent)))
                self._add_edge(scope, info.name, tool.name, _LABELS[tool.approval])
                self._add_edge(scope, tool.name, info.name)
            for other in info.handoffs:
                self._add_edge(scope, info.name, self._inspect(other).name, "handoff")
            self._add_edge(scope, info.name, END)

    def _with_handoffs(self, firsts: list[Any]) -> Iterator[Any]:
        agents, seen = list(firsts), set(map(id, firsts))
        for agent in agents:
            yield agent
            for other in self._inspect(agent).handoffs:
                if id(other) not in seen:
                    seen.add(id(other))
                    agents.append(other)

    def _add_edge(
        self, scope: str, source: str, target: str, label: str = "", *, conditional: bool = True
    ) -> None:
        self.edges.append(Edge(path_of(scope, source), path_of(scope, target), label, conditional))
