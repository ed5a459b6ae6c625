"""Finds the files that the user's code may import, by reading it. Nothing is imported."""

import ast
import contextlib
import importlib.util
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from graphdebug.core.syntax import parse_file
from graphdebug.engines.support.sources import is_users

_MAY_DEFER = re.compile(rb"(?m)[ \t]import\b|import_module\(")


def deferred_imports(imported: Iterable[str], *, have_run: bool = True) -> set[str]:
    """Returns the files that the `imported` files may still import, directly or not."""
    starts, found = set(imported), set[str]()
    todo = list(starts)
    while todo:
        file = todo.pop()
        has_run = have_run and file in starts
        for module, level in _imports_in(Path(file), only_in_functions=has_run):
            new = set(files_of(module, level, Path(file))) - starts - found
            found |= new
            todo += new
    return found


def _imports_in(file: Path, *, only_in_functions: bool) -> Iterator[tuple[str, int]]:
    """Yields each dotted name that may be a module, with its number of leading dots."""
    with contextlib.suppress(OSError):
        if only_in_functions and not _MAY_DEFER.search(file.read_bytes()):
            return
    tree = parse_file(file)
    nodes: Iterable[ast.AST] = ast.walk(tree) if tree else ()
    if only_in_functions:
        functions = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
        nodes = [inner for node in nodes if isinstance(node, functions) for inner in ast.walk(node)]
    for node in nodes:
        match node:
            case ast.Import():
                yield from ((alias.name, 0) for alias in node.names)
            case ast.ImportFrom():
                package = f"{node.module}." if node.module else ""
                yield from ((package + alias.name, node.level) for alias in node.names)
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name))],
            ):
                yield name, 0


def files_of(module: str, level: int, importer: Path) -> Iterator[str]:
    """Yields the user's files that an import runs: those of the module and of its packages."""
    parts = module.split(".")
    if level:
        folders = list(importer.parents[level - 1 : level])
    else:
        try:
            # Finding a top-level module runs none of it.
            spec = importlib.util.find_spec(parts.pop(0))
        except (ImportError, ValueError):
            return
        if spec and spec.origin and spec.origin.endswith(".py") and is_users(spec.origin):
            yield spec.origin
        folders = [Path(each) for each in (spec and spec.submodule_search_locations) or ()]
    for part in parts:
        folders = [folder / part for folder in folders]
        files = (file for each in folders for file in (f"{each}/__init__.py", f"{each}.py"))
        yield from (file for file in files if is_users(file) and Path(file).is_file())
