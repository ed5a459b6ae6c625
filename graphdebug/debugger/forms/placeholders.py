"""Made-up values for required fields. Text says that it is made up, if the schema allows."""

import math

from graphdebug.core.values import Json
from graphdebug.debugger.forms.checking import problem_with
from graphdebug.debugger.forms.formats import FORMATS
from graphdebug.debugger.forms.shapes import Choice, Fixed, FreeValue, Group, Shape

PLACEHOLDER = "<placeholder>"
SOMETHING_ELSE = "<anything else>"

_MAX_LENGTH = 10_000
_MAX_DEPTH = 24


def placeholder(shape: Shape, depth: int = 0) -> Json:
    """Returns a made-up value of this shape. It may not match a `pattern`."""
    if depth > _MAX_DEPTH:  # A model may require itself.
        return None
    match shape:
        case Fixed():
            return shape.value
        case Choice():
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
