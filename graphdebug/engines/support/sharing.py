"""Keeps an object that is held in several places as one object, though each place is stored alone.

A link is a pair: the path of a place, and its source. The source is the path of the first place
that holds the same object, or else a global's address.
"""

import contextlib
from collections.abc import Callable, Iterable, Set
from itertools import count
from typing import Any, Protocol

from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.support.contents import (
    contents_of,
    is_mutable_data,
    set_attribute,
    set_items,
)
from graphdebug.engines.support.plain import is_message, plain


class UsersGlobals(Protocol):
    def addresses(self) -> Callable[[object], str | None]:
        """Returns a function that gives an object's address, or None if no global holds it."""

    def held_among(self, ids: Set[int]) -> set[int]:
        """Returns the ids of the objects that have an address."""

    def object_at(self, address: str) -> Any:
        """Returns the object at a global's address, or None if there is none."""


users_globals: UsersGlobals | None = None
"""The worker sets it once the graph is loaded."""

_Path = tuple[Json, ...]
_LONG_LIST = 32

_enters: dict[type, bool | None] = {}
"""For each class: True to look inside, False for one that is shared only whole, or else None."""


def links_in(values: dict[str, Any]) -> list[Json]:
    """Returns a link for each place whose object is at an earlier place too, or in a global."""
    links: list[Json] = []
    waiting: list[tuple[_Path, Any]]
    waiting = [((key,), value) for key, value in values.items() if type(value) not in ATOMS]
    address_of = users_globals.addresses() if waiting and users_globals else lambda _: None
    first: dict[int, _Path] = {}
    # A long conversation is taken in at once: each message gets its list's path and positions.
    conversations: dict[int, tuple[_Path, dict[int, int]]] = {}
    for path, value in waiting:
        if (enters := _kind_of(value)) is None:
            continue
        if conversation := conversations.get(key := id(value)):
            first[key] = (*conversation[0], conversation[1][key])
        if source := first.get(key) or address_of(value):
            if not isinstance(value, tuple) or not ATOMS.issuperset(map(type, value)):
                links.append([list(path), source if isinstance(source, str) else list(source)])
            continue
        first[key] = path
        if positions := _positions_in_conversation(value):
            ids = positions.keys()
            shared = (ids & first.keys()) | (ids & conversations.keys())
            shared |= users_globals.held_among(ids) if users_globals else set()
            waiting += [((*path, n), value[n]) for n in sorted(map(positions.pop, shared))]
            conversations |= dict.fromkeys(positions, (path, positions))
        elif enters:
            waiting += [((*path, k), v) for k, v in _parts_of(value) if type(v) not in ATOMS]
    return links


def relink(values: dict[str, Any], links: Iterable[Json]) -> None:
    """Makes each linked place hold its source's object, unless an edit has made them differ."""
    for path, source in links:
        with contextlib.suppress(LookupError):
            if not isinstance(source, str):
                shared = _object_at(values, source)
            else:
                shared = users_globals.object_at(source) if users_globals else None
            own = _object_at(values, path)
            if type(own) is type(shared) and plain(own) == plain(shared):
                values[path[0]] = _with(values[path[0]], path[1:], shared)


def _kind_of(value: object) -> bool | None:
    kind = type(value)
    if kind not in _enters:
        has_slots = kind.__name__ == "Send"
        is_entered = is_mutable_data(kind) or issubclass(kind, tuple) or has_slots
        # Looking into each message would cost a long chat more than its steps do.
        _enters[kind] = not is_message(value) if is_entered else None
    return _enters[kind]


def _positions_in_conversation(value: Any) -> dict[int, int]:
    """Returns each item's position by its id, for a long list of distinct messages."""
    if type(value) is not list or len(value) < _LONG_LIST:
        return {}
    if any(_enters.get(kind) is not False for kind in set(map(type, value))):
        return {}
    positions = dict(zip(map(id, value), count()))
    return positions if len(positions) == len(value) else {}


def _parts_of(value: Any) -> Iterable[tuple[str | int, Any]]:
    """Pairs each attribute with its name, and each item with its position."""
    kind = type(value)
    if kind is dict:
        return enumerate(value.values())
    if kind is list or issubclass(kind, tuple):
        return enumerate(value)
    attributes, items = contents_of(value)
    if type(items) is dict:
        items = items.values()
    elif items is None or kind is set:
        items = ()
    return [*attributes.items(), *enumerate(items)]


def _object_at(values: dict[str, Any], path: list[Json]) -> Any:
    value = values[path[0]]
    for key in path[1:]:
        value = value[key] if type(value) is list and type(key) is int else _part(value, key)
    return value


def _part(value: Any, key: str | int) -> Any:
    return dict(_parts_of(value) if _kind_of(value) else ())[key]


def _with(holder: Any, path: list[Json], shared: Any) -> Any:
    """Returns `holder` with `shared` at `path`. Only a tuple is not changed in place."""
    if not path:
        return shared
    key = path[0]
    if type(holder) is list:
        holder[key] = _with(holder[key], path[1:], shared)
        return holder
    part = _with(_part(holder, key), path[1:], shared)
    if isinstance(holder, tuple):
        return tuple.__new__(type(holder), (*holder[:key], part, *holder[key + 1 :]))
    if isinstance(key, str):
        set_attribute(holder, key, part)
    else:
        items = contents_of(holder).items
        items[list(items)[key] if type(items) is dict else key] = part
        set_items(holder, items)
    return holder
