"""Encodes Python values as JSON, and decodes them with their exact types.

Plain JSON stays as it is, so that the store keeps it once for the state and the snapshot. Anything
else is an object whose "$" says what it is.
"""

import base64
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import ipaddress
import math
import pathlib
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

from pydantic import AnyUrl, BaseModel

from graphdebug.core.expansion import TOO_REPETITIVE, repeats_too_much
from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.classes import Classes, generic_parts
from graphdebug.engines.support.contents import (
    blank,
    container_base,
    contents_of,
    is_users_class,
    set_attribute,
    set_items,
)
from graphdebug.engines.support.plain import MAX_INT_BITS
from graphdebug.engines.support.stored_classes import is_data_class, not_data

_TAG = "$"

_Scalar = tuple[type, Callable[[Any], Json], Callable[[Json], Any]]
_SCALARS: dict[str, _Scalar] = {
    "int": (int, hex, lambda text: int(text, 16)),
    "float": (float, repr, float),
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
    "bytearray": (bytearray, bytearray.hex, bytearray.fromhex),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "range": (range, lambda span: [span.start, span.stop, span.step], lambda parts: range(*parts)),
}
_SCALAR_TAGS = {kind: tag for tag, (kind, _, _) in _SCALARS.items()}
_SEQUENCES: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, type] = {
    "dict": dict,
    "OrderedDict": collections.OrderedDict,
    "Counter": collections.Counter,
}
_CLOCKS: dict[str, Any] = {"datetime": datetime.datetime, "time": datetime.time}
# Each of these is made again from its own text.
_TEXTS = (
    *(decimal.Decimal, fractions.Fraction, complex, uuid.UUID, pathlib.PurePath, AnyUrl),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network),
)
_BASES = (collections.OrderedDict, dict, list, set, str, int, float, bytes, tuple, frozenset)
# The classes that each tag may name. Nothing else is ever called.
_ACCEPTS: dict[str, Callable[[type], bool]] = {
    "model": lambda kind: issubclass(kind, BaseModel),
    "enum": lambda kind: issubclass(kind, enum.Enum),
    "text": lambda kind: issubclass(kind, _TEXTS),
    "dataclass": dataclasses.is_dataclass,
    "namedtuple": lambda kind: issubclass(kind, tuple) and hasattr(kind, "_make"),
    "subclass": lambda kind: _base_of(kind) is not None,
}
FACTORIES = (
    *(list, dict, str, bool, decimal.Decimal, collections.deque, collections.defaultdict),
    *(*_SCALAR_TAGS, *_SEQUENCES.values(), *_MAPPINGS.values()),
)


def check_repeats(value: Any) -> None:
    if repeats_too_much(value):
        raise Unstorable(f"{type(value).__name__} that {TOO_REPETITIVE}")


