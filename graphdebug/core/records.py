"""Converts dataclasses to JSON and back.

A field at its default is left out, so fields can be added. In a union of dataclasses, each class
has a `kind` that tells them apart. This is not pydantic's TypeAdapter, because importing that would
slow every command's start by about half.
"""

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
    for name, default, write in _writers(record.__class__):
        value = getattr(record, name)
        if value is not default and (type(value) is not type(default) or value != default):
            data[name] = write(value) if write and value is not None else value
    return data


def from_json(record_type: type[Record], data: dict[str, Json]) -> Record:
    """Ignores unknown keys. Raises TypeError if `data` lacks a field that has no default."""
    readers, values = _readers(record_type), {}  # type: ignore[arg-type]
    for name, value in data.items():
        if name in readers:
            read = readers[name]
            values[name] = read(value) if read and value is not None else value
    return record_type(**values)


def to_tagged_json(record: Any) -> dict[str, Json]:
    """Converts a member of a union, and adds its `kind`."""
    return {"kind": record.kind, **to_json(record)}


def union_reader(union: Any) -> _Convert:
    """Returns the inverse of `to_tagged_json` for the members of `union`."""
    members = {member.kind: member for member in typing.get_args(union)}
    return lambda data: from_json(members[data["kind"]], data)


@functools.cache
def _writers(record_type: Any) -> list[tuple[str, Any, _Convert | None]]:
    return [
        (
            field.name,
            field.default_factory() if callable(field.default_factory) else field.default,
            _converters(field.type)[0],
        )
        for field in dataclasses.fields(record_type)
    ]


@functools.cache
def _readers(record_type: Any) -> dict[str, _Convert | None]:
    return {field.name: _converters(field.type)[1] for field in dataclasses.fields(record_type)}


def _converters(hint: Any) -> tuple[_Convert | None, _Convert | None]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return to_json, functools.partial(from_json, hint)
    if origin in (types.UnionType, typing.Union):
        members = [each for each in arguments if each is not types.NoneType]
        if len(members) == 1:
            return _converters(members[0])
        if any(map(dataclasses.is_dataclass, members)):
            return to_tagged_json, union_reader(hint)
    if origin is tuple:
        write, read = _converters(arguments[0])
        if write and read:
            return lambda items: list(map(write, items)), lambda items: tuple(map(read, items))
        return list, tuple
    return None, None
