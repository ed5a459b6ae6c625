"""Reads which libraries a program imports before its own code has done anything to them.

It follows the user's modules in the order in which they would run, and runs none of them. Only
a statement that sets variables, such as `load_dotenv()`, is run, and is undone at the end. Making
a model's client counts as an import, as that is when its library imports much of itself.
"""

import ast
import contextlib
import importlib.util
import os
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.syntax import parse_file
from graphdebug.engines.support.import_scan import files_of
from graphdebug.engines.support.sources import is_users

_ONLY_DEFINES = re.compile(
    r"(typing|typing_extensions|dataclasses|enum|functools|collections|abc|re|os\.path)\..*"
    r"|pathlib\.Path(\.(parents?|resolve|absolute|cwd|home))*|textwrap\.dedent"
    r"|pydantic\.\w+|logging\.getLogger|os\.(getenv|getcwd|environ\.get)|dotenv\.find_dotenv"
    r"|int|float|str|bool|list|dict|set|frozenset|tuple|range|len|sorted|zip|enumerate"
    r"|property|staticmethod|classmethod"
    + "".join(f"|{each}" for spec in ENGINE_SPECS for each in spec.definers)
)
"""Calls that make a value, and change nothing that a later import could read."""
_SETS_VARIABLES = re.compile(r"dotenv\.load_dotenv|os\.environ\.(setdefault|update|pop)")
_MAKES_A_CLIENT = re.compile(
    r"(openai|anthropic)\.(Async)?(OpenAI|Anthropic)"
    + "".join(f"|{each}" for spec in ENGINE_SPECS for each in spec.clients)
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)


class Import(NamedTuple):
    """One import of a library that the program makes, or one call that makes a model's client."""

    module: str
    name: str
    """What is taken from the module, or "" for `import module`."""
    variables: dict[str, str | None]
    """The environment variables that the program has changed by then."""
    follows_code: bool
    """False if only imports come before it."""
    file: str
    line: int
    arguments: str = ""
    """The arguments in their brackets, if `name` is called."""

    @property
    def dotted(self) -> str:
        name = f"{self.module}.{self.name}".rstrip(".")
        return f"{name}()" if self.arguments else name

    def run(self, importer: str) -> None:
        """Makes the import as if from the user's file and line, so that a warning names those."""
        text = f"from {self.module} import {self.name}" if self.name else f"import {self.module}"
        text += f"; {self.name}{self.arguments}" if self.arguments else ""
        exec(compile("\n" * (self.line - 1) + text, self.file, "exec"), {"__name__": importer})


class _Unknown(Exception):
    """The next statement may change what an import does."""


