"""Converts any Python value to JSON for display. What JSON can't hold is put in angle brackets."""

import dataclasses
import datetime
import decimal
import enum
import math
import pathlib
import uuid
import zlib
from collections import deque
from collections.abc import Mapping, Set
from typing import Any

from graphdebug.core.chat import content_text
from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.expansion import TOO_REPETITIVE, repeats_too_much
from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import Json

# Python refuses to write an integer of more than 4,300 digits.
MAX_INT_BITS = 14_000
_MAX_ARRAY = 20_000
_MESSAGE_MODULES = {path.name: path.module for spec in ENGINE_SPECS if (path := spec.message_class)}
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking", "summary")


def plain(value: Any) -> Json:
    if repeats_too_much(value):
        return f"<cut: a {type(value).__name__} that {TOO_REPETITIVE}>"
    return _plain(value, ())


def _plain(value: Any, parents: tuple[int, ...]) -> Json:
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if value.bit_length() <= MAX_INT_BITS else f"<int {value:#x}>"
    if kind is float:
        return value if math.isfinite(value) else f"<float {value}>"
    if id(value) in parents:
        return f"<cycle: this {kind.__name__} again>"
    if len(parents) > MAX_DEPTH:
        return f"<cut: nested over {MAX_DEPTH} deep>"
    try:
        return _compound(value, (*parents, id(value)))
    except Exception:
        # The user's own properties and reprs may raise, and showing a value must not.
        return f"<{kind.__name__}>"


def _compound(value: Any, parents: tuple[int, ...]) -> Json:
    if isinstance(value, dict | Mapping):
        return _mapping(value, parents)
    if isinstance(value, list | tuple | deque):
        return [_plain(item, parents) for item in value]
    if isinstance(value, enum.Enum):
        return _plain(value.value, parents)
    if isinstance(value, Set):
        return _sorted([_plain(item, parents) for item in value])
    if is_message(value):
        return _message(value, parents)
    if hasattr(type(value), "__pydantic_validator__") and hasattr(value, "__pydantic_extra__"):
        return _mapping(dict(value), parents)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = dataclasses.fields(value)
        return {field.name: _plain(getattr(value, field.name), parents) for field in fields}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID | pathlib.PurePath | datetime.timedelta):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return f"<bytes {bytes(value)!r}>"
    for base in (str, int, float):
        if isinstance(value, base):
            return _plain(base(value), parents)
    text = repr(value)
    if ".." in text and hasattr(value, "__array__"):
        return _long_array(value, text, parents)
    return text if text.startswith("<") else f"<{text}>"


def _long_array(value: Any, text: str, parents: tuple[int, ...]) -> Json:
    """Converts an array or a data frame whose repr leaves items out, so that changes show."""
    array = value.detach().cpu().numpy() if hasattr(value, "detach") else value.__array__()
    if array.size > _MAX_ARRAY:
        content = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        return f"<{text} with checksum {zlib.crc32(content):08x}>"
    return _plain(value.to_dict("list") if hasattr(value, "columns") else array.tolist(), parents)


def _mapping(value: Mapping[Any, Any], parents: tuple[int, ...]) -> Json:
    shown = {}
    for key, item in value.items():
        name = key if type(key) is str else str(_plain(key, parents))
        if not isinstance(key, str) and (name in shown or name in value):
            name = f"<{type(key).__name__} {name}>"
        shown[name] = _plain(item, parents)
    return shown


def _sorted(items: list[Json]) -> list[Json]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def is_message(value: Any) -> bool:
    return is_message_class(type(value))


def is_message_class(kind: type) -> bool:
    return any(_MESSAGE_MODULES.get(each.__name__) == each.__module__ for each in kind.__mro__)


def _message(message: Any, parents: tuple[int, ...]) -> Json:
    calls = [_plain(call, parents) for call in getattr(message, "tool_calls", None) or ()]
    shown = {
        "type": message.type.removesuffix("MessageChunk").lower(),
        "content": _plain(message.content, parents),
        "tool_calls": [{key: call.get(key) for key in ("id", "name", "args")} for call in calls],
    }
    for key in ("tool_call_id", "name", "status", "invalid_tool_calls"):
        if value := getattr(message, key, None):
            shown[key] = _plain(value, parents)
    if (artifact := getattr(message, "artifact", None)) is not None:
        shown["artifact"] = _plain(artifact, parents)
    if shown["type"] == "ai":
        if reason := _finish_reason(getattr(message, "response_metadata", {})):
            shown["finish_reason"] = _plain(reason, parents)
        extras = getattr(message, "additional_kwargs", getattr(message, "provider_fields", None))
        if reasoning := _reasoning_in(extras) or _reasoning_in(shown["content"]):
            shown["reasoning"] = reasoning
    return shown


def _finish_reason(metadata: Mapping[str, Any]) -> Any:
    cut_short = metadata.get("incomplete_details")  # As OpenAI's Responses API reports it.
    if isinstance(cut_short, dict):
        return cut_short.get("reason")
    return next(filter(None, map(metadata.get, _FINISH_KEYS)), None)


def _reasoning_in(holder: Any) -> str:
    """Returns the reasoning in a provider's extra fields, or in a list of content blocks."""
    if isinstance(holder, list):
        return "\n".join(filter(None, map(_reasoning_in, holder)))
    if not isinstance(holder, dict):
        return ""
    found = next(filter(None, map(holder.get, _REASONING_KEYS)), None)
    return content_text(found) or _reasoning_in(found)
