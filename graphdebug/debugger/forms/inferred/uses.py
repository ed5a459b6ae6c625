"""Works out what each operation reveals about the answer, and what it returns."""

import ast
from dataclasses import replace

from graphdebug.core.graph import Source
from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.readings import Guard, Reading, Readings, add_new, type_of
from graphdebug.debugger.forms.inferred.values import (
    Known,
    Part,
    Value,
    either,
    holders,
    knowns,
    members,
    parts,
    parts_within,
)
from graphdebug.debugger.forms.model import Evidence

_MAX_KEY_DEPTH = 4
_MAX_INDEX = 8


class Uses:
    """Notes what one function does with the answer."""

    def __init__(self, source: Source, readings: Readings, guard: Guard | None = None) -> None:
        self.source = source
        self.readings = readings
        self.guard = guard
        self.line = 1
        self.noted = 0
        """How many notes it has made, to tell whether a test is about the answer."""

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
        reading.guards.append(self.guard)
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
                self.used_as(value, "number" if type(known) in (int, float) else type_of(known))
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
