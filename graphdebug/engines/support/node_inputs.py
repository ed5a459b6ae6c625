"""Remembers what a node was given, cheaply enough to do it for every node."""

from collections.abc import Mapping
from typing import Any

from graphdebug.engines.support.conversion_cache import Unstorable


class NodeInput:
    """A copy of the state and of its lists and dicts. What is inside those is shared."""

    def __init__(self, given: Any) -> None:
        self._given = given if isinstance(given, Mapping) else getattr(given, "__dict__", None)
        self.value = given
        if self._given is not None:
            self.value = {
                key: item.copy() if type(item) in (list, dict) else item
                for key, item in self._given.items()
            }
            self._originals = dict(self._given)

    def check_unchanged(self) -> None:
        """Raises Unstorable if the node has changed one of those lists or dicts in place."""
        for key, item in self._originals.items() if self._given is not None else ():
            if type(item) in (list, dict) and _identities(item) != _identities(self.value[key]):
                raise Unstorable(f"it changes {key} in place")


def _identities(container: Any) -> list[int]:
    return list(map(id, container.values() if type(container) is dict else container))
