"""Names a class in a snapshot, and finds it again in another process."""

import ast
import contextlib
import functools
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Union

from pydantic import BaseModel

from graphdebug.core.errors import UsageError
from graphdebug.core.syntax import parse_file
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.engines.support.sources import users_file_of
from graphdebug.engines.support.stored_classes import member_of, module_for, not_data

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Classes:
    def __init__(self) -> None:
        self._known: dict[str, type] = {}

    def name(self, kind: type) -> str:
        name = _name_of(kind)
        self._known[name] = kind
        return name

    def find(self, name: str, accepts: Callable[[type], bool]) -> Any:
        """Returns the class called `name`. Raises UsageError if it is gone or not accepted."""
        module, _, path = name.partition(":")
        if name not in self._known:
            found = _find(module, path)
            if found is None:
                raise UsageError(
                    f"the stored state holds a {one_line(f'{module}.{path}', 200)}, which the code"
                    " no longer has. Bring that class back, or start a new run"
                )
            if not isinstance(found, type):
                raise not_data(module, path)
            self._known[name] = found
        if not accepts(self._known[name]):
            raise not_data(module, path)
        return self._known[name]

    def describe_hint(self, hint: Any) -> Json:
        """Returns a type as JSON: a name, or an origin with arguments. Any other type is Any."""
        origin, arguments = generic_parts(hint)
        if origin is Literal:
            is_plain = all(type(each) in (str, int, bool, type(None)) for each in arguments)
            return {"literal": list(arguments)} if is_plain else self.name(Any)
        if origin is typing.Annotated:
            return self.describe_hint(arguments[0])
        described = [None if each is ... else self.describe_hint(each) for each in arguments]
        if origin is Union or origin is types.UnionType:
            return {"union": described}
        if isinstance(origin, type):
            return {"origin": self.name(origin), "arguments": described}
        return self.name(hint if isinstance(hint, type) else Any)

    def find_hint(self, data: Json) -> Any:
        """Returns the type that `describe_hint` described. Text is never evaluated."""
        if data is None:
            return ...
        if isinstance(data, str):
            return self.find(data, lambda _: True)
        if "literal" in data:
            return Literal[tuple(data["literal"])]
        if "union" in data:
            return Union[tuple(map(self.find_hint, data["union"]))]  # noqa: UP007
        origin = self.find(data["origin"], lambda _: True)
        arguments = tuple(map(self.find_hint, data["arguments"]))
        is_model = issubclass(origin, BaseModel)
        return origin[arguments] if is_model else types.GenericAlias(origin, arguments)


def generic_parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """Returns a parametrised type's origin and arguments, or (None, ()) for any other."""
    if model := getattr(hint, "__pydantic_generic_metadata__", None):
        return model["origin"], model["args"]
    return typing.get_origin(hint), typing.get_args(hint)


def _name_of(kind: type) -> str:
    return f"{getattr(kind, '__module__', '')}:{kind.__qualname__}"


def _find(module: str, path: str) -> object:
    loaded = module_for(module, path)
    found = (
        functools.reduce(member_of, path.split("."), loaded)
        or _by_search(f"{module}:{path}")
        or _by_definition(loaded, path)
    )
    # A parametrised model that is stored by its name alone equals its origin's.
    return _find(module, path.partition("[")[0]) if found is None and "[" in path else found


def _by_search(name: str) -> type | None:
    """Finds a class that has no importable name, such as one that a factory defined."""
    seen: set[int] = set()
    classes: list[type] = [object]
    while classes:
        kind = classes.pop()
        if _name_of(kind) == name:
            return kind
        children: list[type] = type.__subclasses__(kind)
        below = [child for child in children if id(child) not in seen]
        seen.update(map(id, below))
        classes += below
    return None


def _by_definition(module: types.ModuleType | None, path: str) -> object:
    """Defines a class of a function that has not run in this process, such as a node.

    Only that function's imports and class statements run. Returns None if the class needs more.
    """
    outer, _, inner = path.rpartition(".<locals>.")
    file = users_file_of(module)
    function: Any = parse_file(Path(file)) if outer and file else None
    for name in outer.replace(".<locals>", "").split("."):
        scopes = ast.walk(function) if function else ()
        function = next((n for n in scopes if n is not function and _is_scope(n, name)), None)
    if not (module and isinstance(function, _Function)):
        return None
    first, *rest = inner.split(".")
    statements = [
        each
        for each in function.body
        if isinstance(each, ast.Import | ast.ImportFrom | ast.ClassDef)
    ]
    last = next((n for n, each in enumerate(statements) if _is_scope(each, first)), -1)
    needed, names = statements[: last + 1], dict(vars(module))
    if not needed or _reads_locals(needed, function):
        return None
    with contextlib.suppress(Exception):
        for statement in needed:
            exec(compile(ast.Module([statement], []), file, "exec"), names)
            if isinstance(statement, ast.ClassDef):
                names[statement.name].__qualname__ = f"{outer}.<locals>.{statement.name}"
        return functools.reduce(member_of, rest, names[first])
    return None


def _is_scope(node: ast.AST, name: str) -> bool:
    return isinstance(node, _Function | ast.ClassDef) and node.name == name


def _reads_locals(statements: list[Any], function: _Function) -> bool:
    """Returns True if `statements` use a parameter or a variable of `function`."""
    inside = {node for statement in statements for node in ast.walk(statement)}
    outside = [node for node in ast.walk(function) if node not in inside]
    local = {node.arg for node in outside if isinstance(node, ast.arg)}
    local |= {n.id for n in outside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local -= {node.arg for node in inside if isinstance(node, ast.arg)}
    return any(
        isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in local
        for node in inside
    )
