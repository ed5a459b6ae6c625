"""Checks a graph before it runs."""

import difflib
from collections.abc import Mapping
from typing import Any

from graphdebug.core.graph import END, START
from graphdebug.core.text import listing
from graphdebug.runtime.agent import AgentNode
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.messages import Message
from graphdebug.runtime.nodes import RuntimeNode
from graphdebug.runtime.routes import Exits
from graphdebug.runtime.state import Schema


def check_edges(nodes: Mapping[str, RuntimeNode], exits: Mapping[str, Exits]) -> None:
    if not nodes:
        raise GraphError("the graph has no nodes. Add one with add_node(name, function)")
    for source, edges in exits.items():
        if source == END:
            raise GraphError("an edge leaves END, where the graph stops. Remove that edge")
        if source not in nodes and source != START:
            raise _unknown(f"an edge leaves {source!r}", source, nodes)
        for target in edges.known_targets():
            if target == START:
                raise GraphError(f"an edge leads from {source} to START. Lead it to a node")
            if target not in nodes and target != END:
                raise _unknown(f"an edge leads from {source} to {target!r}", target, nodes)
    if START not in exits:
        first = next(iter(nodes))
        raise GraphError(f'the graph has no entry. Add one, as in add_edge(START, "{first}")')
    reached = _reachable(nodes, exits)
    if stranded := [name for name in nodes if name not in reached]:
        raise GraphError(
            f"no path from START leads to {listing(stranded)}."
            f' Add an edge, as in add_edge(..., "{stranded[0]}"), or remove the node'
        )


def check_agents(nodes: Mapping[str, RuntimeNode], schema: Schema[Any]) -> None:
    messages = schema.keys.get("messages")
    has_conversation = messages and messages.reducer and messages.field.annotation == list[Message]
    for name, node in nodes.items():
        if not isinstance(node, AgentNode):
            continue
        if isinstance(node.output, str) and node.output not in schema.keys:
            raise GraphError(
                f"the output of {name} is {node.output!r}, which the state does not have."
                f" Its keys are {listing(schema.keys)}"
            )
        if not has_conversation and not (node.input and node.output):
            raise GraphError(
                f"{name} has no conversation to work on. Give it input= and output=, or give"
                " the state `messages: Annotated[list[Message], operator.add] = []`"
            )


def _unknown(edge: str, name: str, nodes: Mapping[str, RuntimeNode]) -> GraphError:
    close = difflib.get_close_matches(str(name), list(nodes), n=1)
    fix = f"Did you mean {close[0]!r}?" if close else f"Add it, or use {listing(nodes, 'or')}"
    return GraphError(f"{edge}, which is not a node. {fix}")


def _reachable(nodes: Mapping[str, RuntimeNode], exits: Mapping[str, Exits]) -> set[str]:
    reached, frontier = {START}, [START]
    while frontier:
        edges = exits.get(frontier.pop(), Exits())
        if edges.open_ended:
            return set(nodes)
        blocked = [join.target for join in edges.joins if not reached.issuperset(join.sources)]
        targets = edges.known_targets()
        for target in blocked:
            targets.remove(target)
        frontier += set(targets) - reached
        reached.update(targets)
    return reached
