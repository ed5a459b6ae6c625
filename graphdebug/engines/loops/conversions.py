"""Converts a conversation at each step, without converting again what has not changed.

A message has three forms: the framework's object, an item (that object as JSON), and what a state
shows. An item that stays the same stays the same object, so a step's patch skips it too.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from graphdebug.core.chat import calls_in
from graphdebug.core.values import Json
from graphdebug.engines.loops.messages import Passage, shown_messages
from graphdebug.engines.support.mutations import Referents, are_identical, fingerprint

Passages = Callable[[Sequence[Json]], Iterable[Passage]]


class _Pair(NamedTuple):
    item: Json
    value: Any
    referents: Referents | None
    """Of `value`, when the one was made from the other."""

    @property
    def is_current(self) -> bool:
        return self.referents is not None and not self.referents.have_changed()


class Conversions:
    """Remembers the latest forms of one conversation."""

    def __init__(self) -> None:
        self._items: list[Json] = []
        self._loaded: list[_Pair] = []
        self._dumped: dict[int, _Pair] = {}
        self._at_end: dict[int, _Pair] = {}
        """What was dumped at a turn's end, until the next turn can change it."""
        self._shown_items: list[Json] = []
        self._shown: list[Json] = []

    def load(self, items: list[Json], read: Callable[[Json], Any]) -> list[Any]:
        """Returns the object for each item. `read` makes those that are new or were changed."""
        pairs, at_end, self._at_end = [], self._at_end, {}
        for item, pair in zip_longest(items, self._loaded[: len(items)]):
            dumped = pair and at_end.get(id(pair.value))
            is_known = dumped and dumped.item is item
            if not (pair and pair.item is item and (is_known or pair.is_current)):
                value = read(item)
                pair = _Pair(item, value, Referents.below(value))
            pairs.append(pair)
        self._items, self._loaded = items, pairs
        return [pair.value for pair in pairs]

    def dump(self, values: Sequence[Any], write: Callable[[Any], Json]) -> list[Json]:
        """Returns the item for each object. `write` makes those that are new or were changed."""
        items, pairs = _reusing(self._items, values), {}
        for index, value in enumerate(values):
            if items[index] is not value:
                continue  # It is JSON already, and equal to the item that was there.
            if not ((pair := self._dumped.get(id(value))) and pair.is_current):
                # Some frameworks copy each message for each call, so wait until one comes again.
                pair = _Pair(write(value), value, pair and Referents.below(value))
            items[index], pairs[index] = pair.item, pair
        self._items = items = _reusing(self._items, items)
        self._dumped = {
            id(pair.value): pair if pair.item is items[index] else pair._replace(item=items[index])
            for index, pair in pairs.items()
        }
        return items

    def end_turn(self) -> None:
        """Notes that no code runs after the last `dump`, so `load` need not look again."""
        self._at_end = self._dumped

    def show(self, items: list[Json], passages: Passages) -> list[Json]:
        """Returns the messages that show the items."""
        start = len(self._shown_items)
        is_kept = are_identical(self._shown_items, items[:start])
        later = shown_messages(passages(items[start:]))
        if not (is_kept and _can_split(items, start, passages) and _has_its_calls(later)):
            start, self._shown, later = 0, [], shown_messages(passages(items))
        messages = self._shown + later
        ends = range(len(items) - 1, start, -1)
        end = next((each for each in ends if _can_split(items, each, passages)), start)
        self._shown_items = items[:end]
        self._shown = messages[: len(messages) - len(shown_messages(passages(items[end:])))]
        return messages


def _reusing(known: list[Json], values: Sequence[Any]) -> list[Any]:
    """Returns `values`, with the known item in place of each that is exactly equal to it."""
    equal = [
        index
        for index, (old, new) in enumerate(zip(known, values, strict=False))
        if old is not new and type(new) is dict and old == new
    ]
    merged = list(values)
    # `==` overlooks the order of keys, and takes 1 for True.
    if fingerprint([known[n] for n in equal]) == fingerprint([values[n] for n in equal]):
        for index in equal:
            merged[index] = known[index]
    return merged


def _can_split(items: list[Json], index: int, passages: Passages) -> bool:
    """Returns False inside a reply, which may be several items, and among its tools' results."""
    before, after = (
        shown_messages(passages(part)) for part in (items[:index][-1:], items[index:][:1])
    )
    return all(each["type"] != "ai" for each in before) and _has_its_calls(after)


def _has_its_calls(messages: list[Json]) -> bool:
    """Returns True if each tool's result comes with its call, which gives it its name."""
    ids = [call.get("id") for each in messages for call in calls_in(each)]
    return all(each["tool_call_id"] in ids for each in messages if each["type"] == "tool")