class Codec:
    def __init__(self) -> None:
        self._classes = Classes()

    def encode(self, value: Any, depth: int = 0) -> Json:
        """Returns `value` as JSON that shares nothing mutable with it."""
        kind = type(value)
        if kind is str or kind is bool or value is None:
            return value
        if (kind is int and value.bit_length() <= MAX_INT_BITS) or (
            kind is float and math.isfinite(value)
        ):
            return value
        if not depth:
            check_repeats(value)
        if depth > MAX_DEPTH:
            raise Unstorable(
                f"{kind.__name__} that holds itself or is nested over {MAX_DEPTH} deep"
            )
        depth += 1
        if kind is list:
            return [self.encode(item, depth) for item in value]
        if kind is dict and _TAG not in value and all(type(key) is str for key in value):
            return self._fields(value, depth)
        return self._builtin(value, depth) or self._instance(value, depth)

    def decode(self, data: Json) -> Any:
        if type(data) is list:
            return [item if type(item) is str else self.decode(item) for item in data]
        if type(data) is not dict:
            return data
        if _TAG not in data:
            return {key: self.decode(item) for key, item in data.items()}
        if "class" in data:
            return self._read_instance(self._class_in(data), data)
        return self._read_builtin(data)

    def _fields(self, fields: dict[str, Any], depth: int) -> Json:
        return {key: self.encode(item, depth) for key, item in fields.items()}

    def _items(self, items: Any, depth: int) -> list[Json]:
        return [self.encode(item, depth) for item in items]

    def _pairs(self, mapping: Any, depth: int) -> Json:
        return [self._items(pair, depth) for pair in mapping.items()]

    def _builtin(self, value: Any, depth: int) -> Json:
        kind = type(value)
        name = kind.__name__
        if tag := _SCALAR_TAGS.get(kind):
            return {_TAG: tag, "value": _SCALARS[tag][1](value)}
        if kind is _SEQUENCES.get(name):
            items = self._items(value, depth)
            return {_TAG: name, "value": items if kind is tuple else sorted(items, key=repr)}
        if kind is _MAPPINGS.get(name):
            return {_TAG: name, "value": self._pairs(value, depth)}
        if kind is collections.deque:
            return {_TAG: name, "value": self._items(value, depth), "maxlen": value.maxlen}
        if kind is collections.defaultdict and isinstance(value.default_factory, type):
            factory = self._classes.name(value.default_factory)
            return {_TAG: name, "value": self._pairs(value, depth), "factory": factory}
        if kind is _CLOCKS.get(name):
            zone = value.tzinfo.key if isinstance(value.tzinfo, zoneinfo.ZoneInfo) else None
            return {_TAG: name, "value": value.isoformat(), "zone": zone, "fold": value.fold}
        return None

    def _read_builtin(self, data: Json) -> Any:
        tag, value = data[_TAG], self.decode(data["value"])
        if tag in _SCALARS:
            return _SCALARS[tag][2](value)
        if tag in _SEQUENCES:
            return _SEQUENCES[tag](value)
        if tag in _MAPPINGS:
            return _MAPPINGS[tag](dict(value))
        if tag == "deque":
            return collections.deque(value, data["maxlen"])
        if tag == "defaultdict":
            return collections.defaultdict(self._classes.find(data["factory"], _makes_data), value)
        loaded = _CLOCKS[tag].fromisoformat(value).replace(fold=data["fold"])
        return loaded.replace(tzinfo=zoneinfo.ZoneInfo(data["zone"])) if data["zone"] else loaded

    def _instance(self, value: Any, depth: int) -> Json:
        kind = type(value)
        if isinstance(value, BaseModel):
            data = self._model(value, depth)
        elif isinstance(value, enum.Enum):
            data = {_TAG: "enum", "value": self.encode(value.value, depth)}
        elif isinstance(value, _TEXTS):
            data = {_TAG: "text", "value": str(value)}
        elif dataclasses.is_dataclass(kind):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
            fields |= getattr(value, "__dict__", {})
            data = {_TAG: "dataclass", "value": self._fields(fields, depth)}
        elif isinstance(value, tuple) and hasattr(kind, "_make"):
            data = {_TAG: "namedtuple", "value": self._items(value, depth)}
        elif base := _base_of(kind):
            own = str.__str__(value) if base is str else base(value)
            attributes = self._fields(contents_of(value).attributes, depth)
            data = {_TAG: "subclass", "value": self.encode(own, depth), "attributes": attributes}
        else:
            raise Unstorable(f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins."))
        data["class"] = self._classes.name(kind)
        return data

    def _model(self, model: BaseModel, depth: int) -> Json:
        names = type(model).model_fields
        fields = {name: item for name, item in model.__dict__.items() if name in names}
        data = {_TAG: "model", "value": self._fields(fields, depth)}
        if generic_parts(type(model))[0]:
            data["generic"] = self._classes.describe_hint(type(model))
        if len(model.model_fields_set) != len(names) or model.__pydantic_extra__:
            data["set"] = sorted(model.model_fields_set)
        if model.__pydantic_extra__ is not None:
            data["extra"] = self.encode(model.__pydantic_extra__, depth)
        if model.__pydantic_private__ is not None:
            data["private"] = self.encode(model.__pydantic_private__, depth)
        return data

    def _class_in(self, data: Json) -> Any:
        accepts = _ACCEPTS.get(data[_TAG], lambda _: False)
        if "generic" not in data:
            return self._classes.find(data["class"], accepts)
        kind = self._classes.find_hint(data["generic"])
        if not (isinstance(kind, type) and accepts(kind)):
            raise not_data(*data["class"].partition(":")[::2])
        return kind

    def _read_instance(self, kind: Any, data: Json) -> Any:
        """Rebuilds an instance without validators or `__init__`, which might change it again."""
        tag, value = data[_TAG], self.decode(data["value"])
        if tag == "subclass":
            return self._read_subclass(kind, value, data["attributes"])
        if tag == "namedtuple":
            return kind._make(value)
        if tag == "model":
            return self._read_model(kind, value, data)
        if tag != "dataclass":
            return kind(value)
        if any(field.name not in value for field in dataclasses.fields(kind)):
            return kind(**value)
        record = object.__new__(kind)
        for name, item in value.items():
            object.__setattr__(record, name, item)
        return record

    def _read_subclass(self, kind: Any, value: Any, attributes: Json) -> Any:
        if container_base(kind):
            set_items(made := blank(kind), contents_of(value).items)
        else:
            made = type(value).__new__(kind, value)
        for name, item in attributes.items():
            set_attribute(made, name, self.decode(item))
        return made

    def _read_model(self, kind: type[BaseModel], fields: dict[str, Any], data: Json) -> BaseModel:
        if fields.keys() != kind.model_fields.keys():
            # The class has been edited since, so let it fill in its defaults or refuse.
            return kind.model_validate(fields)
        model = kind.__new__(kind)
        model.__setstate__(
            {
                "__dict__": fields,
                "__pydantic_fields_set__": set(data.get("set", fields)),
                "__pydantic_extra__": self.decode(data.get("extra")),
                "__pydantic_private__": self.decode(data.get("private")),
            }
        )
        return model


def _base_of(kind: type) -> Any:
    """Returns the built-in type that a class of the user's extends, if it extends no other."""
    base = next((each for each in _BASES if issubclass(kind, each)), None)
    others = [each for each in kind.__mro__ if not is_users_class(each)]
    return base if base and kind is not base and others == [*base.__mro__] else None


def _makes_data(factory: type) -> bool:
    return factory in FACTORIES or issubclass(factory, _TEXTS) or is_data_class(factory)
