"""Stores the changes that a hook or a tool made to the objects it was given, and repeats them.

A framework's objects can't be stored whole, and must keep their identity. So an object that was
given is stored as the path to it, and only new objects are stored as data.
"""

import collections
from collections.abc import Iterable
from operator import is_
from types import CellType
from typing import Any

from pydantic import BaseModel

from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.classes import Classes
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.contents import (
    container_base,
    contents_of,
    for_each_class,
    is_mutable_data,
    is_users_class,
    set_attribute,
    set_items,
)
from graphdebug.engines.support.stored_errors import encode_error, rebuild_error

_Path = tuple[Any, ...]

_MAX_OBJECTS = 20_000
_SCALARS = frozenset({str, int, float, bool, type(None)})
_MADE = {"list": list, "tuple": tuple, "dict": dict}
_MODEL_SLOTS = ("__pydantic_fields_set__", "__pydantic_extra__")
_MACHINERY = ("model", "tool_manager", "root_capability", "capabilities")
"""The public fields of a framework's objects that only the framework changes."""

_codec, _classes = Codec(), Classes()


class Given:
    """The objects that a piece of the user's code can reach, as they are before it runs."""

    def __init__(self, arguments: Any = (), own: Any = (), context: Any = None) -> None:
        """`own` has the code's own variables. `context` is skipped, as the journal stores it."""
        self._paths: dict[int, _Path] = {}
        self._seen = {id(context)}
        self._before: list[tuple[Any, _Path, dict[Any, Any]]] = []
        self._new: list[Any] = []
        self._note(arguments, ("arguments",), context)
        self._note(own, ("own",), context)

    def changes(self, *, only_own: bool = False) -> list[Json]:
        """Returns the changes to the objects since this was made. Raises Unstorable."""
        if len(self._before) >= _MAX_OBJECTS:
            raise Unstorable("it holds too many objects")
        return [
            [_codec.encode(list(path)), self._pairs(parts, 0)]
            for holder, path, before in self._before
            if path[0] == "own" or not only_own
            if (parts := _changed_parts(holder, before)) is not None
        ]

    def encode(self, value: Any, depth: int = 0) -> Json:
        """Raises Unstorable if `value` holds something new that is not data."""
        if type(value) in _SCALARS:
            stored = _codec.encode(value)
            return {"value": stored} if isinstance(stored, dict) else stored
        if path := self._paths.get(id(value)):
            return {"is": _codec.encode(list(path))}
        if depth > MAX_DEPTH // 4:
            raise Unstorable(f"{type(value).__name__} that holds itself or is nested too deep")
        stored = self._encode_new(value, depth + 1)
        self._paths[id(value)] = ("new", len(self._new))
        self._new.append(value)
        return stored

    def _encode_new(self, value: Any, depth: int) -> Json:
        kind: type = type(value)
        if kind in _MADE.values():
            return {"made": kind.__name__, "parts": self._pairs(_parts_of(value), depth)}
        if isinstance(value, Exception) and "<locals>" not in kind.__qualname__:
            bare = encode_error(value, may_lose_fields=True) | {"fields": {}}
            return {"error": bare, "parts": self._pairs(vars(value), depth)}
        if _is_record(kind):
            return {"class": _classes.name(kind), "parts": self._pairs(_parts_of(value), depth)}
        return {"value": _codec.encode(value)}

    def _pairs(self, parts: dict[Any, Any], depth: int) -> Json:
        return [[_codec.encode(key), self.encode(part, depth)] for key, part in parts.items()]

    def _note(self, root: Any, start: _Path, context: Any) -> None:
        todo = collections.deque([(root, start, True)])
        while todo and len(self._before) < _MAX_OBJECTS:
            value, path, is_watched = todo.popleft()
            kind: type = type(value)
            is_data = _is_data(kind)
            # Its own data may be a global, which has a later step's value while catching up.
            if start != ("own",) or not is_data or len(path) == 2 or value is context:
                self._paths.setdefault(id(value), path)
            if not is_watched or id(value) in self._seen or not (is_data or is_mutable_data(kind)):
                continue
            self._seen.add(id(value))
            self._before.append((value, path, parts := _parts_of(value)))
            for key, part in parts.items():
                if type(part) not in _SCALARS:
                    todo.append((part, (*path, key), is_data or _is_watched(kind, key)))


