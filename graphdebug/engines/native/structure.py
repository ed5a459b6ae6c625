"""Describes a StateGraph for the debugger."""

import linecache
from collections.abc import Iterator
from typing import Any

from pydantic import PydanticUserError, ValidationError

from graphdebug.core.engine_specs import NATIVE
from graphdebug.core.graph import END, START, Edge, Graph, Node, Source
from graphdebug.core.values import Json
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import helpers_of, source_of
from graphdebug.runtime import StateGraph
from graphdebug.runtime.agent import AgentNode
from graphdebug.runtime.context import Callback
from graphdebug.runtime.nodes import FunctionNode
from graphdebug.runtime.routes import Exits


def describe_graph(graph: StateGraph[Any], name: str) -> Graph:
    agents = [node for node in graph.nodes.values() if isinstance(node, AgentNode)]
    functions = [n.callback.function for n in graph.nodes.values() if isinstance(n, FunctionNode)]
    models = dict.fromkeys(agent.model.chosen_name() for agent in agents)
    return Graph(
        engine=NATIVE.name,
        name=name,
        nodes=tuple(_node(graph, name) for name in graph.nodes),
        edges=tuple(dict.fromkeys(_edges(graph))),
        helpers=helpers_of(_helpers(graph, agents), functions),
        input_schema=_input_schema(graph),
        default_input=plain(graph.default_input),
        takes_messages=_takes_messages(graph),
        stand_in=any(a.model.stand_in and not a.model.chosen_name() for a in agents),
        model=", ".join(filter(None, models)),
        limits=NATIVE.listed_limits(),
    )


def _node(graph: StateGraph[Any], name: str) -> Node:
    node = graph.nodes[name]
    source, tools = None, tuple[str, ...]()
    if isinstance(node, FunctionNode):
        source = source_of(node.callback.function)
    elif isinstance(node, AgentNode):
        # An agent has no function of its own, so its source is the call that added it.
        file, first, last = node.declared_at
        source = Source(name, file, first, "".join(linecache.getlines(file)[first - 1 : last]))
        tools = tuple(node.tools)
    open_ended = graph.exits.get(name, Exits()).open_ended
    return Node(name, node.kind, source=source, tools=tools, open_ended=open_ended)


def _edges(graph: StateGraph[Any]) -> Iterator[Edge]:
    for source in (START, *graph.nodes):
        exits = graph.exits.get(source) or Exits(plain=[END])
        for target in (*exits.plain, *(join.target for join in exits.joins)):
            yield Edge(source, target)
        labels: dict[str, list[str]] = {}
        for router in exits.routers:
            for choice, target in (router.targets or {}).items():
                labels.setdefault(target, []).append(str(plain(choice)))
        for target, names in labels.items():
            yield Edge(
                source, target, "" if names == [target] else ", ".join(names), conditional=True
            )


def _helpers(graph: StateGraph[Any], agents: list[AgentNode]) -> Iterator[Any]:
    for exits in graph.exits.values():
        yield from (router.callback.function for router in exits.routers)
    for agent in agents:
        yield from (tool.function for tool in agent.tools.values())
        yield from (m.function for m in (agent.input, agent.output) if isinstance(m, Callback))


def _input_schema(graph: StateGraph[Any]) -> Json:
    try:
        return plain(graph.schema.model.model_json_schema(by_alias=False))
    except PydanticUserError:
        # Some type has no JSON Schema. The names of the keys still help.
        keys = graph.schema.keys
        return {
            "type": "object",
            "properties": {k: {"type": "string"} if keys[k].type is str else {} for k in keys},
            "required": [name for name, key in keys.items() if key.field.is_required()],
        }


def _takes_messages(graph: StateGraph[Any]) -> bool:
    if "messages" not in graph.schema.keys:
        return False
    try:
        graph.schema.keys["messages"].validate([{"role": "user", "content": "Hello"}])
    except ValidationError:
        return False
    return True
