"""Watches the env files that a program loads, and names the `.env` that a failure lacked."""

import ast
import functools
import glob
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import PLACEHOLDER_ENDING, PLACEHOLDER_URL
from graphdebug.core.protocol import Load
from graphdebug.core.secrets import names_credential
from graphdebug.core.syntax import parse_file
from graphdebug.core.text import listing, short_listing
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users

_ABOUT_A_KEY = re.compile(r"auth|api.?key|credential|\b401\b", re.IGNORECASE)
_MAX_NAMED = 3
_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")
_MAX_DEPTH = 3
"""How many calls deep the user's functions are followed, in search of `load_dotenv`."""


class EnvFiles:
    def __init__(
        self, load: Load, notify: Callable[[str], None], on_read: Callable[[str, str], None]
    ) -> None:
        """Starts watching. `on_read` gets each variable of a file that the program itself reads."""
        self._load, self._notify, self._on_read = load, notify, on_read
        self._read: list[str] = []
        self._missed: dict[str, bool] = {}
        """The variables of the nearby `.env` that were looked up with no default, and not found.

        A value is True if the user's own code looked.
        """
        when_imported("dotenv.main", self._watch_dotenv)
        if load.nearby_variables:
            self._watch_look_ups()
        if load.location.manifest:
            self._announce(list(filter(os.path.isfile, load.location.env_files)))

    def load_as_main_would(self, module: ModuleType) -> None:
        """Loads the env files of a module's `__main__` block, which importing it does not run."""
        location = self._load.location
        earlier = len(self._read)
        try:
            if not location.manifest:
                _run_dotenv_calls(module)
        except _CannotTell as place:
            folders = (os.curdir, location.root, os.path.dirname(location.file))
            has_files = any(glob.glob("*.env*", root_dir=f, include_hidden=True) for f in folders)
            if has_files and not location.env_files:
                raise UsageError(
                    f"{place} loads an env file that is known only once the script runs."
                    " Name it with --env-file, or give --main"
                ) from None
        self._announce(self._read[earlier:])

    def add_advice(self, message: str) -> str:
        """Adds the way out, if a failure may be for want of a variable that the `.env` has."""
        names = [name for name in self._load.nearby_variables if self._is_wanted(name, message)]
        if not names or "StubbedFailure" in message:
            return message
        file = self._load.nearby_env
        return (
            f"{message.rstrip('.')}. {file} has {short_listing(names, _MAX_NAMED)}, and is not"
            f' loaded. Give --env-file {file}, or env_file="{file}" in a test'
        )

    def _is_wanted(self, name: str, message: str) -> bool:
        """Returns True if the lack of the variable `name` may have caused the failure `message`."""
        if name == "PYTHONPATH":  # Only Python's start reads it.
            return "does not have" in message or "ModuleNotFoundError" in message
        if name in os.environ:
            return False
        # pydantic-settings names the field, which is in lower case.
        flags = re.IGNORECASE if "validation error" in message else re.NOFLAG
        if re.search(rf"\b{re.escape(name)}\b", message, flags) or self._missed.get(name):
            return True
        # A library looks for many variables that it can do without.
        is_key = name in self._missed and names_credential(name)
        return is_key and bool(_ABOUT_A_KEY.search(message))

    def _announce(self, files: list[str]) -> None:
        if files:
            self._notify(f"using the variables in {listing(map(os.path.relpath, files))}")

    def _watch_look_ups(self) -> None:
        get = os.environ.get
        nearby = set(self._load.nearby_variables)

        def get_watched(key: str, default: Any = None) -> Any:
            if key in nearby and default in (None, "") and key not in os.environ:
                caller = sys._getframe(2 if sys._getframe(1).f_globals is vars(os) else 1)
                self._missed[key] = self._missed.get(key) or is_users(caller.f_code.co_filename)
            return get(key, default)

        vars(os.environ)["get"] = get_watched

    def _watch_dotenv(self, module: ModuleType) -> None:
        read = module.DotEnv.dict

        @functools.wraps(read)
        def read_watched(env_file: Any) -> Any:
            values = read(env_file)
            if values and env_file.dotenv_path:
                self._read.append(env_file.dotenv_path)
            for name, value in values.items():
                now = os.environ.get(name, "")
                if value and (now == PLACEHOLDER_URL or now.endswith(PLACEHOLDER_ENDING)):
                    os.environ[name] = value  # A placeholder is only for what is missing.
                elif name not in os.environ:
                    self._on_read(name, value or "")
            return values

        module.DotEnv.dict = read_watched
        if self._load.location.is_notebook:
            # In a kernel it starts from the working folder, as a cell is in no file.
            vars(module)["find_dotenv"] = functools.partial(module.find_dotenv, usecwd=True)


# The rest makes the `load_dotenv` calls of a `__main__` block, and runs nothing else of it.


class _CannotTell(Exception):
    """A call depends on more than imports and assignments. The message is its place."""


def _run_dotenv_calls(module: ModuleType) -> None:
    file = vars(module).get("__file__") or ""
    tree = parse_file(Path(file))
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in _MAIN_TESTS:
            _Scope(file, vars(module), callers=()).run(statement.body)


class _Scope:
    """The `__main__` block or a function. Its variables are computed only if a call needs them."""

    def __init__(self, file: str, names: dict[str, Any], callers: tuple[FunctionType, ...]) -> None:
        self._file = file
        self._names = dict(names)
        self._callers = callers
        self._unbound: dict[str, list[ast.stmt | None]] = {}
        """The statements that have set each name so far. None stands for one that can't be run."""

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
        """Returns True if `node` calls `load_dotenv`, directly or through the user's functions."""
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
            raise _CannotTell(f"{os.path.basename(self._file)} line {expression.lineno}") from None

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
    tree = parse_file(Path(file))
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    return {each.name: each.body for each in (tree.body if tree else ()) if isinstance(each, kinds)}


def _is_load(call: ast.Call) -> bool:
    return ast.unparse(call.func).rpartition(".")[2] == "load_dotenv"
