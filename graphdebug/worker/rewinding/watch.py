"""Tells which of many objects have had their contents changed."""

import gc
import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from graphdebug.core.values import ATOMS
from graphdebug.engines.support.contents import Contents, contents_of, namespace_of

_BATCH = 256
_SEPARATOR = (object(),)


class Watch:
    """Looks at a batch of objects in a few C calls, and at each one only if the batch differs."""

    def __init__(self, read: Callable[[Any], Contents] = contents_of) -> None:
        self.seen: dict[int, Contents] = {}
        """Each object's contents when it was last looked at, by its id."""
        self._read = read
        self._batches: list[_Batch] = []
        self._batch_of: dict[int, _Batch] = {}

    def add(self, value: object) -> Contents:
        if not self._batches or len(self._batches[-1].objects) >= _BATCH:
            self._batches.append(_Batch())
        self._batch_of[id(value)] = self._batches[-1]
        self._batches[-1].add(value)
        contents = self.seen[id(value)] = self._read(value)
        return contents

    def remove(self, ids: Iterable[int]) -> None:
        for each in ids:
            del self.seen[each]
            self._batch_of.pop(each).remove(each)
        self._batches = [batch for batch in self._batches if batch.objects]

    def take_changed(self) -> list[Any]:
        """Returns the objects that have changed since they were last looked at."""
        changed = []
        for batch in self._batches:
            for value in list(batch.objects.values()) if batch.may_have_changed() else ():
                now = self._read(value)
                if not same_contents(self.seen[id(value)], now):
                    self.seen[id(value)] = now
                    changed.append(value)
        return changed


class _Batch:
    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}
        self._holders: list[Any] = []
        self._dicts: list[Any] = []
        self._parts: list[Any] | None = None

    def add(self, value: object) -> None:
        self.objects[id(value)], self._parts = value, None

    def remove(self, key: int) -> None:
        del self.objects[key]
        self._holders, self._dicts, self._parts = [], [], None

    def may_have_changed(self) -> bool:
        if self._parts is not None and _are_identical(self._parts, self._look()):
            return False
        self._holders, self._dicts = [], []
        for value in self.objects.values():
            # A class shows only a view of its dict.
            own = namespace_of(value)
            own = own if isinstance(own, dict) else gc.get_referents(own)[0]
            self._holders += (value, own, _SEPARATOR)
            self._dicts += (value, own) if issubclass(type(value), dict) else (own,)
        self._parts = self._look()
        return True

    def _look(self) -> list[Any]:
        # The collector is not shown a dict's keys if they are all text.
        keys = chain.from_iterable(map(dict.keys, self._dicts))
        return [*gc.get_referents(*self._holders), *keys]


def is_same(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and type(old) in ATOMS and old == new)


def same_contents(old: Contents, new: Contents) -> bool:
    return _same_items(old.attributes, new.attributes) and _same_items(old.items, new.items)


def _same_items(old: Any, new: Any) -> bool:
    if type(old) is dict:
        return _same_items([*old], [*new]) and _same_items([*old.values()], [*new.values()])
    if old is None or _are_identical(old, new):
        return True
    return len(old) == len(new) and all(map(is_same, old, new))


def _are_identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))
