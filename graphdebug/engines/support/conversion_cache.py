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
    """For the state."""
    stored: Json
    """For the snapshot."""


class _Block(NamedTuple):
    mark: object
    shown: list[Json]
    stored: list[Json]


class ConversionCache:
    """Long lists are what grows, so they are converted in blocks that are kept between steps.

    `encode` is the engine's own snapshot form. It raises Unstorable, and gives a list for a list.
    """

    def __init__(self, encode: Callable[[Any], Json]) -> None:
        self._encode = encode
        self._blocks: dict[Hashable, list[_Block]] = {}

    def convert(self, key: Hashable, value: Any) -> Converted:
        """`key` names the place of the value, so that the next one there is compared with it."""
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
            if block is None or type(block.mark) is not list or block.mark != items:
                mark = _mark_of(items)
                if block is None or block.mark != mark:
                    block = _Block(mark, plain(items), self._encode(items))
            blocks.append(block)
            shown += block.shown
            stored += block.stored
        self._blocks[key] = blocks
        return Converted(shown, stored)


def _mark_of(items: list[Any]) -> object:
    """Something that is equal for equal content, since nodes change values in place."""
    if set(map(type, items)) == _TEXT_ONLY:
        return items
    try:
        # Only ever compared: these bytes are neither stored nor loaded.
        return pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    except Exception:
        return object()
