"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from graphdebug.core.graph import Graph
from graphdebug.core.text import one_line
from graphdebug.debugger.map.diagram import Topology, is_end, name_of

_INDENT = "    "


def mermaid(graph: Graph) -> str:
    topology = Topology.of(graph)
    paths = dict.fromkeys([*topology.nodes, *(path for pair in topology.edges for path in pair)])
    ids = {path: f"n{number}" for number, path in enumerate(paths)}
    lines = list(_declarations(topology, ids, ""))
    for edge in topology.edges.values():
        label = f"|{_quoted(edge.label)}|" if edge.label else ""
        arrow = "-.->" if edge.conditional else "-->"
        lines.append(f"{ids[edge.source]} {arrow}{label} {ids[edge.target]}")
    for path, node in topology.nodes.items():
        if node.open_ended:
            lines.append(f'{ids[path]} -.-> {ids[path]}_unknown(("?"))')
    return "\n".join(["flowchart TD", *(_INDENT + line for line in lines)])


def _declarations(topology: Topology, ids: dict[str, str], scope: str) -> Iterator[str]:
    scopes = topology.scopes
    for path in (path for path in ids if topology.scope_of(path) == scope):
        name = _quoted(topology.nodes[path].name if path in topology.nodes else name_of(path))
        if path in scopes:
            yield f"subgraph {ids[path]} [{name}]"
            yield from (_INDENT + line for line in _declarations(topology, ids, path))
            yield "end"
        else:
            yield f"{ids[path]}([{name}])" if is_end(path) else f"{ids[path]}[{name}]"


def _quoted(text: str) -> str:
    escaped = re.sub(r'["#&<>`|]', lambda match: f"#{ord(match[0])};", one_line(text))
    return f'"{escaped}"'
