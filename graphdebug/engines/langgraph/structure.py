"""Reads a graph's nodes and edges from its builder, because `get_graph()` guesses edges."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphdebug.core.graph import END, START, Edge, Node, Source, path_of
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.graph_state import GraphState, Specs
from graphdebug.engines.support.sources import helpers_of, named_by, source_of

_CALLS_A_MODEL = re.compile(
    r"\w*(llm|model|chat)\w*(\([^)]*\))?(\.\w+\([^)]*\))*\.a?(invoke|stream)\(", re.I
)
_GOES_SOMEWHERE = re.compile(r"\bgoto\s*=")
_MAX_NESTING = 20


class Structure:
    def __init__(self, graph: Any) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.graphs: dict[str, Any] = {}
        """The root and each subgraph, by scope."""
        self._functions: list[Any] = []
        self._helpers: list[Any] = []
        self._add_graph(graph, "", ())
        self.helpers: tuple[Source, ...] = helpers_of(self._helpers, self._functions)
        self.specs: dict[str, Specs] = {scope: each.channels for scope, each in self.graphs.items()}
        self.ends = {e.source for e in self.edges if e.target.endswith(END) and not e.conditional}

    def graph_of(self, graph_state: GraphState) -> Any:
        """Returns the graph of `graph_state`, or None if its node may have called another graph."""
        node = self.nodes.get(graph_state.scope)
        is_certain = not graph_state.scope or (
            node
            and node.kind == "subgraph"
            and self.graphs[node.scope].nodes[node.name].bound is self.graphs[node.path]
        )
        return self.graphs[graph_state.scope] if is_certain else None

    def tools_due(self, inputs: Iterable[tuple[str, Any]]) -> tuple[str, ...]:
        """Returns the tools that these nodes will call, given their inputs."""
        nodes = ((self.nodes.get(path), value) for path, value in inputs)
        return tuple(
            name for node, value in nodes if node and node.tools for name in _calls_in(value)
        )

    def _add_graph(self, graph: Any, scope: str, around: tuple[Any, ...]) -> None:
        self.graphs[scope] = graph
        builder = _builder_of(graph)
        for name, node in graph.nodes.items():
            if name != START:
                self._add_node(name, node, scope, (*around, graph))
        if builder:
            self._add_edges(builder, scope)

    def _add_node(self, name: str, node: Any, scope: str, around: tuple[Any, ...]) -> None:
        builder = _builder_of(around[-1])
        function = _function_of(node.bound)
        path = path_of(scope, name)
        source, tools = source_of(function), getattr(node.bound, "tools_by_name", {})
        inner = next(
            (each for each in _subgraphs_of(node) if not any(each is g for g in around)), None
        )
        kind = "function" if builder else "entrypoint"
        if inner and len(around) < _MAX_NESTING:
            kind = "subgraph"
        elif tools:
            kind = "tools"
        elif builder and (
            _CALLS_A_MODEL.search(source.text) if source else name in ("model", "agent")
        ):
            kind = "llm"
        branches = builder.branches.get(name, {}).values() if builder else ()
        declares_ends = builder and name in builder.nodes and builder.nodes[name].ends
        is_open = any(branch.ends is None for branch in branches) or bool(
            builder and source and not declares_ends and _GOES_SOMEWHERE.search(source.text)
        )
        handles_errors = getattr(builder and builder.nodes.get(name), "is_error_handler", False)
        self.nodes[path] = Node(name, kind, scope, source, tuple(tools), is_open, handles_errors)
        self._functions.append(function)
        self._helpers += [
            getattr(t, "func", None) or getattr(t, "coroutine", None) for t in tools.values()
        ]
        if not builder:
            self.edges += [Edge(path_of(scope, START), path), Edge(path, path_of(scope, END))]
        self._add_tasks(function, path, scope)
        if kind == "subgraph":
            self._add_graph(inner, path, around)

    def _add_tasks(self, function: Any, caller: str, scope: str) -> None:
        for task in filter(private.is_task, named_by(function)):
            path = path_of(scope, task.func.__name__)
            self.edges.append(Edge(caller, path, "calls", conditional=True))
            if path not in self.nodes:
                self.nodes[path] = Node(task.func.__name__, "task", scope, source_of(task.func))
                self._functions.append(task.func)
                self._add_tasks(task.func, path, scope)

    def _add_edges(self, builder: Any, scope: str) -> None:
        plain = {
            *builder.edges,
            *((one, end) for many, end in builder.waiting_edges for one in many),
        }
        order = {name: index for index, name in enumerate([START, *builder.nodes, END])}
        edges = [Edge(*pair) for pair in sorted(plain, key=lambda pair: [order[n] for n in pair])]
        for name, branches in builder.branches.items():
            for branch in branches.values():
                self._helpers.append(_function_of(branch.path))
                edges += [_route(name, end, label) for label, end in (branch.ends or {}).items()]
        for name, spec in builder.nodes.items():
            ends = spec.ends if isinstance(spec.ends, dict) else dict.fromkeys(spec.ends or (), "")
            edges += [_route(name, end, label) for end, label in ends.items()]
        leaving = {edge.source for edge in edges}
        for name in builder.nodes:
            if name not in leaving and not self.nodes[path_of(scope, name)].open_ended:
                # A node with no way out ends the graph, unless it turns out to return a Command.
                edges.append(Edge(name, END, conditional=True))
        self.edges += [
            Edge(path_of(scope, e.source), path_of(scope, e.target), e.label, e.conditional)
            for e in edges
        ]


def graphs_in(graph: Any) -> list[object]:
    """Returns `graph`, its builder and its subgraphs, at any depth."""
    found: dict[int, object] = {}
    waiting = [graph]
    while waiting:
        each = waiting.pop()
        if id(each) not in found:
            found[id(each)] = each
            if isinstance(each, StateGraph):
                waiting += [
                    g for spec in each.nodes.values() for g in _graphs_run_by(spec.runnable)
                ]
            else:
                waiting += [g for node in each.nodes.values() for g in _subgraphs_of(node)]
                waiting += filter(None, [_builder_of(each)])
    return list(found.values())


def _route(source: str, target: str, label: object) -> Edge:
    text = "" if label in (target, None) else str(getattr(label, "value", label))
    return Edge(source, target, text, conditional=True)


def _builder_of(graph: Any) -> Any:
    return getattr(graph, "builder", None)


def _function_of(runnable: Any) -> Any:
    functions = private.functions_of(runnable)
    candidates = functions or [getattr(runnable, name, None) for name in ("func", "afunc")]
    return next(filter(None, candidates), None)


def _subgraphs_of(node: Any) -> list[Any]:
    """Returns a node's subgraphs. A RemoteGraph is not one, as its steps run on its server."""
    local = (each for each in node.subgraphs if isinstance(each, Pregel))
    return [*local, *_graphs_run_by(node.bound)]


def _graphs_run_by(runnable: Any) -> Iterator[Any]:
    if isinstance(runnable, Pregel):
        yield runnable
    tools = getattr(runnable, "tools_by_name", {}).values()
    for function in [_function_of(runnable), *(getattr(tool, "func", None) for tool in tools)]:
        yield from (value for value in named_by(function) if isinstance(value, Pregel))


def _calls_in(value: Any) -> list[str]:
    """Returns the tools called in a ToolNode's input: a state, messages or sent tool calls."""
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        if isinstance(value, dict) and "tool_call" in value:
            return [value["tool_call"]["name"]]
        if isinstance(value, list) and isinstance(value[-1], dict):
            return [call["name"] for call in value]
        if not isinstance(value, list):
            value = value["messages"] if isinstance(value, dict) else value.messages
        return [call["name"] for call in value[-1].tool_calls]
    return []
