"""Makes a table of what steps have changed in the user's modules."""

import functools
import uuid
from collections.abc import Callable, Set
from types import ModuleType
from typing import Any, NamedTuple

from graphdebug.core.limits import MAX_GLOBAL_VALUES
from graphdebug.core.paths import MISSING
from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.contents import Contents, is_mutable_data
from graphdebug.worker.rewinding.loaded import LoadedObjects, key_label, shown_address
from graphdebug.worker.rewinding.table import Encoded, Table, TableCodec, TooLarge
from graphdebug.worker.rewinding.watch import ChangeDetector, is_same, same_contents


class DictChanges(NamedTuple):
    """How a dict, or an object's attributes, differ from what was imported."""

    changed: dict[Any, Any]
    removed: list[Any]
    order: list[Any]
    """All the keys, if setting and removing would leave them in another order."""


class Oversized:
    """A value that is too large to store. It stays in this worker, and is only watched."""

    def __init__(self, value: object) -> None:
        self.token = uuid.uuid4().hex
        """Names the present contents. It is new after each change."""
        self.may_fit = False
        """True if it has changed since it was found too large."""
        self._watch = ChangeDetector()
        self._add([value])

    def has_changed(self) -> bool:
        if changed := self._watch.take_changed():
            self.token = uuid.uuid4().hex
            self.may_fit = True
            self._add([part for each in changed for part in self._watch.seen[id(each)].values()])
        return bool(changed)

    def _add(self, waiting: list[Any]) -> None:
        tuples: set[int] = set()
        while waiting:
            value = waiting.pop()
            if type(value) in ATOMS or id(value) in self._watch.seen or id(value) in tuples:
                continue
            if issubclass(type(value), tuple):
                tuples.add(id(value))
                waiting += value
            elif is_mutable_data(type(value)):
                waiting += self._watch.add(value).values()


