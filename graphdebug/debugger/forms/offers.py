"""What a form offers: its complete answers, and a line that says what to type."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms.bare import bare_members, has_choice
from graphdebug.debugger.forms.checking import problem_with, wanted
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    CURRENT,
    ELSE,
    Choice,
    Entry,
    Fixed,
    Group,
    Member,
    Shape,
)

PLACEHOLDER = "<placeholder>"
MAX_OFFERS = 4096
"""Choices multiply, so a form's list of them is cut here."""

_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "duration": "P1D",
    "email": "placeholder@example.com",
    "uri": "https://placeholder.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


@dataclass(frozen=True, slots=True)
class Offer:
    label: str
    value: Json
    made_up: bool = False
    """Part of the value is a placeholder."""


def choices(form: Form) -> list[Offer]:
    """Every way to make the form's choices. A form with nothing to choose offers none."""
    shape = form.shape
    if isinstance(shape, Entry):
        return [Offer(label_of(value), value) for value in _examples(shape)]
    offers = list(itertools.islice(_offers(shape), MAX_OFFERS))
    if not has_choice(shape):
        offers = [Offer(label_of(o.value), o.value) for o in offers if not o.made_up]
    if form.source == "inferred":
        return offers
    problems = (problem_with(form.schema, offer.value) for offer in offers)
    return [offer for offer, p in zip(offers, problems, strict=True) if not (p and p.refuses)]


def label_of(value: Json) -> str:
    """A few words for any answer."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return one_line(value, 40) if isinstance(value, str) and value.strip() else brief(value, 40)


def _offers(shape: Shape) -> Iterator[Offer]:
    if CURRENT in shape.schema:
        yield Offer("", shape.schema[CURRENT])
    elif isinstance(shape, Fixed):
        yield Offer("", shape.value)
    elif isinstance(shape, Entry):
        known = _examples(shape)
        yield Offer("", known[0]) if known else Offer("", _placeholder(shape), made_up=True)
    elif isinstance(shape, Choice):
        for option in shape.options:
            for inner in _offers(option.shape):
                label = f"{one_line(option.label, 40)} {inner.label}".strip()
                yield Offer(label, inner.value, inner.made_up)
        if ELSE in shape.schema:
            yield Offer(ANYTHING_ELSE, shape.schema[ELSE], made_up=True)
    else:
        yield from _combinations(shape)


def _combinations(group: Group) -> Iterator[Offer]:
    members = [member for member in group.members if _is_sent(member)]
    named = not group.is_list and sum(has_choice(member.shape) for member in members) > 1
    each = [list(itertools.islice(_offers(member.shape), MAX_OFFERS)) for member in members]
    for parts in itertools.product(*each):
        pairs = list(zip(members, parts, strict=True))
        labels = (
            f"{m.key} {part.label}" if named else part.label for m, part in pairs if part.label
        )
        value = group.build({member.key: part.value for member, part in pairs})
        yield Offer(", ".join(labels), value, any(part.made_up for part in parts))


def _is_sent(member: Member) -> bool:
    shape = member.shape
    return (
        member.required or has_choice(shape) or isinstance(shape, Fixed) or CURRENT in shape.schema
    )


def _examples(entry: Entry) -> list[Json]:
    examples = entry.schema.get("examples")
    return examples if isinstance(examples, list) else []


def _placeholder(entry: Entry) -> Json:
    schema = entry.schema
    if entry.kind in ("integer", "number"):
        return _number_within(entry)
    if schema.get("type") == "array":
        items = Form("declared", schema.get("items")).shape
        return [next(_offers(items)).value] * int(_limit(entry, "minItems", 0))
    if schema.get("type") == "object":
        return {}
    if text := _FORMATS.get(str(schema.get("format"))):
        return text
    padded = PLACEHOLDER.ljust(int(_limit(entry, "minLength", 0)), ".")
    return padded[: int(_limit(entry, "maxLength", len(padded)))]


def _number_within(entry: Entry) -> float:
    """1, or the nearest number to it that the limits allow."""
    low = max(_limit(entry, key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high = min(_limit(entry, key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    step = _limit(entry, "multipleOf", 1) or 1
    near = [
        (edge // step + n) * step for edge in (low, high) if math.isfinite(edge) for n in (0, 1, -1)
    ]
    middle = [(low + high) / 2] if math.isfinite(low + high) else []
    candidates = [*sorted([step, *near], key=lambda number: abs(number - 1)), *middle]
    number = next((n for n in candidates if not problem_with(entry.schema, n)), 1)
    return int(number) if entry.kind == "integer" else number


def _limit(entry: Entry, keyword: str, default: float) -> float:
    limit = entry.schema.get(keyword, MISSING)
    return limit if type(limit) in (int, float) else default


def hint(form: Form) -> str:
    """One line that says what to type."""
    shape = form.shape
    if form.schema is None:
        return "text or JSON"
    if form.source == "inferred":
        return f"{_sketch(shape)} (a guess)"
    words = _bare_words(shape)
    if not words:
        return _sketch(shape)
    is_whole = isinstance(shape, Entry | Fixed) or (isinstance(shape, Choice) and not shape.tag)
    return words if is_whole else one_line(f"{words}, or JSON: {_sketch(shape)}", 240)


def _bare_words(shape: Shape) -> str:
    if isinstance(shape, Group):
        return next((_bare_words(member.shape) for member in bare_members(shape)), "")
    if isinstance(shape, Choice):
        return one_line(listing((option.label for option in shape.options), "or"), 120)
    return wanted(shape)


def _sketch(shape: Shape) -> str:
    """A shape as it is typed in full, as in `{"action": "ship" or "hold", "note"?: text}`."""
    if isinstance(shape, Group) and shape.is_list:
        text = f"[{', '.join(_sketch(member.shape) for member in shape.members)}]"
    elif isinstance(shape, Group):
        members = (
            f"{brief(m.key)}{'' if m.required else '?'}: {_sketch(m.shape)}" for m in shape.members
        )
        text = f"{{{', '.join(members)}}}"
    elif isinstance(shape, Choice) and shape.tag:
        text = f"{{{brief(shape.tag)}: {wanted(shape)}, …}}"
    elif isinstance(shape, Choice):
        rest = [ANYTHING_ELSE] if ELSE in shape.schema else []
        text = listing([*(_sketch(option.shape) for option in shape.options), *rest], "or")
    else:
        text = wanted(shape)
    return one_line(text, 200)
