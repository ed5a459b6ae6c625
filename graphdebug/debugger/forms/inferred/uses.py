"""Works out what each operator, built-in function and common library call reveals of the answer."""

import ast
from dataclasses import dataclass, replace

from graphdebug.core.graph import Source
from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.readings import (
    TYPE_NAMES,
    Precondition,
    Reading,
    Readings,
    add_new,
    json_type_of,
)
from graphdebug.debugger.forms.inferred.syntax import dotted, last_name
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Known,
    Part,
    Value,
    either,
    holders,
    is_tainted,
    knowns,
    members,
    parts,
    parts_within,
)
from graphdebug.debugger.forms.model import Evidence

ROUTE = -1
"""Where a state update holds the next node's name. No state has such a key."""

_FOLDS = ("lower", "upper", "casefold", "title", "capitalize")
_TRIMS = ("strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix")
_TEXT_METHODS = ("split", "splitlines", "partition", "isdigit", "isnumeric", "encode", "find")
_UNCHANGED = ("copy", "deepcopy", "result", "model_dump", "dict", "keys")
_COLLECTIONS = ("set", "frozenset", "list", "tuple", "sorted")
_PARSERS = ("model_validate", "parse_obj", "validate_python")
_MAX_KEY_DEPTH = 4
_MAX_INDEX = 8


class Uses:
    """Notes what one function does with the answer."""

    def __init__(
        self, source: Source, readings: Readings, precondition: Precondition | None = None
    ) -> None:
        self.source = source
        self.readings = readings
        self.precondition = precondition
        self.line = 1
        self.noted = 0
        """The number of notes so far. A condition that adds one tests the answer."""

    def about(self, part: Part) -> Reading:
        """Returns the reading of `part`, and records the current line as evidence."""
        self.noted += 1
        lines = self.source.text.split("\n")
        text = lines[min(self.line, len(lines)) - 1].strip()
        evidence = Evidence(self.source.file, self.source.line + self.line - 1, text)
        if evidence not in self.readings.evidence:
            self.readings.evidence.append(evidence)
        return self.readings[part.path]

    def used_as(self, value: Value, *types: str) -> None:
        for part in _bare(value):
            add_new(self.about(part).types, *filter(None, types))

    def named(self, value: Value, name: str) -> None:
        for part in _bare(value):
            add_new(self.readings[part.path].names, name)

    def tested(self, value: Value) -> None:
        for part in _bare(value):
            self.about(part).is_tested = True

    def compared(self, value: Value, literals: list[Json], *, closed: bool = False) -> None:
        for part in parts(value):
            if possible := [v for v in (_unwrapped(part, v) for v in literals) if v is not MISSING]:
                reading = self.about(part)
                add_new(reading.literals, *possible)
                reading.is_closed |= closed
                reading.is_folded |= bool(part.fold)

    def related(self, left: Value, operator: ast.cmpop, right: Value) -> None:
        if isinstance(operator, ast.In | ast.NotIn):
            self.compared(left, [item for known in knowns(right) for item in members(known)])
            words = [known for known in knowns(left) if isinstance(known, str)]
            for part in _bare(right) if words else ():
                add_new(self.about(part).looked_for, *words)
        for value, other in ((left, right), (right, left)):
            for known in knowns(other):
                self._found_in_text(value, members(known) or [known])
                if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                    self.compared(value, members([known]))
                elif type(known) in (int, float) and not isinstance(operator, ast.In | ast.NotIn):
                    # `x > 5` and `x <= 5` split 5 from 6; `x < 5` and `x >= 5` split 4 from 5.
                    is_above = isinstance(operator, ast.Gt | ast.LtE) == (value is left)
                    for part in _bare(value):
                        add_new(self.about(part).bounds, known, known + (1 if is_above else -1))

    def _found_in_text(self, value: Value, literals: list[Json]) -> None:
        """Notes a test like `"legal: yes" in log`, where the log holds f"legal: {answer}"."""
        wrapped = (part for part in parts_within(value) if part.prefix or part.suffix)
        self.compared(tuple(wrapped), literals)

    def item(self, value: Value, key: Value, default: Value | None = None) -> Value:
        """Evaluates `value[key]`, or with a default `value.get(key, default)`."""
        found: list[Value] = []
        for table in knowns(value):
            if isinstance(table, dict):
                self.compared(key, members(table), closed=default is None)
            elif isinstance(table, list):
                self.used_as(key, "integer")
        for name in (known for known in knowns(key) if type(known) in (str, int)):
            found += [holder.items.get(name, ()) for holder in holders(value)]
            found += [self._key(part, name, default) for part in _bare(value)]
            inner = (value_at(table, [name]) for table in knowns(value))
            found += [(Known(item),) for item in inner if item is not MISSING]
        return either(*found)

    def _key(self, part: Part, key: str | int, default: Value | None) -> Value:
        if isinstance(key, int) and "string" in self.readings[part.path].types:
            return (part,) if key == 0 else ()  # As in `answer.lower()[0] == "y"`.
        if len(part.path) >= _MAX_KEY_DEPTH or (isinstance(key, int) and key > _MAX_INDEX):
            return ()
        self.used_as((part,), "object" if isinstance(key, str) else "array")
        inner = Part((*part.path, key if isinstance(key, str) else max(key, 0)))
        reading = self.about(inner)
        add_new(reading.names, str(key))
        reading.preconditions.append(self.precondition)
        reading.is_needed |= default is None
        self.falls_back((inner,), default or ())
        return (replace(inner, is_model=part.is_model),)

    def falls_back(self, value: Value, default: Value) -> None:
        for part in _bare(value):
            reading = self.readings[part.path]
            for known in knowns(default)[:1]:
                if known is not None and reading.default is MISSING:
                    reading.default = known

    def elements(self, value: Value) -> Value:
        """Returns what a loop over `value` yields."""
        inside = [item for holder in holders(value) for item in holder.items.values()]
        constants = [Known(item) for known in knowns(value) for item in members(known)]
        lists = [
            p for p in _bare(value) if not {"object", "string"} & {*self.readings[p.path].types}
        ]
        return either(*inside, tuple(constants), *(self._key(part, 0, ()) for part in lists))

    def combined(self, left: Value, operator: ast.operator, right: Value) -> Value:
        """Evaluates arithmetic or concatenation."""
        for value, other in ((left, right), (right, left)):
            for known in knowns(other) if not isinstance(operator, ast.Mod | ast.BitOr) else ():
                self.used_as(
                    value, "number" if type(known) in (int, float) else json_type_of(known)
                )
        return tuple(holders(either(left, right)))


