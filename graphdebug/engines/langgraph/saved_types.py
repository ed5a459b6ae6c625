"""Finds the values that LangGraph's savers give back as another type."""

import dataclasses
import datetime
import enum
import itertools
import uuid
from collections.abc import Hashable, Iterable
from typing import Any

from graphdebug.engines.langgraph.codec import decode, encode

_KEPT = {str, int, float, bool, bytes, type(None)}
_TEXT_KEYS = (datetime.date, datetime.time, uuid.UUID)
_changes_by_class: dict[type, str] = {}


class TypeWatcher:
    """Looks at each value once: a key only when it is written, and a list only where it grew."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, tuple[object, int, object, str]] = {}

    def change_in(self, key: Hashable, version: object, value: Any) -> str:
        if type(value) in _KEPT:
            return ""
        seen_version, length, last, change = self._seen.get(key, (None, 0, None, ""))
        if seen_version == version:
            return change
        if type(value) is not list or not value:
            change, length, last = type_change(value), 0, None
        else:
            has_grown = not change and 0 < length <= len(value) and value[length - 1] is last
            change = _first_change(value[length:] if has_grown else value)
            length, last = len(value), value[-1]
        self._seen[key] = (version, length, last, change)
        return change


def type_change(value: Any) -> str:
    """Describes the first change that saving makes in a storable value, or returns ""."""
    kind = type(value)
    if kind in _KEPT:
        return ""
    if kind is list:
        return _first_change(value)
    if kind is dict:
        for key in value:
            if type(key) is not str and type(saved := _saved_key(key)) is not type(key):
                return f"a {type(key).__name__} key comes back as a {type(saved).__name__}"
        return _first_change(value.values())
    if kind not in _changes_by_class:
        _changes_by_class[kind] = _change_of_class(value)
    if dataclasses.is_dataclass(value) and not _changes_by_class[kind]:
        return _first_change([getattr(value, each.name) for each in dataclasses.fields(value)])
    return _changes_by_class[kind]


def with_saved_keys(value: Any) -> Any:
    """Returns a decoded value with its dicts' keys as a saver gives them. The codec keeps more."""
    if type(value) is list:
        return [with_saved_keys(item) for item in value]
    if type(value) is dict:
        return {_saved_key(key): with_saved_keys(item) for key, item in value.items()}
    return value


def _first_change(values: Iterable[Any]) -> str:
    others = itertools.filterfalse(lambda value: type(value) in _KEPT, values)
    return next(filter(None, map(type_change, others)), "")


def _saved_key(key: Any) -> Any:
    if isinstance(key, enum.Enum):
        return _saved_key(key.value)
    if isinstance(key, _TEXT_KEYS):
        return str(key) if isinstance(key, uuid.UUID) else key.isoformat()
    return tuple(map(_saved_key, key)) if type(key) is tuple else key


def _change_of_class(value: Any) -> str:
    """Reads that from the stored form, as building the object again would run the user's code."""
    kind, stored = type(value), encode(value)
    if isinstance(value, str) and kind.__module__.startswith("langchain_core."):
        return ""  # A message's `text` is a subclass that only keeps an old call form working.
    if isinstance(stored, dict) and isinstance(stored.get("$"), int):
        is_local = "<locals>" in kind.__qualname__
        return f"a {kind.__name__} loses its class, which a function defines" if is_local else ""
    saved = type(decode(stored, revive=False))
    return "" if saved is kind else f"a {kind.__name__} comes back as a {saved.__name__}"
