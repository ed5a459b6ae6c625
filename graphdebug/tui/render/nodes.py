"""The details of one node at one checkpoint."""

from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from graphdebug.core.graph import Node
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.map.diagram import Pair, Topology, name_of
from graphdebug.debugger.queries.descriptions import duration, short
from graphdebug.debugger.queries.totals import NodeTotals, totals_of
from graphdebug.debugger.queries.visits import NodeVisit, state_for
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.render.values import heading, source_lines, text_lines, value_lines


def describe_totals(totals: NodeTotals) -> str:
    runs = f"{totals.runs:,}× " if totals.runs > 1 else ""
    tokens = f", {plural(totals.tokens, 'token')}" if totals.tokens else ""
    return runs + duration(totals.ms) + tokens


def node_lines(
    node: Node, topology: Topology, loaded: LoadedCheckpoint | None, visits: Sequence[NodeVisit]
) -> list[Text]:
    totals = totals_of(loaded) if loaded else None
    runs = totals.runs.get(node.path, 0) if totals else 0
    facts = [node.kind, f"finished {plural(runs, 'time')}" if runs else "has not finished"]
    if own := totals.by_node().get(node.path) if totals else None:
        facts.append(f"{describe_totals(replace(own, runs=1))} in all")
    if visits:
        last = f"last at step {max(each.step for each in visits)}"
        if runs > 1 and len(visits) == 1 and visits[0].ms is not None:
            last += f", in {duration(visits[0].ms)}"
        facts.append(last)
    lines = [Text(" · ".join(facts)), *_task_lines(visits)]
    if node.tools:
        lines += text_lines(f"tools: {listing(node.tools)}")
    lines += _edges(node, topology, totals.edges_taken if totals else set())
    for effect in totals.effects.get(node.path, ()) if totals else ():
        lines += text_lines(f"effect: {effect}", style="yellow")
    if source := node.source:
        lines += [*heading(f"Source: {source.file}:{source.line}"), *source_lines(source)]
    for visit in visits:
        whose = f" of {visit.task}" if visit.task else ""
        lines += [*heading(f"Update{whose}"), *value_lines(visit.update, 2)]
        lines += [*heading(f"Input{whose}"), *value_lines(visit.input, 2)]
    if loaded and not visits and node.path in loaded.checkpoint.next:
        lines += [*heading("State before it"), *value_lines(state_for(loaded, node), 2)]
    return lines


def _task_lines(visits: Sequence[NodeVisit]) -> list[Text]:
    named = [(str(visit.task), visit) for visit in visits if visit.task]
    width = max((len(name) for name, _ in named), default=0) + 2
    return [
        Text.assemble(
            (name.ljust(width), "bold"),
            (f"{duration(visit.ms or 0):>7}  ", "dim"),
            short(visit.update, 48),
        )
        for name, visit in named
    ]


def _edges(node: Node, topology: Topology, taken: set[Pair]) -> list[Text]:
    """Returns a line for each of the node's edges, which can overlap on the map."""
    lines = []
    for pair, edge in topology.edges.items():
        if node.path in pair:
            way = f"to {name_of(pair[1])}" if pair[0] == node.path else f"from {name_of(pair[0])}"
            notes = [
                one_line(edge.label) or ("conditional" if edge.conditional else ""),
                "taken" if pair in taken else "",
                "not declared" if pair in topology.undeclared else "",
            ]
            lines.append(Text.assemble(way, "  ", (", ".join(filter(None, notes)), "dim")))
    if node.open_ended:
        lines.append(Text("its routes are known only when it runs", "dim"))
    return sorted(lines, key=lambda line: line.plain[0])