def _bare(value: Value) -> list[Part]:
    return [part for part in parts(value) if not (part.prefix or part.suffix)]


def _unwrapped(part: Part, literal: Json) -> Json:
    """Returns the answer that makes `part` equal `literal`, or MISSING if there is none."""
    if not isinstance(literal, str):
        return MISSING if part.prefix or part.suffix else literal
    if part.fold and getattr(literal, part.fold)() != literal:
        return MISSING
    if not (literal.startswith(part.prefix) and literal.endswith(part.suffix)):
        return MISSING
    return literal.removeprefix(part.prefix).removesuffix(part.suffix)


@dataclass(frozen=True, slots=True)
class EvaluatedCall:
    """A call in the source, with what its receiver and its arguments may stand for."""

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


def result_of(call: EvaluatedCall, uses: Uses) -> Value:
    is_method = isinstance(call.node.func, ast.Attribute)
    result = _method(call, uses) if is_method else _builtin(call, uses)
    return _library(call, uses) if result is None else result


def _method(call: EvaluatedCall, uses: Uses) -> Value | None:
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
    elif name == "append":
        for holder in holders(receiver):
            holder.items[len(holder.items)] = first
    elif name == "update":
        for holder in holders(receiver):
            holder.items.update(call.keywords.items())
            for other in holders(first):
                holder.items.update(other.items)
    else:
        return None
    return ()


def _builtin(call: EvaluatedCall, uses: Uses) -> Value | None:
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


def _library(call: EvaluatedCall, uses: Uses) -> Value:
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
