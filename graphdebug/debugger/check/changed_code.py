"""Tells whether a tool's or a node's own code differs between two versions of a graph."""

import re

from graphdebug.core.graph import Graph, Source
from graphdebug.core.values import Json


def has_changed(name: str, is_tool: bool, old: Graph, new: Graph) -> bool:
    """Compares its function, the constants that it names, and the functions that it calls."""
    then, now = (_code_of(name, is_tool, graph) for graph in (old, new))
    return bool(then and now) and then != now


def _code_of(name: str, is_tool: bool, graph: Graph) -> dict[tuple[str, str], Json]:
    if is_tool:
        todo = [each for each in graph.helpers if _defines_tool(each, name)]
    else:
        todo = [node.source] if (node := graph.node(name)) and node.source else []
    found: dict[tuple[str, str], Json] = {}
    while todo:
        source = todo.pop()
        if (source.name, source.text) not in found:
            found[source.name, source.text] = source.constants
            words = set(re.findall(r"\w+", source.text))
            todo += [each for each in graph.helpers if each.name in words]
    return found


def _defines_tool(source: Source, name: str) -> bool:
    decorators = source.text.partition("def ")[0]
    return source.name == name or name in re.findall(r"""["']([\w.-]+)["']""", decorators)
