"""Turns a JSON answer into the object that a node expects.

An answer type is stored with its pause, as JSON: `module:Class`, `MESSAGE`, `{"list": type}`,
`{"dict": type}`, or `{"any": [type, ...]}`. None stands for JSON that is sent as it is.
"""

import ast
import contextlib
import dataclasses
import datetime
import decimal
import enum
import functools
import operator
import sys
import textwrap
import threading
import types
import typing
import uuid
from collections.abc import Iterable, Mapping, Sequence
from types import FrameType
from typing import Annotated, Any

from pydantic import BaseModel, PlainValidator, TypeAdapter, ValidationError

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.support.sources import source_of_frame

MESSAGE = "message"
_MESSAGE_MODULE = "langchain_core.messages"
_SCALARS = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID)
_JSON = {kind.__name__: kind for kind in (str, int, float, bool, dict, list, type(None))}
# Parallel tasks ask at once, and `ast.parse` in two threads can raise SystemError in Python 3.11.
_parsing = threading.Lock()


def expected_by(frames: Iterable[FrameType]) -> Json:
    """Returns the type that the user's code declares for an interrupt's answer, or None.

    `frames` led to the `interrupt()` call, innermost first.
    """
    callee = "interrupt"
    for frame in frames:
        source = source_of_frame(frame)
        try:
            with _parsing:
                function = ast.parse(textwrap.dedent(source.text))
        except SyntaxError:
            return None
        match _statement_calling(callee, function, source.at - source.line + 1):
            case ast.Return():
                callee = frame.f_code.co_name
            case ast.AnnAssign(ast.Name(name), hint) if not _is_used_as_a_dict(name, function):
                return _of_annotation(hint, frame)
            case ast.Assign([ast.Name(name)]):
                return _of_attribute_reads(name, function)
            case _:
                return None
    return None


def answer_type_of(answer: Any) -> Json:
    """Returns the type of an answer that was given as an object, or None for plain JSON."""
    if type(answer) not in (list, dict):
        return _of_class(type(answer))
    items = answer if type(answer) is list else answer.values()
    kinds = [answer_type_of(item) or _of_hint(type(item)) for item in items]
    distinct = [kind for index, kind in enumerate(kinds) if kind not in kinds[:index]]
    found = {type(answer).__name__: distinct[0] if len(distinct) == 1 else {"any": distinct}}
    return found if _names_a_class(found) else None


def typed_answer(answer: Json, answer_type: Json) -> Any:
    """Returns `answer` as that type. Raises UsageError if it does not fit."""
    if answer_type is None:
        return answer
    try:
        return TypeAdapter(_hint_for(answer_type)).validate_python(answer)
    except ValidationError as error:
        raise UsageError(
            f"the node takes {_label_of(answer_type)}, and that answer is not one:"
            f" {describe_errors(error)}"
        ) from None


def _statement_calling(callee: str, function: ast.AST, line: int) -> ast.AST | None:
    """Returns the statement on `line` whose whole value is a call of `callee`."""
    for node in ast.walk(function):
        if isinstance(node, ast.Return | ast.AnnAssign | ast.Assign):
            call = node.value.value if isinstance(node.value, ast.Await) else node.value
            if (
                isinstance(call, ast.Call)
                and call.lineno <= line <= (call.end_lineno or line)
                and ast.unparse(call.func).rpartition(".")[2] == callee
            ):
                return node
    return None


def _is_used_as_a_dict(name: str, function: ast.AST) -> bool:
    """Returns True if the code reads the variable as a dict, whatever its annotation says."""
    for node in ast.walk(function):
        match node:
            case (
                ast.Subscript(ast.Name(used), ast.Constant(str()))
                | ast.Attribute(ast.Name(used), "get" | "items" | "keys")
                | ast.keyword(None, ast.Name(used))
            ) if used == name:
                return True
    return False