@contextlib.contextmanager
def leading_imports(files: Iterable[str], main: str) -> Iterator[Iterator[Import]]:
    """Yields the leading imports of `files`, which run in turn, with `main` as `__main__`.

    Make each import before you take the next. The environment is restored after the block.
    """
    reader = _Reader(main)
    try:
        yield reader.read_all(files)
    finally:
        for name, value in reader.replaced.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class _Reader:
    """Follows the user's modules statement by statement, until one could affect an import."""

    def __init__(self, main: str) -> None:
        self.replaced: dict[str, str | None] = {}
        """The earlier value of each environment variable that a statement has changed."""
        self._main = main
        self._follows_code = False
        self._names: dict[str, dict[str, str]] = {}
        """For each file, the dotted name that each of its names stands for. "" is the user's."""
        self._values: dict[tuple[str, str], ast.expr] = {}
        """What each of the user's names has been assigned, by its file and name."""

    def read_all(self, files: Iterable[str]) -> Iterator[Import]:
        with contextlib.suppress(_Unknown):
            for file in files:
                yield from self._read(file)

    def _read(self, file: str) -> Iterator[Import]:
        if file not in self._names:
            self._names[file] = {}
            if not (file.endswith(".py") and (tree := parse_file(Path(file)))):
                raise _Unknown
            yield from self._block(tree.body, file)

    def _block(self, body: list[ast.stmt], file: str) -> Iterator[Import]:
        for node in body:
            match node:
                case ast.Import() | ast.ImportFrom():
                    for alias in node.names:
                        yield from self._import(node, alias, file)
                case ast.Try():  # An import that fails ends the list, so no handler runs before.
                    yield from self._block([*node.body, *node.orelse, *node.finalbody], file)
                case ast.If(test) if self._dotted(test, file) == "typing.TYPE_CHECKING":
                    yield from self._block(node.orelse, file)
                case ast.If(test) if ast.unparse(test) == "__name__ == '__main__'":
                    yield from self._block(node.body if file == self._main else node.orelse, file)
                case ast.Expr(ast.Constant()) | ast.Pass():
                    pass
                case _:
                    yield from self._pass_over(node, file)

    def _import(
        self, node: ast.Import | ast.ImportFrom, alias: ast.alias, file: str
    ) -> Iterator[Import]:
        module, name, level = alias.name, "", 0
        if isinstance(node, ast.ImportFrom):
            module, name, level = node.module or "", alias.name, node.level
        dotted, top = f"{module}.{name}".strip("."), module.partition(".")[0]
        is_library = not level and _is_library(top)
        if is_library:
            yield self._at(module, name, file, node.lineno)
        else:
            files = list(files_of(dotted, level, Path(file)))
            if not (files or level):
                raise _Unknown
            for each in files:
                yield from self._read(each)
        bound = alias.asname or name or top
        stands_for = dotted if alias.asname or name else top
        self._names[file][bound] = stands_for if is_library else ""

    def _at(self, module: str, name: str, file: str, line: int, arguments: str = "") -> Import:
        variables = {each: os.environ.get(each) for each in self.replaced}
        return Import(module, name, variables, self._follows_code, file, line, arguments)

    def _pass_over(self, statement: ast.stmt, file: str) -> Iterator[Import]:
        """Reads past a statement that is no import. Raises _Unknown if it could affect one."""
        sets_variables, bound, clients = False, [], []
        for node in _run_now(statement):
            called = list(getattr(node, "decorator_list", ()))
            match node:
                case ast.Call():
                    called = [node.func]
                case ast.Subscript(ctx=ast.Store()) if (
                    self._dotted(node.value, file) == "os.environ"
                ):
                    sets_variables = True
                case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                    raise _Unknown
                case ast.Name() if self._dotted(node, file).partition(".")[0] == "sys":
                    raise _Unknown
                case ast.keyword("metaclass") | ast.FunctionDef("__init_subclass__"):
                    raise _Unknown
                case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                    bound.append(name)
                case ast.stmt() if not isinstance(node, (*_DEFINITIONS, ast.Expr, ast.Pass)):
                    raise _Unknown
            for name in (self._dotted(each, file) for each in called):
                if _SETS_VARIABLES.fullmatch(name):
                    sets_variables = True
                elif isinstance(statement, ast.Expr) and not sets_variables:
                    raise _Unknown  # It is called for its effect.
                elif _MAKES_A_CLIENT.fullmatch(name) and node is getattr(statement, "value", None):
                    clients.append(node)
                elif not _ONLY_DEFINES.fullmatch(name):
                    raise _Unknown
        self._follows_code = True
        if sets_variables:
            self._set_variables(statement, file)
        elif clients and isinstance(call := clients[0], ast.Call):
            module, _, name = self._dotted(call, file).rpartition(".")
            yield self._at(module, name, file, call.lineno, self._arguments(call, file))
        for name in bound:
            self._names[file][name] = ""
            self._values.pop((file, name), None)
        match statement:
            case ast.Assign([ast.Name(name)], value) if not (sets_variables or clients):
                self._values[file, name] = value

    def _arguments(self, call: ast.Call, file: str) -> str:
        """Returns a call's arguments as source text, without those that are not plain values."""
        texts = []
        given = [("", each) for each in call.args] + [(k.arg or "", k.value) for k in call.keywords]
        for name, node in given:
            with contextlib.suppress(Exception):
                if isinstance(value := self._evaluate(node, file), str | int | float | None):
                    texts.append(f"{name}={value!r}" if name else repr(value))
        return f"({', '.join(texts)})"

    def _evaluate(self, node: ast.expr | ast.stmt, file: str) -> object:
        given: dict[str, object] = {"__file__": file}
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        for name in used & self._names[file].keys():
            if dotted := self._names[file][name]:
                given[name] = pkgutil.resolve_name(dotted)
            elif value := self._values.get((file, name)):
                given[name] = self._evaluate(value, file)
        mode = "exec" if isinstance(node, ast.stmt) else "eval"
        return eval(compile(ast.unparse(node), file, mode), given)

    def _set_variables(self, statement: ast.stmt, file: str) -> None:
        before = dict(os.environ)
        try:
            self._evaluate(statement, file)
        except Exception:  # It needs a value of the user's.
            raise _Unknown from None
        finally:
            for name, _ in before.items() ^ os.environ.items():
                self.replaced.setdefault(name, before.get(name))

    def _dotted(self, node: ast.expr, file: str) -> str:
        match node:
            case ast.Name(name):
                return self._names[file].get(name, name)
            case ast.Attribute(value, name):
                return f"{self._dotted(value, file)}.{name}"
            case ast.Call(function):
                return self._dotted(function, file)
        return ""


def _run_now(node: ast.AST) -> Iterator[ast.AST]:
    """Yields `node` and its parts, outermost first, apart from the bodies of functions."""
    yield node
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    for field, value in ast.iter_fields(node):
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, ast.AST) and not (is_function and field == "body"):
                yield from _run_now(part)


def _is_library(top: str) -> bool:
    if top in sys.modules:
        return top != "__main__"
    if not (spec := importlib.util.find_spec(top)):
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
    return not any(place and is_users(place) for place in places)
