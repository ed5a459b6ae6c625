"""Follows the answer from the interrupted call: up the stack, then through the state."""

import ast
from collections.abc import Iterator

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import END, START, Edge, Graph, Source, path_of
from graphdebug.debugger.forms.inferred.readings import Precondition, Readings
from graphdebug.debugger.forms.inferred.syntax import (
    Function,
    parameters,
    parse_function,
    waiting_call,
)
from graphdebug.debugger.forms.inferred.tracer import Analysis
from graphdebug.debugger.forms.inferred.uses import ROUTE, Uses
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Part,
    Value,
    either,
    holders,
    is_tainted,
)


def readings_of(interrupt: Interrupt, graph: Graph, call: ast.Call | None = None) -> Readings:
    """Returns what the stored source does with the answer, or with the result of `call`."""
    analysis = _analysis_for(interrupt, graph)
    state = Holder()
    _up_the_stack(interrupt, analysis, state, call)
    if routes := state.items.pop(ROUTE, ()):
        names = [_own_name(edge.target, graph) for edge in _routes_from({interrupt.path}, graph)]
        _chooses_route(interrupt.stack[-1], analysis, routes, names)
    for key, value in list(state.items.items()):
        if isinstance(key, str) and is_tainted(value):
            _through_the_state(key, value, interrupt, graph, analysis)
    return analysis.readings


def attribute_readings(
    source: Source, attribute: str, interrupt: Interrupt, graph: Graph
) -> Readings:
    """Returns what a function does with an answer that is an attribute of one of its arguments."""
    analysis = _analysis_for(interrupt, graph)
    if function := parse_function(source):
        carrier = Holder({attribute: (Part(),)})
        names = [*parameters(function), *(each.arg for each in function.args.kwonlyargs)]
        analysis.run(source, dict.fromkeys(names, (carrier,)), None)
    return analysis.readings


def _analysis_for(interrupt: Interrupt, graph: Graph) -> Analysis:
    sources = [*(node.source for node in graph.nodes), *graph.helpers, *interrupt.stack]
    return Analysis({source.name: source for source in sources if source})


def _up_the_stack(
    interrupt: Interrupt, analysis: Analysis, state: Holder, call: ast.Call | None
) -> None:
    value: Value = (Part(),)
    callee = ""
    for frame in interrupt.stack:
        call = call or waiting_call(frame, callee, interrupt.payload)
        function = parse_function(frame)
        if call is None or function is None:
            break  # A framework stands between the two frames, so the inner one is a node.
        analysis.given[call] = value
        value = analysis.run(frame, dict.fromkeys(parameters(function)[:1], (state,)), None)
        callee, call = frame.name, None
    for update in holders(value):
        for key, written in list(update.items.items()):
            state.items[key] = either(state.items.get(key, ()), written)


def _through_the_state(
    key: str, value: Value, interrupt: Interrupt, graph: Graph, analysis: Analysis
) -> None:
    readers, keepers = _downstream(key, interrupt.path, graph)
    nodes = [node.source for node in graph.nodes if node.path in readers and node.source]
    routes = _routes_from(keepers, graph)
    waiting = {(frame.file, frame.line) for frame in interrupt.stack}
    for source in (*graph.helpers, *nodes):
        function = parse_function(source) if _mentions(source, key) else None
        if function is None or (source.file, source.line) in waiting:
            continue
        is_node = source in nodes
        if not is_node and _routes_elsewhere(function, routes, graph):
            continue
        arguments: dict[str, Value] = dict.fromkeys(
            parameters(function)[:1], (Holder({key: value}),)
        )
        returned = analysis.run(source, arguments, Precondition() if is_node else None)
        if not is_node:
            own = _routes_from({interrupt.path}, graph) or routes
            _chooses_route(
                source, analysis, returned, [e.label or _own_name(e.target, graph) for e in own]
            )


def _mentions(source: Source, key: str) -> bool:
    return key in source.text or key in source.constants.values()


def _chooses_route(source: Source, analysis: Analysis, value: Value, names: list[str]) -> None:
    """Notes the route names as choices, where the answer itself names the route."""
    uses = Uses(source, analysis.readings)
    uses.line = len(source.text.rstrip().split("\n"))
    if set(names) == {"True", "False"}:
        uses.used_as(value, "boolean")
    else:
        uses.compared(value, list(names), closed=True)


def _downstream(key: str, gate: str, graph: Graph) -> tuple[set[str], set[str]]:
    """Returns the nodes that can see what the gate wrote to `key`, and those that keep it."""
    readers: set[str] = set()
    keepers, waiting = {gate}, [gate]
    while waiting:
        for path in set(_successors(waiting.pop(), graph)) - readers:
            readers.add(path)
            node = graph.node(path)
            if not (node and node.source and _asks_again(node.source, key)):
                keepers.add(path)
                waiting.append(path)
    return readers, keepers


def _successors(path: str, graph: Graph) -> Iterator[str]:
    node = graph.node(path)
    if node and node.open_ended:
        yield from (other.path for other in graph.nodes if other.scope == node.scope)
    if node and node.kind == "subgraph":
        yield path_of(path, START)
    if path.endswith(f"/{END}"):
        yield path.removesuffix(f"/{END}")
    yield from (edge.target for edge in graph.edges if edge.source == path)


def _asks_again(source: Source, key: str) -> bool:
    """Returns True if a node is another gate, which stores its own answer under `key`."""
    function = parse_function(source) if "interrupt(" in source.text else None
    dicts = (node for node in ast.walk(function) if isinstance(node, ast.Dict)) if function else ()
    return any(isinstance(k, ast.Constant) and k.value == key for d in dicts for k in d.keys)


def _routes_from(paths: set[str], graph: Graph) -> list[Edge]:
    return [edge for edge in graph.edges if edge.conditional and edge.source in paths]


def _routes_elsewhere(function: Function, routes: list[Edge], graph: Graph) -> bool:
    """Returns True if the router's return values show that it serves another part of the graph."""
    results = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
    returned = {name for result in results for name in _outcomes(result)}
    anywhere = _route_names([edge for edge in graph.edges if edge.conditional], graph)
    return bool(returned & anywhere - _route_names(routes, graph))


def _outcomes(node: ast.expr | None) -> list[object]:
    if isinstance(node, ast.IfExp):
        return [*_outcomes(node.body), *_outcomes(node.orelse)]
    return [node.value] if isinstance(node, ast.Constant) else []


def _route_names(routes: list[Edge], graph: Graph) -> set[str]:
    targets = (_own_name(edge.target, graph) for edge in routes)
    return {*targets, *(edge.label for edge in routes if edge.label)}


def _own_name(path: str, graph: Graph) -> str:
    return node.name if (node := graph.node(path)) else path.rpartition("/")[2]