def _of_attribute_reads(name: str, function: ast.AST) -> Json:
    """Returns a message type if the code reads the answer's `.content`, which no JSON value has."""
    nodes = list(ast.walk(function))
    stores = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    if [each.id for each in stores].count(name) > 1:
        return None  # The code may convert the answer itself.
    for node in nodes:
        match node:
            case ast.Call(ast.Name("isinstance" | "hasattr"), [checked, *_]) if any(
                isinstance(each, ast.Name) and each.id == name for each in ast.walk(checked)
            ):
                return None
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(used), "content") if used == name:
                return MESSAGE
            case ast.Attribute(
                ast.Subscript(ast.Name(used), ast.Constant(int()) | ast.UnaryOp()), "content"
            ) if used == name:
                return {"list": MESSAGE}
    return None


def _of_annotation(annotation: ast.expr, frame: FrameType) -> Json:
    text = annotation.value if isinstance(annotation, ast.Constant) else ast.unparse(annotation)
    # Python never evaluates a local's annotation, so it may name what is not imported.
    with contextlib.suppress(Exception):
        found = _of_hint(eval(str(text), frame.f_globals, dict(frame.f_locals)))
        return found if _names_a_class(found) else None
    return None


def _of_hint(hint: Any) -> Json:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _of_hint(arguments[0])
    if origin in (list, Sequence) and arguments:
        return {"list": _of_hint(arguments[0])}
    if origin in (dict, Mapping) and arguments:
        return {"dict": _of_hint(arguments[1])}
    if origin in (typing.Union, types.UnionType):
        return {"any": [_of_hint(each) for each in arguments]}
    if origin is typing.Literal:
        return _of_hint(type(arguments[0]))
    return hint.__name__ if hint in _JSON.values() else _of_class(hint)


def _of_class(kind: Any) -> Json:
    if not _can_hold_answer(kind) or "<locals>" in kind.__qualname__:
        return None
    if kind.__module__.startswith(_MESSAGE_MODULE):
        return MESSAGE
    return f"{kind.__module__}:{kind.__qualname__}"


def _can_hold_answer(kind: Any) -> bool:
    return isinstance(kind, type) and (
        issubclass(kind, (BaseModel, enum.Enum, *_SCALARS)) or dataclasses.is_dataclass(kind)
    )


def _names_a_class(answer_type: Json) -> bool:
    if isinstance(answer_type, dict | list):
        parts = answer_type.values() if isinstance(answer_type, dict) else answer_type
        return any(map(_names_a_class, parts))
    return answer_type is not None and answer_type not in _JSON


def _hint_for(answer_type: Json) -> Any:
    match answer_type:
        case {"list": item}:
            return types.GenericAlias(list, _hint_for(item))
        case {"dict": item}:
            return types.GenericAlias(dict, (str, _hint_for(item)))
        case {"any": members}:
            return functools.reduce(operator.or_, map(_hint_for, members))
        case None:
            return Any
    if answer_type == MESSAGE:
        return Annotated[Any, PlainValidator(_as_message)]
    return _JSON.get(answer_type) or _class_named(answer_type)


def _class_named(path: str) -> Any:
    """Finds a data class that the code has imported. A stored name never causes an import."""
    module, _, name = path.partition(":")
    kind: Any = sys.modules.get(module)
    for part in name.split("."):
        kind = getattr(kind, "__dict__", {}).get(part)
    if not _can_hold_answer(kind):
        raise UsageError(
            f"the answer should be a {name}, which the code no longer has."
            " Put it back, or replay from an earlier step"
        )
    return kind


def _as_message(value: Json) -> Any:
    from langchain_core.messages import convert_to_messages

    if isinstance(value, dict) and not value.get("tool_calls"):
        value = {key: item for key, item in value.items() if key != "tool_calls"}
    try:
        return convert_to_messages([value])[0]
    except Exception:
        raise ValueError('a message is text, or has a "type" and a "content"') from None


def _label_of(answer_type: Json) -> str:
    match answer_type:
        case {"any": members}:
            return " or ".join(map(_label_of, members))
        case dict():
            [(kind, item)] = answer_type.items()
            return f"a {kind}, each item {_label_of(item)}"
    return "any value" if answer_type is None else f"a {answer_type.rpartition(':')[2]}"
