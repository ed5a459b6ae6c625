"""Pieces of JSON Schema that conventions are built from."""

from collections.abc import Collection, Sequence

from graphdebug.core.values import Json
from graphdebug.debugger.forms.shapes import CURRENT, Schema

TEXT: Schema = {"type": "string"}
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def record(properties: dict[str, Schema], optional: Collection[str] = ()) -> Schema:
    required = [key for key in properties if key not in optional]
    return {"type": "object", "properties": properties, "required": required}


def one_each(items: Sequence[Schema]) -> Schema:
    """Returns the schema of a list with exactly these items, in order."""
    count = len(items)
    return {"type": "array", "prefixItems": list(items), "minItems": count, "maxItems": count}


def editable(arguments: Json) -> Schema:
    """Returns a schema for editing a tool's current arguments. It allows others too."""
    if not isinstance(arguments, dict) or not arguments:
        return {CURRENT: arguments}
    properties = {
        key: ({"type": _TYPES[type(value)]} if type(value) in _TYPES else {}) | {CURRENT: value}
        for key, value in arguments.items()
    }
    return record(properties, optional=properties) | {"additionalProperties": True}


def objects_in(value: Json) -> list[dict[str, Json]]:
    """Returns `value` if it is a list of objects, or else an empty list."""
    is_objects = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return value if is_objects else []
