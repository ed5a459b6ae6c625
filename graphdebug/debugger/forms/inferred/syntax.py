"""Stored source text as syntax trees. Parsing runs none of it."""

import ast
import functools
import re

from graphdebug.core.graph import Source
from graphdebug.core.syntax import tree_of
from graphdebug.core.values import Json

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MAX_LAMBDA = 600
_ASKS = re.compile("interrupt|^input$", re.IGNORECASE)
_CONVERSIONS = ("str", "bool", "int", "float", "dict", "cast")


def parse_function(source: Source) -> Function | None:
    """Returns the parsed function, whose line 1 is `source.line`, or None if it can't be parsed."""
    if source.name == "<module>":
        return _as_function(source.text)
    return _parse(source.text, source.name == "<lambda>")


@functools.lru_cache(maxsize=16)
def _as_function(script: str) -> Function | None:
    """Makes a script's top-level lines a function's body, and keeps their numbers."""
    [function], tree = ast.parse("def script(): pass").body, tree_of(script)
    assert isinstance(function, ast.FunctionDef)
    function.body = tree.body if tree else []
    return function


@functools.lru_cache(maxsize=1024)
def _parse(text: str, is_lambda: bool) -> Function | None:
    if is_lambda:
        # A lambda's text is the lines that it is on, which may start and end inside a call.
        start = max(text.find("lambda"), 0)
        lead = "(" + "\n" * text.count("\n", 0, start)
        ends = range(min(len(text), start + _MAX_LAMBDA), start, -1)
        trees = (tree_of(f"{lead}{text[start:end]}\n)") for end in ends)
        tree = next(filter(None, trees), None)
    else:
        tree = tree_of(text)
    nodes = ast.walk(tree) if tree else ()
    return next((node for node in nodes if isinstance(node, Function)), None)


def dotted(node: ast.AST) -> str:
    """Returns a dotted name such as `a.b.c`. A part that is not a name is empty."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def parameters(function: Function) -> list[str]:
    names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    return names[1:] if names[:1] in (["self"], ["cls"]) else names


def interrupt_calls(function: Function) -> list[ast.Call]:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return [call for call in calls if last_name(call.func) == "interrupt"]


def waiting_call(frame: Source, callee: str, payload: Json) -> ast.Call | None:
    """Returns the call that a stack frame is waiting in. `callee` names the next frame, if any."""
    function = parse_function(frame)
    line = frame.at - frame.line + 1
    calls = [
        node
        for node in (ast.walk(function) if function else ())
        if isinstance(node, ast.Call) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    if callee:
        found = [call for call in calls if callee in dotted(call.func).split(".")]
    else:
        found = [call for call in calls if _ASKS.search(last_name(call.func))]
        # It may go by another name, or be inside a library's function.
        found = found or [call for call in calls if _could_ask(call, line)][:1]
    if len(found) > 1:
        found = [call for call in found if _may_send(call, payload)]
    return found[0] if len(found) == 1 else None


def _could_ask(call: ast.Call, line: int) -> bool:
    name = dotted(call.func)
    return call.lineno == line and name[:1] not in ("", ".") and name not in _CONVERSIONS


def _may_send(call: ast.Call, payload: Json) -> bool:
    try:
        return bool(ast.literal_eval(call.args[0]) == payload)
    except (IndexError, ValueError, TypeError):
        return True


def ends_abruptly(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def only_raises(body: list[ast.stmt]) -> bool:
    """Returns True if the block raises after at most two simple statements."""
    is_plain = all(isinstance(line, ast.Expr | ast.Assign) for line in body[:-1])
    return 0 < len(body) <= 3 and is_plain and isinstance(body[-1], ast.Raise)
