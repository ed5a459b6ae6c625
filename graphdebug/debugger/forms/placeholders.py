"""Values for fields that must hold something. Text says that it is made up, where it may."""

import math

from graphdebug.core.values import Json
from graphdebug.debugger.forms.checking import problem_with
from graphdebug.debugger.forms.shapes import Choice, Fixed, FreeValue, Group, Shape, shape_of

PLACEHOLDER = "<placeholder>"
SOMETHING_ELSE = "<anything else>"

_MAX_LENGTH = 10_000
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "duration": "P1D",
    "email": "placeholder@example.com",
    "uri": "https://placeholder.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def placeholder(shape: Shape) -> Json:
    match shape:
        case Fixed():
            return shape.value
        case Choice():
            return placeholder(shape.options[0].shape)
        case Group():
            return shape.build({m.key: placeholder(m.shape) for m in shape.members if m.required})
        case FreeValue(kind="integer" | "number"):
            return _number_within(shape)
        case FreeValue(schema={"type": "array"}):
            item = placeholder(shape_of(shape.schema.get("items")))
            return [item] * _length(shape, "minItems", 0)
        case FreeValue(schema={"type": "object"}):
            return {}
    padded = PLACEHOLDER.ljust(_length(shape, "minLength", 0), ".")
    text = padded[: _length(shape, "maxLength", len(padded))]
    return _FORMATS.get(str(shape.schema.get("format")), text)


def _number_within(entry: FreeValue) -> float:
    """1, or the nearest number to it that the limits allow."""
    low = max(_limit(entry, key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high = min(_limit(entry, key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    step = _limit(entry, "multipleOf", 1) or 1
    edges = [edge for edge in (low, high) if math.isfinite(edge)]
    near = [step, *((edge // step + offset) * step for edge in edges for offset in (0, 1, -1))]
    candidates = [*sorted(near, key=lambda number: abs(number - 1)), sum(edges) / 2]
    number = next((n for n in candidates if not problem_with(entry.schema, n)), 1)
    return int(number) if entry.kind == "integer" else number


def _length(entry: FreeValue, keyword: str, default: int) -> int:
    return min(int(_limit(entry, keyword, default)), _MAX_LENGTH)


def _limit(entry: FreeValue, keyword: str, default: float) -> float:
    limit = entry.schema.get(keyword)
    return limit if isinstance(limit, int | float) else default
