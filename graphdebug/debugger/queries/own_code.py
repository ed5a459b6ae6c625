"""Identifies a tool's or a node's own code, to tell whether that has changed."""

import re

from graphdebug.core.graph import Graph, Source
from graphdebug.core.values import Json, digest_of


def code_digest(name: str, is_tool: bool, graph: Graph) -> str:
    """Covers its function, the constants that it names and the functions that it calls.

    Returns "" if the graph does not have its source.
    """
    code = _code_of(name, is_tool, graph)
    return digest_of([[*key, code[key]] for key in sorted(code)]) if code else ""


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
