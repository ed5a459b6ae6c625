"""Dataclasses to JSON and back. A field at its default is left out, so fields can be added."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from graphdebug.core.values import Json

Record = TypeVar("Record")
_Convert = Callable[[Any], Any]


def to_json(record: Any) -> dict[str, Json]:
    data = {}
    for name, default, write, _ in _fields(record.__class__):
        value = getattr(record, name)
        if value is not default and (type(value) is not type(default) or value != default):
            data[name] = write(value) if write else value
    return data


def from_json(kind: type[Record], data: dict[str, Json]) -> Record:
    values = {}
    for name, _, _, read in _fields(kind):  # type: ignore[arg-type]
        if name in data:
            value = data[name]
            values[name] = read(value) if read and value is not None else value
    return kind(**values)


@functools.cache
def _fields(kind: Any) -> list[tuple[str, Any, _Convert | None, _Convert | None]]:
    hints = typing.get_type_hints(kind)
    return [
        (
            field.name,
            field.default_factory() if callable(field.default_factory) else field.default,
            *_converters(hints[field.name]),
        )
        for field in dataclasses.fields(kind)
    ]


def _converters(hint: Any) -> tuple[_Convert | None, _Convert | None]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return to_json, functools.partial(from_json, hint)
    if origin in (types.UnionType, typing.Union):
        return _converters(arguments[0])
    if origin is tuple:
        write, read = _converters(arguments[0])
        if write and read:
            return lambda items: list(map(write, items)), lambda items: tuple(map(read, items))
        return list, tuple
    return None, None
