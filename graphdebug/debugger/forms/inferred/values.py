"""What an expression may stand for, as far as the answer is concerned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from graphdebug.core.paths import Path
from graphdebug.core.values import Json

_MAX_POSSIBILITIES = 32


@dataclass(frozen=True, slots=True)
class Part:
    """The answer, or what is at `path` inside it."""

    path: Path = ()
    fold: str = ""
    """The last of `lower`, `upper` and their like that it went through."""
    prefix: str = ""
    suffix: str = ""
    """Fixed text around it, as in f"legal: {answer}"."""
    is_model: bool = False
    """True if it was parsed into an object, whose attributes are its keys."""


@dataclass(frozen=True, slots=True)
class Known:
    """A literal or a constant."""

    value: Json


@dataclass(eq=False, slots=True)
class Holder:
    """A container of the user's, such as the state, with what is known of its items."""

    items: dict[str | int, Value] = field(default_factory=dict)


Value: TypeAlias = tuple[Part | Known | Holder, ...]
"""Each thing that an expression may be. Empty means unknown."""


def either(*values: Value) -> Value:
    merged: list[Part | Known | Holder] = []
    for item in (item for value in values for item in value):
        if item not in merged:
            merged.append(item)
    return tuple(merged[:_MAX_POSSIBILITIES])


def parts(value: Value) -> list[Part]:
    return [item for item in value if isinstance(item, Part)]


def knowns(value: Value) -> list[Json]:
    return [item.value for item in value if isinstance(item, Known)]


def holders(value: Value) -> list[Holder]:
    return [item for item in value if isinstance(item, Holder)]


def parts_within(value: Value, depth: int = 4) -> Iterator[Part]:
    yield from parts(value)
    for holder in holders(value) if depth else ():
        for item in holder.items.values():
            yield from parts_within(item, depth - 1)


def is_tainted(value: Value) -> bool:
    """Returns True if a part of the answer is anywhere inside `value`."""
    return any(parts_within(value))


def container(items: dict[str | int, Value], *, is_list: bool) -> Value:
    """Evaluates a list or dict display. One without the answer in it may be a lookup table."""
    if any(map(is_tainted, items.values())) or not items:
        return (Holder(items),)
    table = {key: next(iter(knowns(value)), None) for key, value in items.items()}
    return (Known(list(table.values()) if is_list else table),)


def members(collection: Json) -> list[Json]:
    """Returns what `in` can find in a constant."""
    items = collection if isinstance(collection, list | dict) else ()
    return [item for item in items if isinstance(item, str | int | float)]
