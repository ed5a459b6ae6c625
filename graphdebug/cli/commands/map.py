"""Draw a graph's nodes and edges. It imports the graph, but runs and stores nothing."""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.core.graph import Graph
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.map.diagram import KIND_GLYPHS, OPEN_ENDED, Topology, name_of
from graphdebug.debugger.map.layout import lay_out
from graphdebug.debugger.map.marks import Marks
from graphdebug.debugger.map.mermaid import mermaid
from graphdebug.debugger.map.painting import as_text
from graphdebug.debugger.map.sheet import sheet_of
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug map approval
graphdebug map flow.py --mermaid > flow.mmd"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=options.TARGET_HELP)
    parser.add_argument("--mermaid", action="store_true", help="print a Mermaid flowchart")
    options.add_database(parser)
    options.add_launch(parser)
    options.add_allow_start_up(parser)


async def run(arguments: argparse.Namespace) -> int:
    launch = new_launch(arguments.target, options.overrides_of(arguments))
    async with (
        await Store.open(None) as store,
        Controller(
            store, launch, options.loading_options(arguments), TerminalListener(quiet=True)
        ) as controller,
    ):
        graph = await controller.load()
    if arguments.json:
        terminal.say_json(_as_json(graph))
    elif arguments.mermaid:
        terminal.say(mermaid(graph))
    else:
        await _draw(graph)
    return statuses.OK


async def _draw(graph: Graph) -> None:
    topology = Topology.of(graph)
    for scope in topology.scopes:
        if scope:
            terminal.say((f"\nInside {one_line(scope)}\n", "bold"))
        layout = await lay_out(topology.diagram(scope))
        terminal.say(as_text(sheet_of(layout, framed=True), Marks()))
        for link in () if layout.routes else layout.diagram.links:
            terminal.say(f"{name_of(link.source)} → {name_of(link.target)}  {link.label}".rstrip())
    terminal.say(("\n" + "   ".join(_legend(graph)), "dim"))
    if graph.limits:
        terminal.say((f"\nLimits of the {graph.engine} engine here", "bold"))
    for topic, sentence in graph.limits.items():
        terminal.say((f"  {topic}: ", "dim"), sentence)


def _legend(graph: Graph) -> list[str]:
    kinds = {node.kind for node in graph.nodes}
    legend = [f"{glyph} {kind}" for kind, glyph in KIND_GLYPHS.items() if kind in kinds]
    if any(edge.conditional for edge in graph.edges):
        legend.append("╌ conditional")
    if any(node.open_ended for node in graph.nodes):
        legend.append(f"{OPEN_ENDED} its routes are known only when it runs")
    return legend


def _as_json(graph: Graph) -> Json:
    nodes = [
        {
            "node": node.path,
            "kind": node.kind,
            "tools": list(node.tools),
            "open_ended": node.open_ended,
            "file": node.source and node.source.file,
            "line": node.source and node.source.line,
        }
        for node in graph.nodes
    ]
    edges = [
        {"from": e.source, "to": e.target, "label": e.label, "conditional": e.conditional}
        for e in graph.edges
    ]
    engine = {"engine": graph.engine, "limits": graph.limits}
    return {"name": graph.name, **engine, "nodes": nodes, "edges": edges, "mermaid": mermaid(graph)}
