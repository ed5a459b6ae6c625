"""Copies a bounded part of a value as JSON. Unlike `plain`, it runs none of the user's code."""

import datetime
import enum
import functools
import math
import re
from collections import deque
from collections.abc import Callable
from itertools import islice
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from graphdebug.core.limits import MAX_SHOWN_ITEMS, MAX_SHOWN_TEXT
from graphdebug.core.lines import CUT_MARK
from graphdebug.core.paths import MISSING
from graphdebug.core.references import reference_to
from graphdebug.core.secrets import credentials_in_variable, names_credential
from graphdebug.core.values import Json
from graphdebug.engines.support.contents import (
    attributes_of,
    for_each_class,
    is_mutable_data,
    is_plain_class,
    is_users_class,
    namespace_of,
)
from graphdebug.engines.support.plain import MAX_INT_BITS

_MAX_DEPTH = 24
_SMALL = 2**30
_CHARACTERS_PER_VALUE = 200
_COLLECTIONS = (dict, list, tuple, deque, set, frozenset, *map(type, ({}.keys(), {}.values())))
_SCALARS: dict[type, Callable[[Any], Any]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
}
# In a state these may be data. In code, they are nearly always credentials.
_MORE_CREDENTIALS = ("auth", "bearer", "cookie", "set-cookie", "jwt")
_HEADER = re.compile(r"(?i)authorization|cookie|x-[a-z-]{1,40}|api-key")
_PRINTABLE_PACKAGES = ("decimal", "fractions", "uuid", "pathlib", "datetime", "zoneinfo")

identity = object.__hash__
"""Tells live objects apart as `id` does, without the cost of its audit event."""

_Reader = Callable[[Any], Any]
"""Returns a scalar or a built-in collection that stands for an object."""


