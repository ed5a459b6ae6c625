"""A breakpoint's expression. It can only read the state, by key or through `state`."""

import ast
import functools
from collections.abc import Callable
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing
from graphdebug.core.values import Json, same

_PURE_FUNCTIONS = (
    *(abs, all, any, bool, dict, divmod, enumerate, filter, float, int, len, list, map, max, min),
    *(reversed, round, set, sorted, str, sum, tuple, zip),
)
_MAX_RANGE = 100_000


class Condition:
    def __init__(self, text: str) -> None:
        """Raises UsageError if `text` is not an expression, or calls a function that it may not."""
        try:
            self._tree = ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError) as error:
            raise UsageError(
                f"{text!r} is not a Python expression: {error.args[0]}."
                " Write one as in balance < 600"
            ) from None
        self._text = text
        self._words = set(map(_word_of, ast.walk(self._tree)))
        for node in ast.walk(self._tree):
            match node:
                case ast.Call(ast.Name(name)) if name not in _functions():
                    raise UsageError(
                        f"a condition can only read the state, so it can't call {name}()."
                        f" It has {listing(sorted(_functions()))}"
                    )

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
        return bool(_evaluate(self._text, self._tree, names))


def _evaluate(text: str, tree: ast.expr, names: dict[str, Json]) -> Any:
    # Only a run with a condition needs it.
    from simpleeval import EvalWithCompoundTypes, NameNotDefined

    evaluator = EvalWithCompoundTypes(functions=dict(_functions()), names=names)

    def function_of(node: ast.Lambda) -> Callable[..., Any]:
        parameters = [each.arg for each in node.args.args]
        return lambda *given: _evaluate(
            text, node.body, names | dict(zip(parameters, given, strict=True))
        )

    evaluator.nodes[ast.Lambda] = function_of
    evaluator.nodes[ast.SetComp] = lambda node: set(evaluator.nodes[ast.ListComp](node))
    try:
        return evaluator.eval(text, tree)
    except NameNotDefined as error:
        raise NameError(f"the state has no key {error.name!r}") from None


@functools.cache
def _functions() -> dict[str, Callable[..., Any]]:
    return {function.__name__: function for function in _PURE_FUNCTIONS} | {
        "isinstance": lambda value, kind: isinstance(value, kind),
        "range": lambda *bounds: range(*bounds)[:_MAX_RANGE],
        # A generator expression is evaluated as a list.
        "next": lambda items, *default: next(iter(items), *default),
    }


def _word_of(node: ast.AST) -> str:
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word) | ast.Constant(value=str(word)):
            return word
    return ""


class _Object(dict[str, Json]):
    """Lets a condition say `order.items` for a key, even where a dict has a method of that name."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)


def _readable(value: Json) -> Json:
    """Returns a copy, so that a condition can't change the state."""
    if isinstance(value, dict):
        return _Object({key: _readable(item) for key, item in value.items()})
    return [_readable(item) for item in value] if isinstance(value, list) else value
