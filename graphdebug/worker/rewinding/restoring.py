"""Makes the user's objects as a table says. Imported ones are refilled, since others hold them."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_GLOBAL_BYTES, MAX_GLOBAL_VALUES
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.engines.support.contents import (
    Contents,
    contents_of,
    delete_attribute,
    set_attribute,
    set_items,
)
from graphdebug.worker.rewinding.changes import Changes
from graphdebug.worker.rewinding.loaded import shown_address
from graphdebug.worker.rewinding.table import Table, TableCodec
from graphdebug.worker.rewinding.variables import module_of


class Restoring:
    def __init__(self, changes: Changes, table: Table) -> None:
        self._changes, self._loaded, self._table = changes, changes.loaded, table
        self._codec = TableCodec(object_at=self._object_at)
        self._objects: dict[str, Any] = {}
        self._filled: set[int] = set()

    def run(self) -> None:
        """Raises UsageError if the table lacks a value, or the code lacks an object."""
        for mark in _marks_in(self._table):
            known = self._changes.oversized.get(mark["name"])
            if mark["$"] == "large" and not (known and known.token == mark["token"]):
                raise _too_large(mark["name"])
        for address, entry in self._table.items():
            # A variable that the code no longer has needs no value.
            if "class" in entry or self._imported(address) is not MISSING:
                self._fill(self._object_at(address), entry)
        for key, value in self._changes.changed.items():
            if key not in self._filled:
                self._refill(value, self._loaded.contents[key])
        made = {address: each for address, each in self._objects.items() if address[0] == "#"}
        self._changes.start_from(self._table, made)

    def _object_at(self, address: str) -> Any:
        if address in self._objects:
            return self._objects[address]
        entry = self._table.get(address, {})
        if address.startswith("#"):
            value = self._changes.made.get(address, MISSING)
        else:
            value = self._imported(address)
        if "class" in entry and type(value) is not self._codec.class_of(entry):
            value = self._codec.blank_for(entry)
        if value is MISSING:
            raise UsageError(
                f"the stored globals refer to {shown_address(address)}, which the code no longer"
                " has. Bring it back, or replay from an earlier step"
            )
        self._objects[address] = value
        hashing: object = type(value).__hash__
        if "class" in entry and hashing not in (None, object.__hash__):
            self._fill(value, entry)  # It may be about to become a key.
        return value

    def _imported(self, address: str) -> Any:
        if address not in self._loaded.objects and (name := re.match(r"\w[\w.]*", address)):
            with contextlib.suppress(UsageError):  # A step may have imported its module.
                module_of(name[0].rstrip(".") + "._")
        return self._loaded.objects.get(address, MISSING)

    def _fill(self, value: Any, entry: Json) -> None:
        if id(value) in self._filled:
            return
        self._filled.add(id(value))
        if "class" in entry:
            attributes = self._codec.decode(entry.get("attributes", {}))
            items = self._codec.decode(entry.get("items"))
            is_dict = isinstance(value, dict)
            self._refill(value, Contents(attributes, dict(items) if is_dict else items))
        elif "$" not in entry and (imported := self._loaded.contents.get(id(value))):
            attributes = self._applied(imported.attributes, entry.get("attributes", {}))
            items = imported.items
            if type(items) is dict:
                items = self._applied(items, entry.get("items", {}))
            self._refill(value, Contents(attributes, items))

    def _applied(self, imported: dict[Any, Any], difference: Json) -> dict[Any, Any]:
        decode = self._codec.decode
        result = dict(imported)
        for key in decode(difference.get("removed", [])):
            result.pop(key, None)
        for key, stored in difference.get("set", ()):
            if not _is_mark(stored):
                result[decode(key)] = decode(stored)
            elif stored["name"] in self._changes.unstored:
                result[decode(key)] = self._changes.unstored[stored["name"]]
        order = decode(difference.get("order", []))
        return {key: result[key] for key in (*order, *result) if key in result}

    def _refill(self, value: Any, contents: Contents) -> None:
        now = self._loaded.watch.seen.get(id(value)) or contents_of(value)
        for name in now.attributes.keys() - contents.attributes.keys():
            delete_attribute(value, name)
        for name, each in contents.attributes.items():
            if now.attributes.get(name, MISSING) is not each:
                set_attribute(value, name, each)
        if contents.items is not None:
            set_items(value, contents.items)


def with_left_alone(table: Table, other: Table) -> Table:
    """Returns `table`, with a mark for each value that `other` leaves alone, such as a client."""
    merged = dict(table)
    for address, entry in other.items():
        if entry.get("$") == "left":
            merged[address] = entry
        elif not ({"$", "class"} & {*entry, *table.get(address, ())}):
            for part, difference in entry.items():
                pairs = difference.get("set", ())
                if left := [pair for pair in pairs if _is_mark(pair[1]) and pair[1]["$"] == "left"]:
                    own = merged.get(address, {})
                    changed = own.get(part, {}) | {"set": own.get(part, {}).get("set", []) + left}
                    merged[address] = own | {part: changed}
    return merged


def _is_mark(stored: Json) -> bool:
    return type(stored) is dict and stored.get("$") in ("left", "large")


def _marks_in(table: Table) -> Iterator[Json]:
    for entry in table.values():
        if _is_mark(entry):
            yield entry
        elif "class" not in entry:
            pairs = (pair for part in entry.values() for pair in part.get("set", ()))
            yield from (stored for _, stored in pairs if _is_mark(stored))


def _too_large(name: str) -> UsageError:
    return UsageError(
        f"a step changed the global {shown_address(name)}, which is too large to store (over"
        f" {MAX_GLOBAL_VALUES:,} values or {MAX_GLOBAL_BYTES >> 20} MB), so the graph can't go on"
        " from here. Replay from before that step, or build it when its module is imported"
    )
