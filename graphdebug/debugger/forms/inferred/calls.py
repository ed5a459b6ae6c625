"""Models what built-in functions and methods, and a few common libraries, do with a value."""

import ast
from dataclasses import dataclass, replace

from graphdebug.debugger.forms.inferred.readings import TYPE_NAMES
from graphdebug.debugger.forms.inferred.syntax import dotted, last_name
from graphdebug.debugger.forms.inferred.uses import Uses
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Known,
    Value,
    either,
    holders,
    is_tainted,
    knowns,
    members,
    parts,
)

ROUTE = -1
"""Where a state update holds the next node's name. No state has such a key."""

_FOLDS = ("lower", "upper", "casefold", "title", "capitalize")
_TRIMS = ("strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix")
_TEXT_METHODS = ("split", "splitlines", "partition", "isdigit", "isnumeric", "encode", "find")
_UNCHANGED = ("copy", "deepcopy", "result", "model_dump", "dict", "keys")
_COLLECTIONS = ("set", "frozenset", "list", "tuple", "sorted")
_PARSERS = ("model_validate", "parse_obj", "validate_python")


@dataclass(frozen=True, slots=True)
class Call:
    node: ast.Call
    receiver: Value
    arguments: list[Value]
    keywords: dict[str, Value]
    spread: Value
    """The `x` of `**x`."""

    @property
    def name(self) -> str:
        return last_name(self.node.func)

    def argument(self, index: int) -> Value:
        return self.arguments[index] if index < len(self.arguments) else ()


def result_of(call: Call, uses: Uses) -> Value:
    is_method = isinstance(call.node.func, ast.Attribute)
    result = _method(call, uses) if is_method else _builtin(call, uses)
    return _library(call, uses) if result is None else result


def _method(call: Call, uses: Uses) -> Value | None:
    name, receiver, first = call.name, call.receiver, call.argument(0)
    if name in ("get", "pop", "setdefault"):
        return uses.item(receiver, first, call.argument(1))
    if name in (*_FOLDS, *_TRIMS, *_TEXT_METHODS, "startswith", "endswith"):
        uses.used_as(receiver, "string")
    if name in _FOLDS:
        texts = [getattr(text, name)() for text in knowns(receiver) if isinstance(text, str)]
        return (*(replace(part, fold=name) for part in parts(receiver)), *map(Known, texts))
    if name in _TRIMS or (name in _UNCHANGED and receiver):
        return receiver
    if name in ("startswith", "endswith"):
        uses.compared(receiver, [w for known in knowns(first) for w in members(known) or [known]])
    elif name in ("issubset", "issuperset"):
        uses.related(receiver, ast.LtE(), first)
    elif name == "items":
        uses.used_as(receiver, "object")
    elif name in ("append", "update"):
        for holder in holders(receiver):
            more = [{len(holder.items): first}] if name == "append" else [call.keywords]
            for items in (*more, *(other.items for other in holders(first) if name == "update")):
                holder.items.update(items.items())
    else:
        return None
    return ()


def _builtin(call: Call, uses: Uses) -> Value | None:
    first = call.argument(0)
    match call.name:
        case "isinstance" if len(call.node.args) == 2:
            names = (last_name(node) for node in ast.walk(call.node.args[1]))
            uses.used_as(first, *(TYPE_NAMES.get(name, "") for name in names))
        case "int" | "float":
            uses.used_as(first, TYPE_NAMES[call.name])
            return first
        case "bool":
            uses.tested(first)
            uses.named(first, "is_true")
        case "sum":
            uses.used_as(uses.elements(first), "number")
        case "range":
            uses.used_as(either(*call.arguments), "integer")
        case "str":
            return first
        case "dict" if not call.keywords:
            return first
        case "getattr":
            return uses.item(tuple(holders(first)), call.argument(1), call.argument(2))
        case name if name in _COLLECTIONS:
            uses.used_as(first, "array")
            return first
        case _:
            return None
    return ()


def _library(call: Call, uses: Uses) -> Value:
    name, first = call.name, call.argument(0)
    if name == "cast":
        return call.argument(1)
    if name == "deepcopy":
        return first
    if values := enum_members(name, uses).values():
        uses.compared(first, list(values), closed=True)
        return first
    if name in ("loads", "model_validate_json"):
        # Where the source tests the type first, it takes the object as well as its text.
        tested = tuple(part for part in parts(first) if uses.readings[part.path].types)
        uses.used_as(tuple(part for part in parts(first) if part not in tested), "string")
        return tested
    if name in _PARSERS or (name[:1].isupper() and parts(call.spread)):
        parsed = parts(call.spread or first)
        uses.used_as(tuple(parsed), "object")
        return tuple(replace(part, is_model=True) for part in parsed)
    if name.endswith("Message"):
        uses.used_as(call.keywords.get("content", first), "string")
        return ()
    if dotted(call.node.func).startswith("re."):
        uses.used_as(call.argument(1), "string")
        return ()
    if "update" in call.keywords or "goto" in call.keywords:
        route = Holder({ROUTE: call.keywords.get("goto", ())})
        return either(call.keywords.get("update", ()), (route,))
    if (name == "dict" or name[:1].isupper()) and any(map(is_tainted, call.keywords.values())):
        return (Holder(dict(call.keywords.items())),)
    return ()


def enum_members(name: str, uses: Uses) -> dict[str, object]:
    constants = uses.source.constants.items()
    return {key.partition(".")[2]: value for key, value in constants if key.startswith(f"{name}.")}
