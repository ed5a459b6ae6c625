"""Copies a value on its way into the state.

An object that sits in two places is two objects once the state has been saved and loaded. Copying
what comes in means that a later change in place has the same result either way.
"""

import copy
import dataclasses
from collections import deque
from typing import Any

from pydantic import BaseModel

from graphdebug.core.expansion import TOO_REPETITIVE, repeats_too_much
from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.values import ATOMS
from graphdebug.runtime.errors import GraphError


class _TooDeep(Exception):
    pass


def detached(value: Any, name: str) -> Any:
    """Copies the containers, models and dataclasses in `value`. Other objects are shared."""
    if repeats_too_much(value):
        raise GraphError(f"{name} {TOO_REPETITIVE}. Hold each part once, and refer to it by id")
    try:
        return _copy(value, 0)
    except _TooDeep:
        raise GraphError(
            f"{name} is a {type(value).__name__} that holds itself or is nested over {MAX_DEPTH}"
            " deep. Flatten it, or refer to its parts by id"
        ) from None


def _copy(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind in ATOMS:
        return value
    if depth > MAX_DEPTH:
        raise _TooDeep
    depth += 1
    if kind is list:
        if ATOMS.issuperset(map(type, value)):
            return value.copy()
        return [_copy(item, depth) for item in value]
    if kind is dict:
        return {key: _copy(item, depth) for key, item in value.items()}
    if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_make")):
        return getattr(kind, "_make", tuple)(_copy(item, depth) for item in value)
    if kind is deque:
        return deque((_copy(item, depth) for item in value), value.maxlen)
    if isinstance(value, set | bytearray):
        return copy.copy(value)
    if isinstance(value, dict):
        twin = copy.copy(value)
        for key, item in value.items():
            twin[key] = _copy(item, depth)
        return twin
    if isinstance(value, BaseModel):
        model = copy.copy(value)
        for fields in (model.__dict__, model.__pydantic_extra__, model.__pydantic_private__):
            if fields:
                fields.update({key: _copy(item, depth) for key, item in fields.items()})
        return model
    if dataclasses.is_dataclass(kind):
        record = copy.copy(value)
        for field in dataclasses.fields(kind):
            object.__setattr__(record, field.name, _copy(getattr(value, field.name), depth))
        return record
    return value
