"""Identifies the user's code that a tool or a node could run, to tell whether that has changed.

It follows names from one top-level statement to the next, in any file. When in doubt, it includes.
"""

import ast
import hashlib
import importlib.util
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from graphdebug.core.graph import Graph, Source
from graphdebug.core.values import digest_of

_DYNAMIC = frozenset(("getattr", "globals", "vars", "eval", "exec", "__import__", ".import_module"))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Statement(NamedTuple):
    file: str
    lines: range
    text: str
    gives: set[str]
    """The names that it binds or changes. An attribute's name starts with a dot."""
    uses: set[str]
    runs: set[str]
    """The functions that it calls for their effect, or is decorated with."""


class OwnCode:
    def __init__(self, graph: Graph, version: str, files: Mapping[str, str]) -> None:
        """`files` has the SHA-256 of each file that the code came from, by its path."""
        self.graph, self.version, self._files = graph, version, files
        self._statements: list[_Statement] | None = None
        self._digests: dict[tuple[str, bool], str] = {}

    def digest(self, name: str, *, is_tool: bool) -> str:
        """Returns a digest of a tool's or a node's code, or the whole code's version if unsure."""
        if (name, is_tool) not in self._digests:
            try:
                digest = self._digest_from(self._sources_of(name, is_tool))
            except (OSError, SyntaxError, ValueError, RecursionError):
                digest = ""
            self._digests[name, is_tool] = digest or self.version
        return self._digests[name, is_tool]

    def is_unchanged(self, code: str, name: str, *, is_tool: bool) -> bool:
        """Returns True if `code`, an earlier digest or version, still stands for today's code."""
        return code == self.version or code == self.digest(name, is_tool=is_tool)

    def _sources_of(self, name: str, is_tool: bool) -> list[Source]:
        if is_tool:
            return [each for each in self.graph.helpers if _defines_tool(each, name)]
        return [node.source] if (node := self.graph.node(name)) and node.source else []

    def _digest_from(self, sources: list[Source]) -> str:
        if self._statements is None:
            paths = (path for path in self._files if path.endswith(".py"))
            self._statements = [each for path in paths for each in self._read(path)]
        every = self._statements
        todo = [e for e in every for s in sources if e.file == s.file and s.line in e.lines]
        if not todo:
            return ""
        defined = {name for each in every if "def " in each.text for name in each.gives}
        todo += [each for each in every if each.runs & defined]
        found, names = set(), set[str]()
        while todo:
            statement = todo.pop()
            found.add(statement.text)
            if new := statement.uses - names:
                names |= new
                todo += [each for each in every if not new.isdisjoint(each.gives)]
        data = (
            digest
            for path, digest in self._files.items()
            if not path.endswith(".py") and "env" not in Path(path).name.split(".")
        )
        return "" if names & _DYNAMIC else digest_of([sorted(found), sorted(data)])

    def _read(self, path: str) -> Iterator[_Statement]:
        data = Path(path).read_bytes()
        if hashlib.sha256(data).hexdigest() != self._files[path]:
            raise ValueError("it has changed since it was loaded")
        lines = importlib.util.decode_source(data).split("\n")
        for node in ast.parse(data).body:
            decorators = getattr(node, "decorator_list", [])
            span = range(min(n.lineno for n in [node, *decorators]), (node.end_lineno or 0) + 1)
            text = "\n".join(lines[span.start - 1 : span.stop - 1])
            called = [node.value] if isinstance(node, ast.Expr) else decorators
            runs = {_last_name(each) for each in called if not isinstance(each, ast.Constant)}
            # `@agent.tool` adds to the agent, and does not make the tool depend on it.
            holders = {_first_name(each) for each in decorators} - runs
            uses = set(_names_used(node)) - (holders - set(_names_used(*getattr(node, "body", ()))))
            gives = {*_names_given(node), *holders} - {""}
            yield _Statement(path, span, text, gives, uses, runs)


def _names_used(*nodes: ast.AST) -> Iterator[str]:
    for each in (inner for node in nodes for inner in ast.walk(node)):
        match each:
            case ast.Name(name, ast.Load()) | ast.alias(name):
                yield name
            case ast.Attribute(attr=name) | ast.Constant(str(name)):
                yield from (name, f".{name}")


def _names_given(node: ast.stmt) -> Iterator[str]:
    is_definition = isinstance(node, _DEFINITIONS)
    for each in ast.walk(node):
        match each:
            case ast.Global(names):
                yield from names
            case ast.keyword(str(name), ast.Name() | ast.Lambda() | ast.Attribute()):
                yield f".{name}"  # It may be a callback that is called through an attribute.
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name if each is node or not is_definition else f".{name}"
            case ast.Attribute(attr=name, ctx=ast.Store()):
                yield f".{name}"
                yield "" if is_definition else _first_name(each)
            case ast.Name(name, ast.Store()):
                if isinstance(node, ast.ClassDef):
                    yield f".{name}"
                elif not is_definition:
                    yield name
            case ast.alias(name, alias) if not is_definition:
                yield alias or name
            case ast.Subscript(ctx=ast.Store()) | ast.Expr() if not is_definition:
                yield _first_name(each)


def _first_name(node: ast.AST) -> str:
    """Returns `a` for `a.b[0].c()`."""
    while not isinstance(node, ast.Name):
        inner = getattr(node, "func", None) or getattr(node, "value", None)
        if not isinstance(inner, ast.AST):
            return ""
        node = inner
    return node.id


def _last_name(node: ast.AST) -> str:
    """Returns `c` for `a.b.c()`."""
    called = node.func if isinstance(node, ast.Call) else node
    return str(getattr(called, "id", None) or getattr(called, "attr", ""))


def _defines_tool(source: Source, name: str) -> bool:
    decorators = source.text.partition("def ")[0]
    return source.name == name or name in re.findall(r"""["']([\w.-]+)["']""", decorators)