class GivenAgain:
    """The objects of a `Given`, while catching up. It raises if a stored change does not fit."""

    def __init__(self, arguments: Any = (), own: Any = ()) -> None:
        self._new: list[Any] = []
        self._roots = {"arguments": arguments, "own": own, "new": self._new}

    def redo(self, changes: Iterable[Json], outcome: Json = None) -> Any:
        """Makes the changes, and returns the value that was encoded after them."""
        # The paths lead through the objects as they were, so read them all first.
        found = [(self._at(path), self._read(parts)) for path, parts in changes]
        value = self._decode(outcome)
        for holder, parts in found:
            _fill(holder, parts)
        return value

    def _decode(self, stored: Json) -> Any:
        match stored:
            case {"is": path}:
                return self._at(path)
            case {"made": "dict", "parts": parts}:
                value: Any = self._read(parts)
            case {"made": name, "parts": parts}:
                value = _MADE[name](self._read(parts).values())
            case {"error": error, "parts": parts}:
                value = _fill(rebuild_error(error), self._read(parts))
            case {"class": name, "parts": parts}:
                value = _fill(object.__new__(_classes.find(name, _is_record)), self._read(parts))
            case {"value": data}:
                value = _codec.decode(data)
            case _:
                return stored
        if type(value) not in _SCALARS:
            self._new.append(value)
        return value

    def _read(self, parts: Json) -> dict[Any, Any]:
        return {_codec.decode(key): self._decode(part) for key, part in parts}

    def _at(self, path: Json) -> Any:
        found: Any = self._roots
        for key in _codec.decode(path):
            found = found[key] if type(found) in _MADE.values() else _parts_of(found)[key]
        return found


def _parts_of(value: Any) -> dict[Any, Any]:
    """Returns a container's items by their keys or indexes, or any other object's attributes."""
    if type(value) is dict:
        return value.copy()
    if type(value) is list or isinstance(value, tuple):
        return dict(enumerate(value))
    attributes, items = contents_of(value)
    if items is None:
        return attributes
    return items if type(items) is dict else dict(enumerate(items))


def _fill(holder: Any, parts: dict[Any, Any]) -> Any:
    if container_base(type(holder)):
        set_items(holder, parts if isinstance(holder, dict) else list(parts.values()))
    else:
        for name, part in parts.items():
            set_attribute(holder, name, part)
    return holder


def _changed_parts(holder: Any, before: dict[Any, Any]) -> dict[Any, Any] | None:
    """Returns all of a container that has changed, or an object's changed attributes, or None."""
    now, kind = _parts_of(holder), type(holder)
    if all(map(is_, now.values(), before.values())) and [*now] == [*before]:
        return None
    changed = {key: new for key, new in now.items() if before.get(key, before) is not new}
    if container_base(kind):
        return now if changed or len(now) != len(before) else None
    if before.keys() - now.keys():
        raise Unstorable("it has deleted an attribute")
    return {key: new for key, new in changed.items() if _is_watched(kind, key)} or None


@for_each_class
def _is_data(kind: type) -> bool:
    """Returns True for a container, a variable of a closure, and the user's own classes."""
    return bool(container_base(kind) or issubclass(kind, tuple | CellType) or is_users_class(kind))


def _is_record(kind: type) -> bool:
    """Returns True for a class that is made again from its attributes. The codec has the others."""
    return is_mutable_data(kind) and not (container_base(kind) or issubclass(kind, BaseModel))


def _is_watched(kind: type, key: Any) -> bool:
    """Returns False for a private part of a framework's object, which the framework changes."""
    return _is_data(kind) or key in _MODEL_SLOTS or not (key.startswith("_") or key in _MACHINERY)
