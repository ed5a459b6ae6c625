"""The complete answers that a form offers, which explore tries, with their labels.

A required field that has no choices gets a placeholder.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from graphdebug.core.checkpoints import CURRENT
from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.forms.checking import problem_with
from graphdebug.debugger.forms.formats import FORMATS
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    TRIES,
    WHEN,
    Fixed,
    FreeValue,
    Group,
    Member,
    OneOf,
    Shape,
    list_at,
    option_of,
)

PLACEHOLDER = "<placeholder>"
SOMETHING_ELSE = "<anything else>"

_MAX_LENGTH = 10_000
_MAX_DEPTH = 24
MAX_OFFERS = 4096
"""Choices multiply, so a form's list of them is cut here."""


@dataclass(frozen=True, slots=True)
class Offer:
    label: str
    value: Json


class _Candidate(NamedTuple):
    value: Json
    made_up: bool = False
    """Part of the value is a placeholder."""


def offers_of(form: Form) -> list[Offer]:
    """Returns an answer for each combination of choices. A form of only free values has none."""
    shape = form.shape
    candidates = {
        to_bytes(candidate.value): candidate
        for candidate in itertools.islice(_candidates(shape), MAX_OFFERS)
    }
    return [
        Offer(_label(shape, candidate.value) or _words(candidate.value), candidate.value)
        for candidate in candidates.values()
        if (_has_alternatives(shape) or not candidate.made_up)
        and not _is_refused(form, candidate.value)
    ]


def made_up_answer(form: Form) -> Offer:
    """Returns a placeholder answer, for a form that has no choices."""
    value = placeholder(form.shape)
    return Offer(_words(value), value)


def label_of(form: Form, answer: Json) -> str:
    """Returns a short label for an answer: the choices that it makes, or else its value."""
    return _label(form.shape, answer) or _words(answer)


def _is_refused(form: Form, value: Json) -> bool:
    problem = form.source != "inferred" and problem_with(form.schema, value)
    return bool(problem and problem.refuses)


def _has_alternatives(shape: Shape) -> bool:
    """Returns True if the shape offers more than one answer."""
    if isinstance(shape, Group):
        return any(_has_alternatives(member.shape) for member in shape.members)
    is_open = CURRENT not in shape.schema
    return is_open and (isinstance(shape, OneOf) or len(list_at(shape.schema, TRIES)) > 1)


def _candidates(shape: Shape) -> Iterator[_Candidate]:
    tries = [_Candidate(value, made_up=True) for value in list_at(shape.schema, TRIES)]
    if CURRENT in shape.schema:
        yield _Candidate(shape.schema[CURRENT])
    elif isinstance(shape, Fixed):
        yield _Candidate(shape.value)
    elif isinstance(shape, FreeValue):
        examples = [_Candidate(value) for value in list_at(shape.schema, "examples")]
        yield from tries or examples[-1:] or [_Candidate(placeholder(shape), made_up=True)]
    elif isinstance(shape, OneOf):
        for option in shape.options:
            yield from _candidates(option.shape)
        yield from tries
    else:
        yield from _combinations(shape)


def _combinations(group: Group) -> Iterator[_Candidate]:
    members = [member for member in group.members if _is_sent(member)]
    each = [list(itertools.islice(_candidates(member.shape), MAX_OFFERS)) for member in members]
    for candidates in itertools.product(*each):
        values = {
            member.key: candidate.value
            for member, candidate in zip(members, candidates, strict=True)
        }
        read = {
            m.key: candidate
            for m, candidate in zip(members, candidates, strict=True)
            if _is_read(m, values)
        }
        value = group.build({key: candidate.value for key, candidate in read.items()})
        yield _Candidate(value, any(candidate.made_up for candidate in read.values()))


def _is_sent(member: Member) -> bool:
    shape = member.shape
    has_value = isinstance(shape, Fixed) or bool(shape.schema.keys() & {CURRENT, TRIES, "examples"})
    return member.required or has_value or _has_alternatives(shape)


def _is_read(member: Member, siblings: dict[str | int, Json]) -> bool:
    when = member.shape.schema.get(WHEN)
    conditions = when if isinstance(when, dict) else {}
    return all(siblings.get(key) in list_at(conditions, key) for key in conditions)


def _label(shape: Shape, value: Json) -> str:
    if value is MISSING or not _has_alternatives(shape):
        return ""
    if isinstance(shape, Group):
        labels = {m.key: _label(m.shape, value_at(value, [m.key])) for m in shape.members}
        labels = {key: label for key, label in labels.items() if label}
        named = len(labels) > 1 and not shape.is_list
        return ", ".join(f"{one_line(str(k), 40)} {v}" if named else v for k, v in labels.items())
    if not isinstance(shape, OneOf):
        return _words(value)
    if option := option_of(shape, value):
        return f"{one_line(option.label, 40)} {_label(option.shape, value)}".strip()
    return ANYTHING_ELSE if value in list_at(shape.schema, TRIES) else _words(value)


def _words(value: Json) -> str:
    return one_line(value, 40) if isinstance(value, str) and value.strip() else brief(value, 40)


def placeholder(shape: Shape, depth: int = 0) -> Json:
    """Returns a made-up value of this shape. It may not match a `pattern`."""
    if depth > _MAX_DEPTH:  # A model may require itself.
        return None
    match shape:
        case Fixed():
            return shape.value
        case OneOf():
            return placeholder(shape.options[0].shape, depth + 1)
        case Group():
            required = (member for member in shape.members if member.required)
            return shape.build({m.key: placeholder(m.shape, depth + 1) for m in required})
        case FreeValue(kind="integer" | "number"):
            return _number_within(shape)
        case FreeValue(schema={"type": "array"}):
            length = _length(shape, "minItems", 0)
            return [placeholder(shape.item, depth + 1)] * length if length else []
        case FreeValue(schema={"type": "object"}):
            return {}
        case FreeValue(alternatives=[first, *_]):
            return placeholder(first, depth + 1)
    if known := FORMATS.get(str(shape.schema.get("format"))):
        return known.example
    padded = PLACEHOLDER.ljust(_length(shape, "minLength", 0), ".")
    return padded[: _length(shape, "maxLength", len(padded))]


def _number_within(shape: FreeValue) -> float:
    """Returns 1, or the nearest number that the limits allow."""
    low = max(_limit(shape, key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high = min(_limit(shape, key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    step = _limit(shape, "multipleOf", 1) or 1
    edges = [edge for edge in (low, high) if math.isfinite(edge)]
    near = [step, *((edge // step + offset) * step for edge in edges for offset in (0, 1, -1))]
    candidates = [*sorted(near, key=lambda number: abs(number - 1)), sum(edges) / 2]
    number = next((n for n in candidates if not problem_with(shape.schema, n)), 1)
    return int(number) if shape.kind == "integer" else number


def _length(shape: FreeValue, keyword: str, default: int) -> int:
    return min(int(_limit(shape, keyword, default)), _MAX_LENGTH)


def _limit(shape: FreeValue, keyword: str, default: float) -> float:
    limit = shape.schema.get(keyword)
    return limit if isinstance(limit, int | float) else default
