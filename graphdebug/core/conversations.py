"""Sends each message of a conversation across the pipe once, though every call repeats them all.

Each end remembers the latest conversations. A line that holds one is a JSON array: the message
without its conversations, and for each of them its path, its key, its length and its new items.
The receiver gets the same objects again, which lets the store skip them too.
"""

from collections.abc import Callable, Iterator
from itertools import compress, count
from operator import is_not

from graphdebug.core import patch
from graphdebug.core.values import Json

CONVERSATION_KEYS = ("messages", "input", "contents")

_REMEMBERED = 96


class Conversations:
    """One end's memory. Both ends must see the same lines in the same order."""

    def __init__(self) -> None:
        self._lists: dict[int, list[Json]] = {}

    def shorten(self, message: dict[str, Json]) -> Json:
        """Returns the message without the items that were sent before, known by their identity."""
        found = []
        for path, items in _conversations_in(message, []):
            # The first item is often a system prompt that changes.
            key = id(items[1])
            old = self._replace(key, items)
            new = [*compress(count(), map(is_not, old, items)), *range(len(old), len(items))]
            found.append((path, key, len(items), [(index, items[index]) for index in new]))
        if not found:
            return message
        return [patch.apply(message, [patch.SetValue(path=f[0], value=0) for f in found]), found]

    def restore(self, sent: Json) -> Json:
        """Undoes `shorten`, at the receiving end."""
        if isinstance(sent, dict):
            return sent
        changes: patch.Patch = []
        for path, key, length, new in sent[1]:
            items: list[Json] = []
            items += self._replace(key, items)[:length]
            items += [None] * (length - len(items))
            for index, item in new:
                items[index] = item
            changes.append({"path": path, "value": items})
        return patch.apply(sent[0], changes)

    def change(self, change: Callable[[Json], Json]) -> None:
        """Replaces each conversation that the receiver remembers with `change` of it."""
        self._lists = {key: change(items) for key, items in self._lists.items()}

    def _replace(self, key: int, items: list[Json]) -> list[Json]:
        """Remembers a conversation, and returns the one that had its key before."""
        old = self._lists.pop(key, [])
        self._lists[key] = items
        if len(self._lists) > _REMEMBERED:
            del self._lists[next(iter(self._lists))]
        return old


def _conversations_in(value: Json, path: list[Json]) -> Iterator[tuple[list[Json], list[Json]]]:
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if key in CONVERSATION_KEYS and type(item) is list:
            if len(item) > 1 and type(item[1]) is dict:
                yield [*path, key], item
        elif (key in ("events", "request") or path == ["events"]) and type(item) in (dict, list):
            yield from _conversations_in(item, [*path, key])
