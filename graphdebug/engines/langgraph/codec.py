"""Encodes a channel's value as JSON, both exactly and as LangGraph's own savers would keep it.

Plain data stays as it is, and LangGraph's serializer does the rest. Its msgpack is unpacked, so
that the store can share the text inside. `{"$": tag, "data": ...}` holds what JSON lacks. Where
the serializer might give back something else, the exact form is kept beside it, until `as_saved`.
"""

import base64
import contextlib
import datetime
import enum
import inspect
import logging
import math
import operator
import re
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic import BaseModel

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.langgraph.extensions import OPTIONS, checked_extension
from graphdebug.engines.support.codec import Codec, check_repeats
from graphdebug.engines.support.contents import contents_of, is_users_class, set_attribute

# Before langgraph-checkpoint 4 there was no such option, and every type was allowed.
_ALLOW_ALL: dict[str, Any] = {"allowed_msgpack_modules": True}
_ACCEPTED = inspect.signature(JsonPlusSerializer).parameters
serializer = JsonPlusSerializer(**{key: _ALLOW_ALL[key] for key in _ALLOW_ALL if key in _ACCEPTED})
"""It calls whatever the data names, so give it only data from `checked_extension`."""

# Its advice to list one's types is for the user's own saver, which is not in use.
logging.getLogger(JsonPlusSerializer.__module__).addFilter(
    lambda record: "unregistered type" not in str(record.msg)
)


class _Extension(NamedTuple):
    code: int
    data: bytes


class _ExactCodec(Codec):
    """Keeps exact types. A library's class that only the serializer knows is left to that."""

    def encode(self, value: Any, depth: int = 1) -> Json:
        if type(value) is Send:
            return {"$": "send", "value": self.encode(contents_of(value).attributes, depth + 1)}
        if _survives_saving(value):
            return {"$": "saved", "value": _serialized(value, depth)}
        try:
            return super().encode(value, depth)
        except Unstorable:
            if is_users_class(type(value)) or type(value) in (list, tuple, dict):
                raise
            saved = _serialized(value, depth)
            if not (isinstance(saved, dict) and isinstance(saved.get("$"), int)):
                raise
            return {"$": "saved", "value": saved}

    def decode(self, data: Json) -> Any:
        tag = data.get("$") if type(data) is dict else None
        if tag == "send":
            send = object.__new__(Send)
            for name, item in self.decode(data["value"]).items():
                set_attribute(send, name, item)
            return send
        return decode(data["value"]) if tag == "saved" else super().decode(data)


_exact = _ExactCodec()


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
        items = [encode(item, depth + 1) for item in value]
        return items if kind is list else _tagged("tuple", items)
    if kind is dict:
        if "$" not in value and all(type(key) is str for key in value):
            return {key: encode(item, depth + 1) for key, item in value.items()}
        return _tagged("map", [encode(list(pair), depth) for pair in value.items()])
    if kind is bytes or kind is bytearray:
        return _tagged(kind.__name__, base64.b64encode(value).decode())
    if kind is _Extension:
        return _tagged(value.code, as_saved(encode(_unpacked(value.data), depth + 1)))
    saved = _serialized(value, depth)
    if _survives_saving(value):
        return saved
    try:
        return _tagged("exact", saved) | {"exact": _exact.encode(value, depth + 1)}
    except Unstorable as error:
        return _tagged("inexact", saved) | {"holds": str(error)}


def as_saved(stored: Json) -> Json:
    """Returns a stored value as a saver keeps it at a pause. Unchanged parts are not copied."""
    if type(stored) is list:
        items = [as_saved(item) for item in stored]
        return stored if all(map(operator.is_, items, stored)) else items
    if type(stored) is not dict:
        return stored
    match stored.get("$"):
        case None:
            old = list(stored.values())
            values = as_saved(old)
            return stored if values is old else dict(zip(stored, values, strict=True))
        case "tuple" | "exact" | "inexact":
            return as_saved(stored["data"])
        case "map":
            pairs = [[_saved_key(decode(key)), item] for key, item in stored["data"]]
            return _tagged("map", [[as_saved(encode(k)), as_saved(item)] for k, item in pairs])
    return stored


def inexact_in(stored: Json) -> Iterator[str]:
    """Yields the type of each part that can be given back only as a saver would give it."""
    if type(stored) is dict and stored.get("$") == "inexact":
        yield stored["holds"]
    elif type(stored) is list or (type(stored) is dict and not isinstance(stored.get("$"), int)):
        for item in stored.values() if type(stored) is dict else stored:
            yield from inexact_in(item)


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
        case "bytes":
            return base64.b64decode(data)
        case "bytearray":
            return bytearray(base64.b64decode(data))
        case "tuple":
            return tuple(decode(data))
        case "exact" | "inexact":
            # If its class is gone, LangGraph gives its plain values.
            with contextlib.suppress(KeyError, UsageError, TypeError, ValueError):
                return _exact.decode(stored["exact"])
            return decode(data)
        case "map":
            return {_hashable(key): item for key, item in decode(data, revive=revive)}
    packed = checked_extension(tag, decode(data, revive=False))
    if not revive:
        return packed
    return serializer.loads_typed(("msgpack", ormsgpack.packb(packed, option=OPTIONS)))


def _serialized(value: Any, depth: int) -> Json:
    try:
        form, data = serializer.dumps_typed(value)
    except (TypeError, ValueError) as error:
        inner = re.search(r"not msgpack serializable: (\S+)", str(error))
        raise Unstorable(inner[1] if inner else f"{type(value).__name__} ({error})") from None
    return as_saved(encode(_unpacked(data) if form == "msgpack" else bytes(data), depth))


def _survives_saving(value: Any) -> bool:
    """Returns True if the serializer gives `value` back exactly, as it does most messages."""
    if isinstance(value, str):
        # A message's `text` is a subclass that only keeps an old call form working.
        return type(value).__module__.startswith("langchain_core.")
    if not isinstance(value, BaseModel) or is_users_class(type(value)):
        return False
    return not value.__pydantic_private__ and _is_plain([vars(value), value.__pydantic_extra__])


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return ATOMS.issuperset(map(type, value)) and all(map(_is_plain, value.values()))
    return all(map(_is_plain, value)) if type(value) is list else type(value) in ATOMS


def _saved_key(key: Any) -> Any:
    if isinstance(key, enum.Enum):
        return _saved_key(key.value)
    if isinstance(key, uuid.UUID):
        return str(key)
    if isinstance(key, datetime.date | datetime.time):
        return key.isoformat()
    return tuple(map(_saved_key, key)) if type(key) is tuple else key


def _tagged(tag: str | int, data: Json) -> Json:
    return {"$": tag, "data": data}


def _unpacked(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=OPTIONS)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if type(key) is list else key
