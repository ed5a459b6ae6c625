"""Tells which of many objects have had their contents changed, and runs none of their code."""

from collections.abc import Callable, Iterable
from typing import Any

from graphdebug.core.values import ATOMS
from graphdebug.engines.support.contents import Contents, contents_of
from graphdebug.engines.support.mutations import Referents, are_identical

_BATCH = 256


class ChangeDetector:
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
            if not batch.may_have_changed():
                continue
            for value in list(batch.objects.values()):
                now = self._read(value)
                if not same_contents(self.seen[id(value)], now):
                    self.seen[id(value)] = now
                    changed.append(value)
        return changed


class _Batch:
    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}
        self._referents: Referents | None = None

    def add(self, value: object) -> None:
        self.objects[id(value)] = value
        self._referents = None

    def remove(self, key: int) -> None:
        del self.objects[key]
        self._referents = None

    def may_have_changed(self) -> bool:
        if self._referents and not self._referents.have_changed():
            return False
        self._referents = Referents(self.objects.values())
        return True


def is_same(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and type(old) in ATOMS and old == new)


def same_contents(old: Contents, new: Contents) -> bool:
    return _same_items(old.attributes, new.attributes) and _same_items(old.items, new.items)


def _same_items(old: Any, new: Any) -> bool:
    if type(old) is dict:
        return _same_items([*old], [*new]) and _same_items([*old.values()], [*new.values()])
    if old is None or are_identical(old, new):
        return True
    return len(old) == len(new) and all(map(is_same, old, new))
