"""Makes the `load_dotenv` calls of a module's `__main__` block, and runs nothing else of it."""

import ast
import functools
import inspect
import os
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from graphdebug.core.syntax import parse_file
from graphdebug.engines.support.sources import is_users

_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
_MAX_DEPTH = 3
"""How many calls deep the user's functions are followed."""


class CannotTell(Exception):
    """A call depends on more than imports and assignments. The message is its place."""


def run_dotenv_calls(module: ModuleType) -> None:
    file = vars(module).get("__file__") or ""
    tree = parse_file(Path(file))
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in _GUARDS:
            _Scope(file, vars(module), callers=()).run(statement.body)


class _Scope:
    """A block or a function. A name of its own is worked out only if a call needs that."""

    def __init__(self, file: str, names: dict[str, Any], callers: tuple[FunctionType, ...]) -> None:
        self._file, self._names, self._callers = file, dict(names), callers
        self._unbound: dict[str, list[ast.stmt | None]] = {}
        """The statements that have set each name so far. None is for a value that can't be had."""

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    continue
                case ast.Try() | ast.With() | ast.AsyncWith():
                    self.run(statement.body)
                case ast.If() if self._loads(statement):
                    self.run(statement.body if self._value_of(statement.test) else statement.orelse)
                case _:
                    self._run_calls_in(statement)
                    self._note_names_of(statement)

    def _run_calls_in(self, statement: ast.stmt) -> None:
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            if _is_load(call):
                self._value_of(call)
            elif called := self._called_by(call):
                scope, body = called
                scope.run(body)

    def _loads(self, node: ast.AST) -> bool:
        for call in (each for each in ast.walk(node) if isinstance(each, ast.Call)):
            called = self._called_by(call)
            if _is_load(call) or (called and any(map(called[0]._loads, called[1]))):
                return True
        return False

    def _called_by(self, call: ast.Call) -> "tuple[_Scope, list[ast.stmt]] | None":
        """Returns the scope and the body of the user's function that a call names."""
        first, *rest = ast.unparse(call.func).split(".")
        value = self._names.get(first)
        for name in rest:
            value = vars(value).get(name) if isinstance(value, ModuleType) else None
        if type(value).__module__.startswith("click."):
            value = getattr(value, "callback", None)
        function = inspect.unwrap(value) if isinstance(value, FunctionType) else None
        if not isinstance(function, FunctionType) or function in self._callers:
            return None
        code = function.__code__
        if not is_users(code.co_filename) or len(self._callers) >= _MAX_DEPTH:
            return None
        scope = _Scope(code.co_filename, function.__globals__, (*self._callers, function))
        scope._unbound = {name: [None] for name in inspect.signature(function).parameters}
        return scope, _bodies_in(code.co_filename).get(function.__name__, [])

    def _note_names_of(self, statement: ast.stmt) -> None:
        is_simple = isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign)
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Store()) | ast.alias(asname=str(name)) | ast.alias(name):
                    setters = self._unbound.setdefault(name.partition(".")[0], [])
                    setters.append(statement if is_simple else None)

    def _value_of(self, expression: ast.expr) -> Any:
        try:
            self._bind_names_in(expression)
            return eval(compile(ast.Expression(expression), self._file, "eval"), self._names)
        except ImportError:
            return None  # A script may do without python-dotenv.
        except (Exception, SystemExit):
            raise CannotTell(f"{os.path.basename(self._file)} line {expression.lineno}") from None

    def _bind_names_in(self, node: ast.AST) -> None:
        for name in [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]:
            for statement in self._unbound.pop(name, ()):
                if statement is None:
                    raise NameError(name)
                self._bind_names_in(statement)
                exec(compile(ast.Module([statement], []), self._file, "exec"), self._names)


@functools.cache
def _bodies_in(file: str) -> dict[str, list[ast.stmt]]:
    """Returns the body of each of a file's own functions, by name."""
    tree, kinds = parse_file(Path(file)), (ast.FunctionDef, ast.AsyncFunctionDef)
    return {each.name: each.body for each in (tree.body if tree else ()) if isinstance(each, kinds)}


def _is_load(call: ast.Call) -> bool:
    return ast.unparse(call.func).rpartition(".")[2] == "load_dotenv"