class Changes:
    """Keeps the table up to date. A capture encodes only the objects that have changed since."""

    def __init__(self, loaded: LoadedObjects) -> None:
        self.loaded = loaded
        self.table: Table = {}
        """As of the last `capture`. Snapshots share it, so never mutate it."""
        self.changed: dict[int, Any] = {}
        """The imported objects whose contents differ, by id."""
        self.made: dict[str, Any] = {}
        """The objects that steps have made, by address."""
        self.unstored: dict[str, Any] = {}
        """The latest value at each place that was left alone or was too large, by its name."""
        self.oversized: dict[str, Oversized] = {}
        self.left_alone: list[str] = []
        """The changed globals that can't be stored, such as a client, and so are not rewound."""
        self._codec = TableCodec(address_of=self._address_for)
        self._addresses: dict[int, str] = {}
        self._watch = ChangeDetector()
        self._count = 0
        self._unread: dict[int, Any] = {}
        self._entries: dict[int, Encoded] = {}
        self._differences: dict[tuple[int, str], DictChanges] = {}

    def address_of(self, value: object) -> str | None:
        place = self.loaded.places.get(id(value))
        return place.address if place else self._addresses.get(id(value))

    def held_among(self, ids: Set[int]) -> set[int]:
        """Returns those of `ids` that are objects in the globals."""
        return (self.loaded.places.keys() & ids) | (self._addresses.keys() & ids)

    def capture(self, *, afresh: bool = False) -> Table:
        unread, self._unread = self._take_unread(), {}
        has_grown = [each.has_changed() for each in self.oversized.values()]
        if not (unread or afresh or any(has_grown)):
            return self.table
        for key, value in unread.items():
            self._note_change(key, value)
        table: Table = {}
        self.left_alone = []
        for value in self.changed.values():
            self._add_changed(value, table)
        self._forget_all_but(table)
        # In the old order, so that a step's patch has only what is new.
        self.table = {key: table[key] for key in (*self.table, *table) if key in table}
        return self.table

    def start_from(self, table: Table, made: dict[str, Any]) -> None:
        """Takes over the objects that were made in restoring `table`."""
        self._forget_all_but({})
        for address, value in made.items():
            self._add_made(address, value)
        self.table = table
        self._count = max((int(each[1:]) for each in made), default=0)
        self.capture(afresh=True)

    def add_module(self, module: ModuleType) -> None:
        """Takes in a module that a step has imported.

        An import never runs again, so what it has added to other modules counts as imported too.
        """
        loaded = self.loaded
        known = set(self.loaded.places)
        loaded.add_module(module)
        added = loaded.places.keys() - known
        for key, value in list(self._take_unread().items()):
            now = loaded.watch.seen.get(key)
            if now and key not in self.changed and not added.isdisjoint(map(id, now.values())):
                loaded.accept_change(value)

    def difference(self, value: object, part: str) -> DictChanges:
        """Returns how an imported object has changed. `part` is `attributes` or `items`."""
        key = id(value), part
        if key not in self._differences:
            old, new = self.loaded.contents[id(value)], self.loaded.watch.seen[id(value)]
            self._differences[key] = _difference(getattr(old, part), getattr(new, part))
        return self._differences[key]

    def _take_unread(self) -> dict[int, Any]:
        changed = [*self.loaded.watch.take_changed(), *self._watch.take_changed()]
        self._unread |= {id(value): value for value in changed}
        return self._unread

    def _note_change(self, key: int, value: object) -> None:
        self._entries.pop(key, None)
        for part in Contents._fields:
            self._differences.pop((key, part), None)
        if imported := self.loaded.contents.get(key):
            self.changed[key] = value
            if same_contents(imported, self.loaded.watch.seen[key]):
                del self.changed[key]

    def _add_changed(self, value: object, table: Table) -> None:
        address, items = self.loaded.places[id(value)].address, self._contents(value).items
        is_list = type(items) is list and is_mutable_data(type(value))
        if is_list or self._is_stored_whole(value):
            mark = self._store_or_mark(address, value, lambda: self._add_objects([value], table))
            if mark:
                table[address] = mark
            return
        entry = table[address] = {}
        self._add_part(entry, "attributes", value, table)
        if type(items) is dict:
            add_items = functools.partial(self._add_part, entry, "items", value, table)
            if mark := self._store_or_mark(address, value, add_items):
                table[address] = mark

    def _add_part(self, entry: Json, part: str, holder: object, table: Table) -> None:
        """Adds an object's changed attributes or items to its `entry`.

        The size limit is for each attribute alone. A dict's items share it, and past it raise
        TooLarge.
        """
        changed, removed, order = self.difference(holder, part)
        address = self.loaded.places[id(holder)].address
        stored = {}
        size = 0

        def add(key: Any) -> None:
            nonlocal size
            encoded = self._codec.value(changed[key])
            size += encoded.size + self._add_objects(encoded.parts, table, only_whole=True)
            stored[key] = encoded.stored

        is_dict = part == "items"
        keys = self._encoded([list(changed), removed, order], table)
        names = {key: _name_of(address, key, part) for key in changed}
        for key in changed:
            if is_dict and size > MAX_GLOBAL_VALUES:
                raise TooLarge
            if mark := self._store_or_mark(names[key], changed[key], functools.partial(add, key)):
                stored[key] = mark
        for flag in self._flags_among(changed, stored):
            stored[flag] = self._leave_alone(names[flag], True)
        pairs = [list(pair) for pair in zip(keys[0], stored.values(), strict=True)]
        parts = {"set": pairs, "removed": keys[1], "order": keys[2] if is_dict else []}
        if changed or removed or parts["order"]:
            entry[part] = {name: each for name, each in parts.items() if each}

    def _encoded(self, lists: list[list[Any]], table: Table) -> list[list[Json]]:
        encoded = self._codec.value(tuple(map(tuple, lists)))
        self._add_objects(encoded.parts, table, only_whole=True)
        return [each["value"] for each in encoded.stored["value"]]

    def _add_objects(self, roots: list[Any], table: Table, *, only_whole: bool = False) -> int:
        """Adds these objects and all below them, or none. Returns their size."""
        found: Table = {}
        waiting = [each for each in roots if not only_whole or self._is_stored_whole(each)]
        size = 0
        while waiting:
            value = waiting.pop()
            address = self.address_of(value) or ""
            if address in table or address in found:
                continue
            if (encoded := self._entries.get(id(value))) is None:
                encoded = self._codec.whole(value, self._contents(value))
                parts = list(filter(self._is_stored_whole, encoded.parts))
                encoded = self._entries[id(value)] = encoded._replace(parts=parts)
            found[address] = encoded.stored
            waiting += encoded.parts
            size += encoded.size
            if size > MAX_GLOBAL_VALUES:
                raise TooLarge
        table |= found
        return size

    def _store_or_mark(self, name: str, value: object, store: Callable[..., object]) -> Json:
        """Calls `store`. Returns None, or the mark that stands for a value that it can't store."""
        known = self.oversized.get(name) if self.unstored.get(name) is value else None
        try:
            if not known or known.may_fit:
                store()
                return None
        except Unstorable:
            return self._leave_alone(name, value)
        except TooLarge:
            known = known or Oversized(value)
        known.may_fit = False
        self.unstored[name], self.oversized[name] = value, known
        return {"$": "large", "name": name, "token": known.token}

    def _leave_alone(self, name: str, value: object) -> Json:
        self.unstored[name] = value
        self.left_alone.append(shown_address(name))
        return {"$": "left", "name": name}

    def _flags_among(self, changed: dict[Any, Any], stored: dict[Any, Json]) -> list[Any]:
        """Finds the flags that must be left alone along with a client that is.

        Suppose one function sets `client` and `is_connected = True`. Restoring only the flag would
        tell a new worker that it has a client.
        """
        left = {key for key, each in stored.items() if type(each) is dict and each["$"] == "left"}
        functions = [each for each in self.loaded.reach.names_by_function if left and left & each]
        return [
            key
            for key, value in changed.items()
            if value is True and any(key in names for names in functions)
        ]

    def _is_stored_whole(self, value: object) -> bool:
        """Returns True if an object is stored whole, and not as changes to what was imported.

        That holds for new objects, and for a list's items, since a list may be read from a file
        that has changed since.
        """
        if place := self.loaded.places.get(id(value)):
            is_watched = id(value) in self.loaded.contents
            return place.is_in_list and is_watched and is_mutable_data(type(value))
        return True

    def _contents(self, value: object) -> Contents:
        return self._watch.seen.get(id(value)) or self.loaded.watch.seen[id(value)]

    def _address_for(self, value: object) -> str | None:
        address = self.address_of(value)
        if address is None and is_mutable_data(type(value)):
            self._count += 1
            address = f"#{self._count}"
            self._add_made(address, value)
        return address

    def _add_made(self, address: str, value: object) -> None:
        self.made[address], self._addresses[id(value)] = value, address
        self._watch.add(value)

    def _forget_all_but(self, table: Table) -> None:
        gone = [id(self.made.pop(address)) for address in self.made.keys() - table.keys()]
        self._watch.remove(gone)
        for key in gone:
            del self._addresses[key]
            self._entries.pop(key, None)
        if gone:
            for key in self._entries.keys() - self._addresses.keys():
                del self._entries[key]  # An imported object's entry may refer to one that is gone.


def _name_of(address: str, key: Any, part: str) -> str:
    return f"{address}[{key_label(key, 0)}]" if part == "items" else f"{address}.{key}"


def _difference(old: dict[Any, Any], new: dict[Any, Any]) -> DictChanges:
    changed = {key: each for key, each in new.items() if not is_same(old.get(key, MISSING), each)}
    natural = [key for key in old | new if key in new]
    removed = [key for key in old if key not in new]
    return DictChanges(changed, removed, order=[] if list(new) == natural else list(new))
