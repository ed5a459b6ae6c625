"""Converts a state at each step, without converting again what has not changed."""

import operator
import pickle
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from graphdebug.core.values import Json
from graphdebug.engines.support.contents import for_each_class
from graphdebug.engines.support.mutations import fingerprint
from graphdebug.engines.support.plain import is_message_class, plain

_BLOCK = 32
_TEXT_ONLY = {str}
_FIELDS, _EXTRA, _PRIVATE, _GIVEN = (
    operator.attrgetter(f"__{name}__")
    for name in ("dict", "pydantic_extra", "pydantic_private", "pydantic_fields_set")
)


class Converted(NamedTuple):
    shown: Json
    """The form that the user sees."""
    stored: Json
    """The form that the snapshot holds."""


class _Block(NamedTuple):
    fingerprint: object
    shown: list[Json]
    stored: list[Json]


class ConversionCache:
    """Converts long lists in blocks, and reuses each block that has not changed.

    `encode` converts to the engine's snapshot form, a list to a list. It may raise Unstorable.
    """

    def __init__(self, encode: Callable[[Any], Json]) -> None:
        self._encode = encode
        self._blocks: dict[Hashable, list[_Block]] = {}

    def convert(self, key: Hashable, value: Any) -> Converted:
        """Converts `value`, reusing what it shares with the last value converted under `key`."""
        if type(value) is str:
            return Converted(value, self._encode(value))
        if type(value) is not list or len(value) < _BLOCK:
            return Converted(plain(value), self._encode(value))
        known = self._blocks.get(key, [])
        blocks, shown, stored = [], [], []
        for number, start in enumerate(range(0, len(value), _BLOCK)):
            items = value[start : start + _BLOCK]
            block = self._block_of(items, known[number] if number < len(known) else None)
            blocks.append(block)
            shown += block.shown
            stored += block.stored
        self._blocks[key] = blocks
        return Converted(shown, stored)

    def _block_of(self, items: list[Any], old: _Block | None) -> _Block:
        """Converts only the items that were added to `old`, if its own have not changed."""
        kept = len(old.shown) if old else 0
        if old is None or not _is_unchanged(old, items[:kept]):
            old, kept = _Block(None, [], []), 0
        if kept == len(items):
            return old
        stored = old.stored + self._encode(items[kept:])
        return _Block(_fingerprint_of(items), old.shown + plain(items[kept:]), stored)


def _is_unchanged(block: _Block, items: list[Any]) -> bool:
    # Text can't change in place, and comparing it with itself costs nothing.
    if type(block.fingerprint) is list:
        return block.fingerprint == items
    return block.fingerprint == _fingerprint_of(items)


@for_each_class
def _is_message_model(kind: type) -> bool:
    return is_message_class(kind) and hasattr(kind, "__pydantic_fields_set__")


def _fingerprint_of(items: list[Any]) -> object:
    """Returns a value that is equal for equal content, since nodes change values in place."""
    kinds = list(map(type, items))
    distinct = set(kinds)
    if distinct == _TEXT_ONLY:
        return items
    if all(map(_is_message_model, distinct)):
        # Pickling a model itself runs Python code, which takes four times as long.
        rare = [*map(_EXTRA, items), *map(_PRIVATE, items)]
        contents = fingerprint([list(map(_FIELDS, items)), any(rare) and rare])
        return kinds, contents, sum(map(len, map(_GIVEN, items)))
    try:
        # Only ever compared: these bytes are neither stored nor loaded.
        return pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    except Exception:
        return object()
