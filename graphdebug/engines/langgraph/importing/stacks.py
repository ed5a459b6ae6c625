"""Finds in the source where a saved interrupt was raised, which a database does not say."""

import ast
import dataclasses
from collections.abc import Iterator

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Source
from graphdebug.core.syntax import tree_of
from graphdebug.core.values import Json
from graphdebug.engines.langgraph.structure import Structure

_MAX_HELPERS_DEEP = 3


def stack_of(interrupt: Interrupt, structure: Structure) -> tuple[Source, ...]:
    """Returns the stack of the one call in the node, its tools or helpers that fits the payload.

    It is empty if no call fits, or if several do.
    """
    node = structure.nodes.get(interrupt.path)
    if node is None:
        return ()
    helpers = {helper.name: helper for helper in structure.helpers}
    starts = [node.source, *(helpers.get(tool) for tool in node.tools)]
    found = [
        stack
        for start in filter(None, starts)
        for stack in _stacks_from(start, helpers, interrupt.payload, _MAX_HELPERS_DEEP)
    ]
    return found[0] if len(found) == 1 else ()


def _stacks_from(
    source: Source, helpers: dict[str, Source], payload: Json, depth: int
) -> Iterator[tuple[Source, ...]]:
    for call, line in _calls_in(source):
        name = ast.unparse(call.func).rpartition(".")[2]
        frame = dataclasses.replace(source, at=line)
        if name == "interrupt":
            if not call.args or _may_give(call.args[0], payload):
                yield (frame,)
        elif depth and name in helpers:
            for inner in _stacks_from(helpers[name], helpers, payload, depth - 1):
                yield (*inner, frame)


def _calls_in(source: Source) -> list[tuple[ast.Call, int]]:
    tree = tree_of(source.text)
    calls = (each for each in (ast.walk(tree) if tree else ()) if isinstance(each, ast.Call))
    return [(call, source.line + call.lineno - 1) for call in calls]


def _may_give(expression: ast.expr, value: Json) -> bool:
    match expression:
        case ast.Constant(value=constant):
            return bool(constant == value)
        case ast.JoinedStr(values=parts):
            texts = (str(part.value) for part in parts if isinstance(part, ast.Constant))
            return isinstance(value, str) and all(text in value for text in texts)
        case ast.Dict(keys=keys, values=items):
            return isinstance(value, dict) and all(
                key.value in value and _may_give(item, value[key.value])
                for key, item in zip(keys, items, strict=True)
                if isinstance(key, ast.Constant)
            )
    return True