class ValueCopier:
    """Copies one value. What is past its budget is replaced by a mark."""

    def __init__(self, budget: int, secrets: dict[str, str]) -> None:
        """`secrets` collects each text whose name marks it as a credential, with that name."""
        self.left, self._secrets = budget, secrets

    def copy(self, value: Any, name: str, floor: int = 0, parents: tuple[int, ...] = ()) -> Json:
        """Returns the copy. `floor` is the part of the budget to keep for the values after it."""
        kind = type(value)
        if kind is str:
            return self._text(value, name)
        if kind is int:
            return value if value.bit_length() <= MAX_INT_BITS else f"{CUT_MARK}a huge int>"
        if kind is bool or value is None:
            return value
        if kind is float:
            return value if math.isfinite(value) else f"<float {value}>"
        if identity(value) in parents:
            return f"<cycle: this {kind.__name__} again>"
        parents = (*parents, identity(value))
        base: Any = kind
        if kind is not dict and kind is not list:
            if kind.__name__ == "SecretStr" and kind.__module__.startswith("pydantic"):
                return self._secret(namespace_of(value).get("_secret_value"), name or "secret")
            if reader := _reader_for(kind):
                return self.copy(reader(value), name, floor, parents)
            base = _collection_of(kind)
        size = base.__len__(value)
        room = min(size, self.left - floor, MAX_SHOWN_ITEMS)
        if size and (room <= 0 or len(parents) > _MAX_DEPTH):
            return f"{CUT_MARK}{size:,} items>"
        room = max(room, 0)
        self.left -= room
        more = f"{CUT_MARK}{size - room:,} more items>" if size > room else ""
        if base is dict:
            members = self._members(list(islice(dict.items(value), room)), floor, parents)
            return members | {"…": more} if more else members
        items = self._items(list(islice(base.__iter__(value), room)), floor, parents)
        if base is set or base is frozenset:
            items.sort(key=lambda each: (0, each) if type(each) in (int, float) else (1, str(each)))
        return [*items, more] if more else items

    def _items(self, items: list[Any], floor: int, parents: tuple[int, ...]) -> list[Json]:
        if len(items) == 2 and type(name := items[0]) is str and _HEADER.fullmatch(name):
            return [name, self.copy(items[1], name, floor, parents)]
        # Most items of a long list are small numbers, which need no call.
        return [
            each
            if type(each) is int and -_SMALL < each < _SMALL
            else self.copy(each, "", floor, parents)
            for each in items
        ]

    def _members(self, items: list[Any], floor: int, parents: tuple[int, ...]) -> dict[str, Json]:
        members: dict[str, Json] = {}
        for key, item in items:
            name = key
            if type(key) is not str or len(key) > MAX_SHOWN_TEXT:
                name = str(self.copy(key, "", floor, parents))
            if name in members:
                name = f"<{type(key).__name__} {name} {len(members)}>"
            # One large member must leave something for the others.
            members[name] = self.copy(item, name, floor + (self.left - floor) // 8, parents)
        return members

    def _text(self, text: str, name: str) -> str:
        if len(text) > MAX_SHOWN_TEXT:
            more = len(text) - MAX_SHOWN_TEXT
            text = f"{text[:MAX_SHOWN_TEXT]}… {CUT_MARK}{more:,} more characters>"
        self.left -= len(text) // _CHARACTERS_PER_VALUE
        if (name := _as_credential(name)) and name in credentials_in_variable(name, text):
            return self._secret(text, name)
        return text

    def _secret(self, text: Any, name: str) -> str:
        if type(text) is str:
            self._secrets.setdefault(text, name)
        return reference_to(name)


@functools.lru_cache(maxsize=1_024)
def _as_credential(name: str) -> str:
    """Returns a name that marks a credential, or else ""."""
    name = name.upper() if name.lower() in _MORE_CREDENTIALS else name
    return name if names_credential(name) else ""


def is_code(value: Any) -> bool:
    """Returns True for what a module imports or defines, as against its variables."""
    kind = type(value)
    is_hint = kind.__module__ in ("typing", "__future__")
    return is_hint or issubclass(kind, type | ModuleType | FunctionType | BuiltinFunctionType)


def is_data(value: Any) -> bool:
    """Returns False for code, and for a library's object such as a client."""
    kind = type(value)
    if issubclass(kind, type):
        return False
    return is_users_class(kind) or is_plain_class(kind) or _reader_for(kind) not in _OF_OBJECTS


def look_up(holder: Any, key: Any) -> tuple[Any, Any]:
    """Returns an item's or an attribute's key, counted from the start, and its value or MISSING."""
    base = _collection_of(type(holder))
    if type(key) not in (str, int) or holder is MISSING:
        return key, MISSING
    if base is dict and dict.__contains__(holder, key):
        return key, dict.get(holder, key)
    if base in (list, deque) and type(key) is int:
        size = base.__len__(holder)
        if -size <= key < size:
            return key % size, base.__getitem__(holder, key)
    return key, attributes_of(holder).get(key, MISSING)


@for_each_class
def _collection_of(kind: type) -> Any:
    return next((base for base in _COLLECTIONS if issubclass(kind, base)), None)


@for_each_class
def _reader_for(kind: type) -> _Reader | None:
    """Returns the reader for a class, or None for a collection, which is read as it is."""
    package = str(kind.__module__).partition(".")[0]
    if issubclass(kind, enum.Enum):
        return lambda value: namespace_of(value).get("_value_")
    if base := next((base for base in _SCALARS if issubclass(kind, base)), None):
        return _SCALARS[base]
    if _collection_of(kind):
        return None
    if kind in (bytes, bytearray):
        return lambda value: f"<bytes {bytes(value[: MAX_SHOWN_TEXT + 1])!r}>"
    if kind in (datetime.datetime, datetime.time):
        return _time
    is_printable = package in _PRINTABLE_PACKAGES and not is_users_class(kind)
    if is_printable or kind in (complex, range, type(None)):
        return str
    if (package, kind.__name__) in (("sqlite3", "Row"), ("asyncpg", "Record")):
        return lambda row: dict(zip(row.keys(), row, strict=True))
    if (package, kind.__name__) == ("sqlalchemy", "Row"):
        return lambda row: dict(zip(row._fields, row, strict=True))
    if package == "numpy" and hasattr(kind, "tolist"):
        return _array
    slots = vars(kind).get("__slots__")
    has_fields = type(slots) is tuple and slots and not any(each[0] == "_" for each in slots)
    is_record = has_fields or is_mutable_data(kind) or issubclass(kind, BaseException)
    is_record = is_record or is_users_class(kind)
    return _attributes if is_record and not issubclass(kind, type) else _name_of


def _attributes(value: Any) -> dict[str, Any]:
    """Returns an object's attributes. Of a library's, the private and empty ones are left out."""
    kind = type(value)
    found = attributes_of(value)
    if type(extra := found.get("__pydantic_extra__")) is dict:
        found |= extra
    hidden = "__" if is_plain_class(kind) else "_"
    return {
        name: item
        for name, item in found.items()
        if not name.startswith(hidden) and (is_users_class(kind) or not _is_empty(item))
    }


def _is_empty(value: Any) -> bool:
    return value is None or (type(value) in (dict, list) and not value)


def _time(value: Any) -> str:
    has_own_zone = is_users_class(type(value.tzinfo))
    return str((value.replace(tzinfo=None) if has_own_zone else value).isoformat())


def _array(value: Any) -> Any:
    is_small = value.size <= MAX_SHOWN_ITEMS and value.dtype.char not in "gG"  # Those stay as is.
    return value.tolist() if is_small else f"{CUT_MARK}an array of shape {value.shape}>"


def _name_of(value: Any) -> str:
    kind = type(value)
    if kind is FunctionType or kind is BuiltinFunctionType:
        return f"<function {value.__name__}>"
    if issubclass(kind, type):
        return f"<class {value.__name__}>"
    if issubclass(kind, ModuleType):
        return f"<module {namespace_of(value).get('__name__')}>"
    return f"<{str(kind.__module__).partition('.')[0]}.{kind.__name__}>".replace("builtins.", "")


_OF_OBJECTS: tuple[_Reader | None, ...] = (_name_of, _attributes)
