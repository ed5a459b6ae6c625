"""Describes a script from its source: the functions that seem to ask or to call a model."""

import ast
import linecache
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from graphdebug.core.engine_specs import SCRIPT, SCRIPT_LIMITS, listed
from graphdebug.core.graph import END, START, Edge, Graph, Node, Source
from graphdebug.core.prompting import Prompts, running_nodes
from graphdebug.core.syntax import parse_file
from graphdebug.engines.support.import_scan import deferred_imports

_CALLS_A_MODEL = re.compile(
    r"(?!(asyncio|anyio|trio|subprocess|uvloop|uvicorn|typer)\.).*\."
    r"(a?(invoke|stream|completion|generate|chat|run|kickoff|converse)(_\w+)?"
    r"|(completions|responses|messages)\.(create|parse))"
)
_GUESSED = "the map is a guess from the source. A run adds each function as it asks or calls"


class _Function(NamedTuple):
    source: Source
    kind: str
    """Its `Node.kind`, or "" if it neither asks nor calls a model, and so is no node."""
    names: set[str]
    """The names that it refers to."""


def outline(path: str, model: str) -> Graph:
    name = os.path.basename(path)
    files = [path, *sorted(deferred_imports([path], have_run=False))]
    functions = {each.source.name: each for file in files for each in _functions_in(file)}
    top = functions.get(name) or _Function(Source(name, path, 1, ""), "", set())
    functions[name] = top._replace(kind=top.kind or "function")
    nodes = [Node(key, each.kind, source=each.source) for key, each in functions.items()]
    nodes = [node for node in nodes if node.kind]
    edges = [
        Edge(node.name, callee, conditional=True)
        for node in nodes
        for callee in _nodes_reached_from(node.name, functions)
    ]

    return Graph(
        SCRIPT,
        name,
        tuple(nodes),
        (Edge(START, name), *edges, Edge(name, END, conditional=True)),
        helpers=tuple(each.source for each in functions.values() if not each.kind),
        default_input={},
        model=model,
        limits={"map": _GUESSED} | listed(SCRIPT_LIMITS),
        tools=tuple(key for key, each in functions.items() if not each.kind),
    )


def _functions_in(file: str) -> Iterator[_Function]:
    if not (tree := parse_file(Path(file))):
        return
    prompts = Prompts(tree)
    lines = linecache.getlines(file)

    def described(name: str, body: list[ast.stmt], first: int, last: int | None) -> _Function:
        nodes = [node for statement in body for node in running_nodes(statement)]
        calls = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
        kind = ""
        if any(map(_CALLS_A_MODEL.fullmatch, calls)):
            kind = "llm"
        elif any(map(prompts.is_prompt, nodes)):
            kind = "function"
        names = {getattr(node, "id", getattr(node, "attr", "")) for node in nodes}
        return _Function(Source(name, file, first, "".join(lines[first - 1 : last])), kind, names)

    def inside(parent: ast.AST, prefix: str) -> Iterator[_Function]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield described(prefix + node.name, node.body, node.lineno, node.end_lineno)
            is_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            yield from inside(node, f"{prefix}{vars(node)['name']}." if is_scope else prefix)

    yield described(os.path.basename(file), tree.body, 1, None)
    yield from inside(tree, "")


def _nodes_reached_from(start: str, functions: dict[str, _Function]) -> Iterator[str]:
    """Yields the nodes that a function names, directly or through functions that are none."""
    waiting, seen = [start], {start}
    while waiting:
        names = functions[waiting.pop()].names
        for key, function in functions.items():
            if key not in seen and key.rpartition(".")[2] in names:
                seen.add(key)
                if function.kind:
                    yield key
                else:
                    waiting.append(key)
