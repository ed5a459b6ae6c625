"""Finds out whether a value has been changed in place. There are three ways, by cost and reach.

- `fingerprint` compares content, at any depth. It pickles, and so may run the user's code.
- `Referents` compares identities in a few C calls, and runs none of the user's code.
- `NodeInput` looks only at a state's own lists and dicts, which is cheap enough for every node.
"""

import datetime
import decimal
import enum
import gc
import io
import operator
import pickle
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Self

from graphdebug.core.values import ATOMS
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.contents import is_mutable_data, is_users_class, namespace_of

_SEPARATOR = (object(),)
_CONSTANTS = (type, enum.Enum, datetime.date, datetime.timedelta, decimal.Decimal)


def fingerprint(value: Any) -> object:
    """Returns something that is equal only for equal content. It is never stored or loaded."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # Otherwise the bytes depend on which parts are the same object.
    try:
        pickler.dump(value)
    except Exception:
        return object()
    return file.getvalue()


class Referents:
    """What some objects directly hold, by identity."""

    __slots__ = ("_dicts", "_holders", "_parts")

    def __init__(self, objects: Iterable[Any]) -> None:
        self._holders: list[Any] = []
        self._dicts: list[Any] = []
        for value in objects:
            # A class shows only a view of its dict.
            own = namespace_of(value)
            own = own if isinstance(own, dict) else gc.get_referents(own)[0]
            self._holders += (value, own, _SEPARATOR)
            self._dicts += (value, own) if issubclass(type(value), dict) else (own,)
        self._parts = self._look()

    @classmethod
    def below(cls, root: Any) -> Self | None:
        """Covers all that `root` leads to. Returns None unless that is only a library's data."""
        found: dict[int, Any] = {}
        todo = [root]
        for value in todo:
            kind: type = type(value)
            if kind in ATOMS or id(value) in found or issubclass(kind, _CONSTANTS):
                continue
            if kind is not tuple and (is_users_class(kind) or not is_mutable_data(kind)):
                return None
            found[id(value)] = value
            own = namespace_of(value)
            todo += (each for each in gc.get_referents(value, own) if each is not own)
        return cls(found.values())

    def have_changed(self) -> bool:
        return not are_identical(self._parts, self._look())

    def _look(self) -> list[Any]:
        # The collector is not shown a dict's keys if they are all text.
        keys = chain.from_iterable(map(dict.keys, self._dicts))
        return [*gc.get_referents(*self._holders), *keys]


def are_identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


class NodeInput:
    """A copy of the state and of its lists and dicts. What is inside those is shared."""

    def __init__(self, given: Any) -> None:
        fields = given if isinstance(given, Mapping) else getattr(given, "__dict__", None)
        self.value = given
        self._originals: dict[Any, Any] = {}
        if fields is not None:
            self._originals = dict(fields)
            self.value = {
                key: item.copy() if type(item) in (list, dict) else item
                for key, item in fields.items()
            }

    def check_unchanged(self) -> None:
        """Raises Unstorable if the node has changed one of those lists or dicts in place."""
        for key, item in self._originals.items():
            if type(item) in (list, dict) and _identities(item) != _identities(self.value[key]):
                raise Unstorable(f"it changes {key} in place")


def _identities(container: Any) -> list[int]:
    return list(map(id, container.values() if type(container) is dict else container))
