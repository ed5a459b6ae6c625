"""Encodes a channel's value as JSON. It is decoded just as LangGraph's own savers would do it.

Plain data stays as it is, and LangGraph's serializer does the rest. Its msgpack is unpacked, so
that the store can share the text inside. `{"$": tag, "data": ...}` holds what JSON lacks.
"""

import base64
import inspect
import logging
import math
import re
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import Json
from graphdebug.engines.langgraph.extensions import OPTIONS, checked
from graphdebug.engines.support.conversion_cache import Unstorable, check_repeats

# Before langgraph-checkpoint 4 there was no such option, and every type was allowed.
_ALLOW_ALL: dict[str, Any] = {"allowed_msgpack_modules": True}
_ACCEPTED = inspect.signature(JsonPlusSerializer).parameters
serializer = JsonPlusSerializer(**{key: _ALLOW_ALL[key] for key in _ALLOW_ALL if key in _ACCEPTED})
"""It calls whatever the data names, so give it only data that has been `checked`."""

# Its advice to list one's types is for the user's own saver, which is not in use.
logging.getLogger(JsonPlusSerializer.__module__).addFilter(
    lambda record: "unregistered type" not in str(record.msg)
)


class _Extension(NamedTuple):
    code: int
    data: bytes


def encode(value: Any, depth: int = 0) -> Json:
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if value.bit_length() <= 64 else _tagged("int", hex(value))
    if kind is float:
        return value if math.isfinite(value) else _tagged("float", repr(value))
    if not depth:
        check_repeats(value)
    if depth > MAX_DEPTH:
        raise Unstorable(f"{kind.__name__} that holds itself, or is nested over {MAX_DEPTH} deep")
    if kind is list or kind is tuple:
        return [encode(item, depth + 1) for item in value]
    if kind is dict:
        if "$" not in value and all(type(key) is str for key in value):
            return {key: encode(item, depth + 1) for key, item in value.items()}
        return _tagged("map", [encode(pair, depth) for pair in value.items()])
    if kind is bytes or kind is bytearray:
        return _tagged(kind.__name__, base64.b64encode(value).decode())
    if kind is _Extension:
        return _tagged(value.code, encode(_unpacked(value.data), depth + 1))
    try:
        form, data = serializer.dumps_typed(value)
    except (TypeError, ValueError) as error:
        inner = re.search(r"not msgpack serializable: (\S+)", str(error))
        raise Unstorable(inner[1] if inner else f"{kind.__name__} ({error})") from None
    return encode(_unpacked(data) if form == "msgpack" else bytes(data), depth)


def decode(stored: Json, *, revive: bool = True) -> Any:
    if type(stored) is list:
        return [decode(item, revive=revive) for item in stored]
    if type(stored) is not dict:
        return stored
    if "$" not in stored:
        return {key: decode(item, revive=revive) for key, item in stored.items()}
    tag, data = stored["$"], stored["data"]
    match tag:
        case "int":
            return int(data, 16)
        case "float":
            return float(data)
        case "bytes" | "bytearray":
            return (bytes if tag == "bytes" else bytearray)(base64.b64decode(data))
        case "map":
            return {_hashable(key): item for key, item in decode(data, revive=revive)}
    packed = checked(tag, decode(data, revive=False))
    if not revive:
        return packed
    return serializer.loads_typed(("msgpack", ormsgpack.packb(packed, option=OPTIONS)))


def _tagged(tag: str | int, data: Json) -> Json:
    return {"$": tag, "data": data}


def _unpacked(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=OPTIONS)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if type(key) is list else key
