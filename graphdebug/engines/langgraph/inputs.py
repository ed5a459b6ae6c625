"""Describes a graph's input, and explains why an input does not fit."""

import ast
import contextlib
import inspect
import re
import textwrap
import typing
from collections.abc import Container, Iterator
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Node, Source
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.engines.support.edits import describe_errors

_MESSAGES = {"type": "array", "items": {"type": "object"}}
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return)
_MAY_NOT_RUN = (
    ast.IfExp,
    ast.BoolOp,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)


class Inputs:
    def __init__(self, graph: Any) -> None:
        builder = getattr(graph, "builder", None)
        self._type = builder.input_schema if builder else graph.channels["__start__"].ValueType
        channels = builder.schemas[self._type].items() if builder else ()
        self._fields = {key: c.UpdateType for key, c in channels if hasattr(c, "UpdateType")}
        self._fields.pop("__root__", None)
        self.takes_messages = "messages" in self._fields

    def schema(self) -> Json:
        if not self._fields:
            return _schema_of(self._type) or None
        # The graph's own method raises for a typing.TypedDict, so each field is read alone.
        fields: dict[str, Json] = {
            key: _MESSAGES if key == "messages" else _schema_of(hint)
            for key, hint in self._fields.items()
        }
        definitions = {
            name: each for field in fields.values() for name, each in field.pop("$defs", {}).items()
        }
        required = [
            key
            for key, field in getattr(self._type, "model_fields", {}).items()
            if field.is_required()
        ]
        extra: dict[str, Json] = {"required": required, "$defs": definitions}
        return {"type": "object", "properties": fields} | {
            key: value for key, value in extra.items() if value
        }

    def check(self, value: Json) -> None:
        if value is None:
            raise self.refusal("the input can't be null")
        if not self._fields:
            return
        if not isinstance(value, dict):
            raise self.refusal(f"the input must be an object, not {brief(value, 40)}")
        if value and not value.keys() & self._fields.keys():
            raise self.refusal(f"the graph has no field {listing(value, 'or')}")

    def ignored(self, value: Json) -> list[str]:
        return [key for key in value if key not in self._fields] if self._fields else []

    def check_reads(self, nodes: list[Node], state: Container[str]) -> None:
        """Refuses an input that lacks a key which one of the first nodes is sure to read."""
        for node in nodes:
            for key in _keys_read_at_once(node.source.text if node.source else ""):
                if key in self._fields and key not in state:
                    raise self.refusal(f"{node.name} reads {key!r}, which the input lacks")

    def refusal(self, cause: str) -> UsageError:
        fields = f". The graph takes {listing(self._fields)}" if self._fields else ""
        return UsageError(f"{cause}{fields}", code="input_does_not_fit" if fields else None)

    def misfit(self, error: BaseException, message: str) -> UsageError:
        cause = describe_errors(error) if isinstance(error, ValidationError) else message
        return self.refusal(f"the input does not fit: {cause}")

    def hint(self, error: BaseException, source: Source | None) -> str:
        """Returns a sentence to add to a failure that a missing input key may explain, or ""."""
        key = error.args[0] if isinstance(error, KeyError) and error.args else None
        if isinstance(key, str) and key in self._fields and _reads_from_its_state(source, key):
            return f". The input may lack it: the graph takes {listing(self._fields)}"
        return ""


def _reads_from_its_state(source: Source | None, key: str) -> bool:
    """Returns True if the line that raised reads `key` from its function's first parameter."""
    if source is None:
        return False
    line = "".join(source.text.splitlines()[source.at - source.line :][:1])
    first = re.search(r"(?:def \w+\(\s*(?:self,\s*)?|lambda )(\w+)", source.text)
    return bool(first and re.search(rf"\b{first[1]}\[.{re.escape(key)}.\]", line))


def _schema_of(hint: Any) -> dict[str, Json]:
    if typing.is_typeddict(hint):
        with contextlib.suppress(Exception):
            fields = {key: _schema_of(each) for key, each in typing.get_type_hints(hint).items()}
            return {"type": "object", "properties": fields}
    if hint is inspect.Parameter.empty:
        return {}
    try:
        return (
            hint.model_json_schema()
            if inspect.isclass(hint) and issubclass(hint, BaseModel)
            else TypeAdapter(hint).json_schema()
        )
    except Exception:
        return {}


def _keys_read_at_once(source: str) -> Iterator[str]:
    """Yields the keys of the `state["key"]` reads that come before any branch, loop or write."""
    try:
        function = ast.parse(textwrap.dedent(source)).body[0]
    except (SyntaxError, IndexError):
        return
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.decorator_list:
        return
    state = next((each.arg for each in function.args.args if each.arg != "self"), None)
    for statement in function.body:
        reads = list(_subscripts(statement, state))
        uses = [n for n in ast.walk(statement) if isinstance(n, ast.Name) and n.id == state]
        # Any other use of the state, such as `setdefault`, may add a key to it.
        if not isinstance(statement, _UNCONDITIONAL) or len(uses) > len(reads):
            return
        yield from reads


def _subscripts(node: ast.AST, state: str | None) -> Iterator[str]:
    match node:
        case ast.Subscript(ast.Name(name), ast.Constant(str(key)), ast.Load()) if name == state:
            yield key
        case _ if not isinstance(node, _MAY_NOT_RUN):
            for child in ast.iter_child_nodes(node):
                yield from _subscripts(child, state)
