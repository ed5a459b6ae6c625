"""A breakpoint's Python expression. It reads the state's keys by name, or through `state`."""

import ast
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json, same


class Condition:
    def __init__(self, text: str) -> None:
        try:
            tree = ast.parse(text, mode="eval")
            self._code = compile(tree, "<condition>", "eval")
        except (SyntaxError, ValueError) as error:
            raise UsageError(
                f"{text!r} is not a Python expression: {error.args[0]}."
                " Write one as in balance < 600"
            ) from None
        self._words = set(map(_word_of, ast.walk(tree)))

    def became_true(self, before: dict[str, Json], after: dict[str, Json]) -> bool:
        """Returns True if it holds now, and either did not before or reads a key that changed.

        One that merely stays true would turn `continue` into `step`.
        """
        if not self._holds(after):
            return False
        if any(not same(before.get(key), after[key]) for key in self._words & after.keys()):
            return True
        try:
            return not self._holds(before)
        except Exception:
            return True

    def _holds(self, values: dict[str, Json]) -> bool:
        names = {key: _readable(values[key]) for key in self._words & values.keys()}
        if "state" in self._words:
            names.setdefault("state", _readable(values))
        return bool(eval(self._code, names))


def _word_of(node: ast.AST) -> str:
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word) | ast.Constant(value=str(word)):
            return word
    return ""


class _Object(dict[str, Json]):
    """Lets a condition say `state.balance` as well as `state["balance"]`."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)


def _readable(value: Json) -> Json:
    """Returns a copy with attribute access, so that a condition can't change the state."""
    if isinstance(value, dict):
        return _Object({key: _readable(item) for key, item in value.items()})
    return [_readable(item) for item in value] if isinstance(value, list) else value
