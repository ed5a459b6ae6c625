"""The complete answers that a form offers, which are what explore tries, and their labels."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.forms.checking import problem_with
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.placeholders import placeholder
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    CURRENT,
    TRIES,
    WHEN,
    Choice,
    Fixed,
    FreeValue,
    Group,
    Member,
    Shape,
    list_at,
    option_of,
)

MAX_OFFERS = 4096
"""Choices multiply, so a form's list of them is cut here."""


@dataclass(frozen=True, slots=True)
class Offer:
    label: str
    value: Json


class _Way(NamedTuple):
    value: Json
    made_up: bool = False
    """Part of the value is a placeholder."""


def choices(form: Form) -> list[Offer]:
    """Every way to make the form's choices. A form that is only for typing in offers none."""
    shape = form.shape
    ways = {to_bytes(way.value): way for way in itertools.islice(_ways(shape), MAX_OFFERS)}
    return [
        Offer(_label(shape, way.value) or _words(way.value), way.value)
        for way in ways.values()
        if (_forks(shape) or not way.made_up) and not _is_refused(form, way.value)
    ]


def made_up_answer(form: Form) -> Offer:
    """A placeholder, for a form that has nothing to choose."""
    value = placeholder(form.shape)
    return Offer(_words(value), value)


def label_of(form: Form, answer: Json) -> str:
    """A few words for any answer: the choices that it makes, where it makes some."""
    return _label(form.shape, answer) or _words(answer)


def _is_refused(form: Form, value: Json) -> bool:
    problem = form.source != "inferred" and problem_with(form.schema, value)
    return bool(problem and problem.refuses)


def _forks(shape: Shape) -> bool:
    """Whether there is more than one way to fill it in."""
    if isinstance(shape, Group):
        return any(_forks(member.shape) for member in shape.members)
    is_open = CURRENT not in shape.schema
    return is_open and (isinstance(shape, Choice) or len(list_at(shape.schema, TRIES)) > 1)


def _ways(shape: Shape) -> Iterator[_Way]:
    tries = [_Way(value, made_up=True) for value in list_at(shape.schema, TRIES)]
    if CURRENT in shape.schema:
        yield _Way(shape.schema[CURRENT])
    elif isinstance(shape, Fixed):
        yield _Way(shape.value)
    elif isinstance(shape, FreeValue):
        examples = [_Way(value) for value in list_at(shape.schema, "examples")]
        yield from tries or examples[-1:] or [_Way(placeholder(shape), made_up=True)]
    elif isinstance(shape, Choice):
        for option in shape.options:
            yield from _ways(option.shape)
        yield from tries
    else:
        yield from _combinations(shape)


def _combinations(group: Group) -> Iterator[_Way]:
    members = [member for member in group.members if _is_sent(member)]
    each = [list(itertools.islice(_ways(member.shape), MAX_OFFERS)) for member in members]
    for ways in itertools.product(*each):
        values = {member.key: way.value for member, way in zip(members, ways, strict=True)}
        read = {m.key: way for m, way in zip(members, ways, strict=True) if _is_read(m, values)}
        value = group.build({key: way.value for key, way in read.items()})
        yield _Way(value, any(way.made_up for way in read.values()))


def _is_sent(member: Member) -> bool:
    shape = member.shape
    has_value = isinstance(shape, Fixed) or bool(shape.schema.keys() & {CURRENT, TRIES, "examples"})
    return member.required or has_value or _forks(shape)


def _is_read(member: Member, siblings: dict[str | int, Json]) -> bool:
    when = member.shape.schema.get(WHEN)
    conditions = when if isinstance(when, dict) else {}
    return all(siblings.get(key) in list_at(conditions, key) for key in conditions)


def _label(shape: Shape, value: Json) -> str:
    if value is MISSING or not _forks(shape):
        return ""
    if isinstance(shape, Group):
        labels = {m.key: _label(m.shape, value_at(value, [m.key])) for m in shape.members}
        labels = {key: label for key, label in labels.items() if label}
        named = len(labels) > 1 and not shape.is_list
        return ", ".join(f"{one_line(str(k), 40)} {v}" if named else v for k, v in labels.items())
    if not isinstance(shape, Choice):
        return _words(value)
    if option := option_of(shape, value):
        return f"{one_line(option.label, 40)} {_label(option.shape, value)}".strip()
    return ANYTHING_ELSE if value in list_at(shape.schema, TRIES) else _words(value)


def _words(value: Json) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return one_line(value, 40) if isinstance(value, str) and value.strip() else brief(value, 40)
