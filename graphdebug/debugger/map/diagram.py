"""What the map of one scope holds: the declared nodes and edges, and those seen at run time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from rich.cells import cell_len, set_cell_size

from graphdebug.core.graph import END, START, Edge, Graph, Node, node_at, path_of
from graphdebug.core.text import one_line

Pair = tuple[str, str]

KIND_GLYPHS = {
    "function": "ƒ",
    "llm": "✦",
    "agent": "◎",
    "tools": "⌘",
    "subgraph": "⊞",
    "entrypoint": "»",
    "task": "λ",
}
OPEN_ENDED = "⇢?"

_ENDS = {START: "start", END: "end"}
_MAX_LABEL = 18


@dataclass(frozen=True, slots=True)
class Box:
    path: str
    name: str
    """Printable, and cut to fit."""
    badge: str = ""
    """The glyph of the node's kind. The start and the end have none."""

    @property
    def width(self) -> int:
        """The width in cells, with room for a breakpoint and a status before the name."""
        return cell_len(f"●✓ {self.name} {self.badge} " if self.badge else f" {self.name} ")


@dataclass(frozen=True, slots=True)
class Link:
    source: str
    target: str
    label: str = ""
    is_conditional: bool = False
    is_two_way: bool = False


@dataclass(frozen=True, slots=True)
class Diagram:
    boxes: tuple[Box, ...] = ()
    links: tuple[Link, ...] = ()


@dataclass(frozen=True, slots=True)
class Topology:
    """Every node and edge that is known to exist, in all scopes."""

    nodes: dict[str, Node]
    edges: dict[Pair, Edge]
    undeclared: frozenset[Pair] = frozenset()

    @classmethod
    def of(cls, graph: Graph) -> Self:
        edges: dict[Pair, Edge] = {}
        for edge in graph.edges:
            pair = (edge.source, edge.target)
            labels = dict.fromkeys([edges.get(pair, edge).label, edge.label])
            edges[pair] = replace(edge, label=", ".join(filter(None, labels)))
        return cls({node.path: node for node in graph.nodes}, edges)

    def including(self, paths: Iterable[str], pairs: Iterable[Pair]) -> Self:
        """Returns a topology with these nodes and edges too, or `self` if none is new."""
        edges = {pair: Edge(*pair, conditional=True) for pair in pairs if pair not in self.edges}
        seen = (*paths, *(path for pair in edges for path in pair))
        new = dict.fromkeys(path for path in seen if path not in self.nodes and not is_end(path))
        nodes = {path: node_at(path, [*self.nodes, *new]) for path in new}
        if not (nodes or edges):
            return self
        return type(self)(self.nodes | nodes, self.edges | edges, self.undeclared.union(edges))

    @property
    def scopes(self) -> list[str]:
        """The root, and each node that has nodes inside it."""
        return list(dict.fromkeys(["", *(node.scope for node in self.nodes.values())]))

    def scope_of(self, path: str) -> str:
        return self.nodes[path].scope if path in self.nodes else path.rpartition("/")[0]

    def diagram(self, scope: str = "", name_width: int = 40) -> Diagram:
        boxes = [_box(node, name_width) for node in self.nodes.values() if node.scope == scope]
        start, end = (Box(path_of(scope, name), word) for name, word in _ENDS.items())
        inside = {box.path for box in (start, *boxes, end)}
        edges = {pair: edge for pair, edge in self.edges.items() if inside.issuperset(pair)}
        linked = {path for pair in edges for path in pair}
        shown = (box for box in (start, *boxes, end) if box.badge or box.path in linked)
        return Diagram(tuple(shown), _links(edges))


def is_end(path: str) -> bool:
    """Returns True if `path` is the start or the end of a scope, and so not a node."""
    return path.rpartition("/")[2] in _ENDS


def name_of(path: str) -> str:
    """Returns a node's path as it is shown."""
    return _ENDS.get(path.rpartition("/")[2]) or one_line(path)


def _box(node: Node, name_width: int) -> Box:
    glyph = KIND_GLYPHS.get(node.kind, KIND_GLYPHS["function"])
    badge = f"{glyph} {OPEN_ENDED}" if node.open_ended else glyph
    return Box(node.path, _shortened(node.name, name_width), badge)


def _links(edges: dict[Pair, Edge]) -> tuple[Link, ...]:
    """Returns the lines. A node that goes to and from several others has one line to each."""
    partners = Counter(one for one, other in edges if one != other and (other, one) in edges)
    links: dict[Pair, Link] = {}
    for (source, target), edge in edges.items():
        label = "" if f"/{target}".endswith(f"/{edge.label}") else edge.label
        there = links.get((target, source))
        if there and max(partners[source], partners[target]) > 1:
            label = " / ".join(filter(None, [there.label, label]))
            links[target, source] = replace(there, label=_cut(label, _MAX_LABEL), is_two_way=True)
        else:
            links[source, target] = Link(source, target, _cut(label, _MAX_LABEL), edge.conditional)
    return tuple(links.values())


def _cut(text: str, width: int) -> str:
    line = one_line(text)
    return line if cell_len(line) <= width else f"{set_cell_size(line, width - 1)}…"


def _shortened(name: str, width: int) -> str:
    """Cuts the middle out of a long name, as `Review.after_model` needs both of its ends."""
    line = one_line(name)
    if cell_len(line) <= width:
        return line
    end = set_cell_size(line[::-1], width * 3 // 5)[::-1].lstrip()
    return _cut(line, width - cell_len(end)) + end
