"""Keeps what a graph puts in an InMemoryStore in its snapshots.

Such a store lives as long as a program does, and a run spans many workers. Without this, a node
would find it empty after `resume`, or filled by another branch after `replay`.
"""

import contextlib
import copy
from typing import NamedTuple

from langgraph.store.base import Item
from langgraph.store.memory import InMemoryStore

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.support.plain import plain

_Address = tuple[tuple[str, ...], str]


class _EncodedItem(NamedTuple):
    item: Item
    entry: dict[str, Json]


class StoreTracker:
    """Tracks how a store differs from its contents at load. A snapshot holds only that."""

    def __init__(self, store: InMemoryStore) -> None:
        self._items, self._vectors = private.store_contents(store)
        self._untouched = self._present()
        # A node may change an item's value in place before it puts it back.
        self._originals = {
            address: (_copied(item), self._vectors_at(address))
            for address, item in self._untouched.items()
        }
        self._known: dict[_Address, _EncodedItem] = {}
        self._shown: dict[_Address, _EncodedItem] = {}

    def shown(self) -> dict[str, Json]:
        """Returns the value of every item, by namespace and then by key."""
        shown: dict[str, Json] = {}
        for address, item in self._present().items():
            if address not in self._shown or self._shown[address].item is not item:
                self._shown[address] = _EncodedItem(item, plain(item.value))
            # A namespace's labels can't hold a dot.
            shown.setdefault(".".join(address[0]), {})[address[1]] = self._shown[address].entry
        return shown

    def changes(self) -> list[Json]:
        present = self._present()
        put = {at: item for at, item in present.items() if item is not self._untouched.get(at)}
        for address, item in put.items():
            if address not in self._known or self._known[address].item is not item:
                self._known[address] = _EncodedItem(item, self._entry(address, item))
        deleted = [_named(address) for address in self._originals if address not in present]
        return [*(self._known[address].entry for address in put), *deleted]

    def restore(self, changes: list[Json]) -> None:
        entries = {(tuple(entry["namespace"]), entry["key"]): entry for entry in changes}
        present = self._present()
        for address in self._originals | present | entries:
            entry = entries.get(address)
            item = present.get(address)
            known = self._known.get(address)
            if entry and known and known.item is item and known.entry == entry:
                continue
            if entry and "unstorable" in entry:
                raise UsageError(
                    f"the store's item {address[1]!r} holds an object that can't be stored, so the"
                    " graph can't go on from here. Replay from before it was put there"
                )
            if entry and "item" in entry:
                value, created, updated, vectors = decode(entry["item"])
                times = {"created_at": created, "updated_at": updated}
                item = Item(value=value, namespace=address[0], key=address[1], **times)
                self._set(address, item, vectors)
            elif entry or address not in self._originals:
                self._set(address, None, {})
            elif item is not self._untouched[address]:
                original, vectors = self._originals[address]
                self._untouched[address] = _copied(original)
                self._set(address, self._untouched[address], vectors)

    def _present(self) -> dict[_Address, Item]:
        # Parallel nodes may be putting items, so each dict is copied before it is read.
        return {
            (namespace, key): item
            for namespace, items in self._items.copy().items()
            for key, item in items.copy().items()
        }

    def _vectors_at(self, address: _Address) -> dict[str, list[float]]:
        namespace, key = address
        return dict(self._vectors.get(namespace, {}).get(key, {}))

    def _entry(self, address: _Address, item: Item) -> dict[str, Json]:
        parts = [item.value, item.created_at, item.updated_at, self._vectors_at(address)]
        try:
            return _named(address) | {"item": encode(parts)}
        except Unstorable:
            return _named(address) | {"unstorable": True}

    def _set(self, address: _Address, item: Item | None, vectors: dict[str, list[float]]) -> None:
        namespace, key = address
        self._vectors[namespace].pop(key, None)
        if vectors:
            self._vectors[namespace][key] = dict(vectors)
        if item:
            self._items[namespace][key] = item
        else:
            self._items[namespace].pop(key, None)
        if not self._items[namespace]:
            del self._items[namespace]


def _named(address: _Address) -> dict[str, Json]:
    return {"namespace": list(address[0]), "key": address[1]}


def _copied(item: Item) -> Item:
    with contextlib.suppress(Exception):
        return copy.deepcopy(item)
    return item
