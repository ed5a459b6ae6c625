"""The forms that a node will ask with, as far as its source tells before it has run."""

import ast
import contextlib

from graphdebug.core.graph import Node, Source
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.syntax import dotted, function_of, interrupt_calls
from graphdebug.debugger.forms.model import Form


def foreseen_forms(node: Node) -> list[Form]:
    """Returns a form for each `interrupt()` call in the node's own function."""
    function = node.source and function_of(node.source)
    if not (node.source and function):
        return []
    schemas = [_declared_schema(call, node.source) for call in interrupt_calls(function)]
    return [Form("declared", s) if isinstance(s, dict) else Form("none") for s in schemas]


def _declared_schema(call: ast.Call, source: Source) -> Json:
    for keyword in call.keywords:
        if keyword.arg == "response_schema":
            with contextlib.suppress(ValueError, TypeError):
                return ast.literal_eval(keyword.value)
            return source.constants.get(f"response_schema={dotted(keyword.value)}")
    return None
