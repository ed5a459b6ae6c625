"""Takes a cheap look at all the user's globals, to tell which of them a tool has changed."""

import enum
import sys
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from graphdebug.worker.rewinding.variables import is_users_module, is_users_object, variables_of

_MAX_VALUES = 500
"""How many of the values in one global are looked at. A container's length always is."""
_SCALARS = (str, int, bool, bytes, type(None))
_CONTAINERS = (dict, list, set, deque, tuple)


class Survey:
    def __init__(self) -> None:
        self._count = 0
        self._modules: dict[str, object] = {}

    def take(self) -> dict[str, tuple[Any, list[object]]]:
        """Returns each global, with something that is equal for as long as its content is."""
        if len(sys.modules) != self._count:
            loaded = dict(sys.modules)
            self._count = len(loaded)
            self._modules = {name: each for name, each in loaded.items() if is_users_module(each)}
        found = {}
        for prefix, module in self._modules.items():
            for name, value in variables_of(module):
                if marks := list(islice(_marks_of(value), _MAX_VALUES)):
                    found[f"{prefix}.{name}"] = value, marks
        return found

    def changed_since(self, before: dict[str, tuple[Any, list[object]]]) -> dict[str, Any]:
        """Returns the globals that differ, by name. Each container is named once."""
        changed: dict[object, tuple[str, Any]] = {}
        for name, (value, marks) in self.take().items():
            if name in before and before[name][1] != marks:
                changed[id(value) if before[name][0] is value else name] = name, value
        return dict(changed.values())


def _marks_of(root: object) -> Iterator[object]:
    """Walks breadth first, and not into a library's objects, such as clients and loggers."""
    waiting: deque[Any] = deque([root])
    while waiting:
        value = waiting.popleft()
        kind = type(value)
        room = max(_MAX_VALUES - len(waiting), 0)
        if kind in _SCALARS:
            yield value
        elif kind in (float, Decimal) or issubclass(kind, enum.Enum):
            yield str(value)
        elif base := next((each for each in _CONTAINERS if issubclass(kind, each)), None):
            yield from _sample(base, value, room, waiting)
        elif not callable(value) and is_users_object(value):
            yield kind
            waiting.append(dict(variables_of(value)))


def _sample(base: Any, container: Any, room: int, waiting: deque[Any]) -> Iterator[object]:
    """Yields the length and queues some items, by `base`'s methods: a subclass's may act."""
    yield base.__len__(container)
    waiting.extend(tuple(islice(base.__iter__(container), room // 2 if base is dict else room)))
    if base is dict:
        waiting.extend(tuple(islice(dict.values(container), room // 2)))
