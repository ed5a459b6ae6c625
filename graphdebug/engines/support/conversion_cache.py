"""Converts a state at each step, without converting again what has not changed."""

import pickle
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from graphdebug.core.values import Json
from graphdebug.engines.support.plain import plain

_BLOCK = 32
_TEXT_ONLY = {str}


class Unstorable(Exception):
    """A value that a snapshot can't hold. The message names its type."""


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
            block = known[number] if number < len(known) else None
            # Text can't change in place, and comparing it with itself costs nothing.
            if block is None or type(block.fingerprint) is not list or block.fingerprint != items:
                fingerprint = _fingerprint_of(items)
                if block is None or block.fingerprint != fingerprint:
                    block = _Block(fingerprint, plain(items), self._encode(items))
            blocks.append(block)
            shown += block.shown
            stored += block.stored
        self._blocks[key] = blocks
        return Converted(shown, stored)


def _fingerprint_of(items: list[Any]) -> object:
    """Returns a value that is equal for equal content, since nodes change values in place."""
    if set(map(type, items)) == _TEXT_ONLY:
        return items
    try:
        # Only ever compared: these bytes are neither stored nor loaded.
        return pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    except Exception:
        return object()
