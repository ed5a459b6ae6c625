"""The details of one node at one checkpoint."""

from collections.abc import Sequence

from rich.text import Text

from graphdebug.core.graph import Node
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.map.diagram import Pair, Topology, name_of
from graphdebug.debugger.queries.descriptions import duration
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.queries.visits import Visit, state_for
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.render.values import heading, source_lines, text_lines, value_lines


def node_lines(
    node: Node, topology: Topology, loaded: LoadedCheckpoint | None, visits: Sequence[Visit]
) -> list[Text]:
    totals = totals_of(loaded) if loaded else None
    runs = totals.runs.get(node.path, 0) if totals else 0
    facts = [node.kind, f"finished {plural(runs, 'time')}" if runs else "has not finished"]
    if visits:
        times = listing(duration(visit.ms) for visit in visits if visit.ms is not None)
        facts.append(f"last at step {visits[0].step}" + f", in {times}" * (times != "none"))
    lines = [Text(" · ".join(facts))]
    if node.tools:
        lines += text_lines(f"tools: {listing(node.tools)}")
    lines += _edges(node, topology, totals.edges_taken if totals else set())
    for effect in totals.effects.get(node.path, ()) if totals else ():
        lines += text_lines(f"effect: {effect}", style="yellow")
    if source := node.source:
        lines += [*heading(f"Source: {source.file}:{source.line}"), *source_lines(source)]
    for visit in visits:
        lines += [*heading("Update"), *value_lines(visit.update, 2)]
        lines += [*heading("Input"), *value_lines(visit.input, 2)]
    if loaded and not visits and node.path in loaded.checkpoint.next:
        lines += [*heading("State before it"), *value_lines(state_for(loaded, node), 2)]
    return lines


def _edges(node: Node, topology: Topology, taken: set[Pair]) -> list[Text]:
    """Returns a line for each of the node's edges, which can overlap on the map."""
    lines = []
    for pair, edge in topology.edges.items():
        if node.path in pair:
            way = f"to {name_of(pair[1])}" if pair[0] == node.path else f"from {name_of(pair[0])}"
            notes = [
                one_line(edge.label) or "conditional" * edge.conditional,
                "taken" * (pair in taken),
                "not declared" * (pair in topology.undeclared),
            ]
            lines.append(Text.assemble(way, "  ", (", ".join(filter(None, notes)), "dim")))
    if node.open_ended:
        lines.append(Text("its routes are known only when it runs", "dim"))
    return sorted(lines, key=lambda line: line.plain[0])
