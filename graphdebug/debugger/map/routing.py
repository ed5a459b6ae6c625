"""Routes a diagram with termaid. As a program, it answers one request on stdin.

termaid's public functions return only finished text, so this calls an internal one, and
pyproject.toml pins the version.
"""

import json
import sys

from termaid.graph.model import Edge, Graph, Node
from termaid.routing.router import layout_and_route

from graphdebug.core.values import Json


def route(widths: list[int], links: list[Json]) -> Json:
    """Returns box positions and link routes. A link is (from, to, label width, two-way).

    termaid sees only sizes, so it never wraps or parses a name.
    """
    graph = Graph()
    for number, width in enumerate(widths):
        graph.add_node(Node(f"n{number}", "x" * width))
    for source, target, label, is_two_way in links:
        graph.add_edge(Edge(f"n{source}", f"n{target}", "x" * label, has_arrow_start=is_two_way))
    layout, routed = layout_and_route(graph, 0, 0, 2, None)
    places = (layout.placements[name] for name in graph.node_order)
    paths = {each.index: each.draw_path for each in routed}
    return [
        [(each.draw_x, each.draw_y, each.draw_width, each.draw_height) for each in places],
        [paths.get(number, []) for number in range(len(links))],
    ]


if __name__ == "__main__":
    json.dump(route(*json.load(sys.stdin)), sys.stdout)
