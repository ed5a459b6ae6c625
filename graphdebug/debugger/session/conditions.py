"""The expression of a breakpoint or of `--expect`. It can only read the state."""

import ast
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief, listing, one_line
from graphdebug.core.values import Json, same

_PURE_FUNCTIONS = (
    *(abs, all, any, bool, dict, divmod, enumerate, filter, float, int, len, list, map, max, min),
    *(reversed, round, set, sorted, str, sum, tuple, zip),
)
_MAX_RANGE = 100_000


class Breach(NamedTuple):
    """A condition that does not hold."""

    condition: str
    why: str
    """The values that make it false, or the error that it raised, as one printable line."""

    def __str__(self) -> str:
        return f"{one_line(self.condition)}: {self.why}"


def breaches(conditions: Iterable[str], state: dict[str, Json]) -> list[Breach]:
    return list(filter(None, (Condition(text).breach(state) for text in conditions)))


class Condition:
    def __init__(self, text: str) -> None:
        """Raises UsageError if `text` is not an expression, or calls a function that it may not."""
        try:
            self._tree = ast.parse(text.strip(), mode="eval").body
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
        """Returns True if the condition holds now, and either did not before or its keys changed.

        Stopping while a condition merely stays true would turn `continue` into `step`.
        """
        if not self._holds(after):
            return False
        if any(not same(before.get(key), after[key]) for key in self._words & after.keys()):
            return True
        try:
            return not self._holds(before)
        except Exception:
            return True

    def breach(self, values: dict[str, Json]) -> Breach | None:
        """Returns why the condition does not hold, or None. Raising counts as not holding."""
        try:
            if self._holds(values):
                return None
            why = ", ".join(dict.fromkeys(_reasons(self._text, self._tree, self._names(values))))
        except Exception as error:
            why = f"it raised {type(error).__name__}: {error}"
        return Breach(self._text, one_line(why or "it is false", 400))

    def _holds(self, values: dict[str, Json]) -> bool:
        return bool(_evaluate(self._text, self._tree, self._names(values)))

    def _names(self, values: dict[str, Json]) -> dict[str, Json]:
        names = {key: _readable(values[key]) for key in self._words & values.keys()}
        if "state" in self._words:
            names.setdefault("state", _readable(values))
        return names


def _reasons(text: str, node: ast.expr, names: dict[str, Json]) -> Iterator[str]:
    """Yields the values that decide an expression, each as in `len(items) is 11`."""

    def value_of(part: ast.expr) -> Any:
        return _evaluate(text, part, names)

    parts = [node]
    match node:
        case ast.BoolOp(operator, operands):
            # The first operand that ends the evaluation decides it. If none does, they all do.
            ends = (
                each for each in operands if bool(value_of(each)) is isinstance(operator, ast.Or)
            )
            decisive = next(ends, None)
            for each in [decisive] if decisive else operands:
                yield from _reasons(text, each, names)
            return
        case ast.UnaryOp(ast.Not(), operand):
            yield from _reasons(text, operand, names)
            return
        case ast.Call(
            ast.Name("all" | "any" as name),
            [ast.GeneratorExp(test, loops) | ast.ListComp(test, loops)],
        ):
            pairs = value_of(ast.ListComp(ast.Tuple([test, loops[-1].target]), loops))
            if items := [item for holds, item in pairs if bool(holds) is (name == "any")]:
                more = f" (and {len(items) - 1:,} more)" if items[1:] else ""
                yield f"{ast.unparse(loops[-1].target)} is {brief(_shown(items[0]), 160)}{more}"
                return
            parts = [loops[0].iter]
        case ast.Compare(left, operators, others):
            parts = [left, *others]
            for operand, operator_, other in zip(parts, operators, others, strict=False):
                if not value_of(ast.Compare(operand, [operator_], [other])):
                    parts = [operand, other]
                    break
        case ast.Call(ast.Attribute(owner, method), arguments) if method != "get":
            parts = [owner, *arguments]
        case ast.Call(ast.Name(), [first, *_]):
            parts = [first]
    for part in parts:
        if any(isinstance(each, ast.Name) and each.id in names for each in ast.walk(part)):
            yield f"{one_line(ast.unparse(part), 60)} is {brief(_shown(value_of(part)), 160)}"


def _shown(value: Any) -> Json:
    """Returns a value of a condition in a form that JSON can write."""
    if isinstance(value, dict):
        return {str(key): _shown(item) for key, item in dict.items(value)}
    if isinstance(value, set):
        value = sorted(value, key=repr)
    return [_shown(item) for item in value] if isinstance(value, list | tuple) else value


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
