"""Turns what steps have changed in the user's objects into JSON, and back.

A table has an entry for each object, by its address. One that a step made is `#` and a number.

    {"bank": {"attributes": {"set": [["BALANCE", 70], ["LAST", {"$": "ref", "to": "#1"}]]}},
     "#1": {"class": "builtins:list", "items": ["fee", 30]}}

An entry with a `class` has the whole of its object. Any other has only what differs from the object
as it was imported, so that an edit to the rest of it takes effect.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from graphdebug.core.limits import MAX_GLOBAL_BYTES, MAX_GLOBAL_VALUES
from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.codec import FACTORIES, Codec
from graphdebug.engines.support.contents import Contents, blank, is_mutable_data

Table = dict[str, Json]

_BYTES_PER_VALUE = MAX_GLOBAL_BYTES // MAX_GLOBAL_VALUES


class TooLarge(Exception):
    """A global holds more than MAX_GLOBAL_VALUES."""


class Encoded(NamedTuple):
    stored: Json
    parts: list[Any]
    """The objects that it refers to."""
    size: int
    """Its size in values. A long text counts as several."""


class TableCodec(Codec):
    """Encodes one object at a time. Each mutable object in it becomes a reference."""

    def __init__(
        self,
        *,
        address_of: Callable[[Any], str | None] = lambda _: None,
        object_at: Callable[[str], Any] = lambda _: None,
    ) -> None:
        super().__init__()
        self._address_of, self._object_at = address_of, object_at
        self._parts: list[Any] = []
        self._size = 0

    def value(self, value: object) -> Encoded:
        """Encodes a value. Raises Unstorable for a library's object, and TooLarge."""
        self._parts, self._size = [], 0
        return Encoded(self.encode(value, 1), self._parts, self._size)

    def whole(self, value: Any, contents: Contents) -> Encoded:
        """Returns an object's entry. Raises as `value` does."""
        attributes, items = contents
        if len(items or ()) > MAX_GLOBAL_VALUES:
            raise TooLarge
        self._parts, self._size = [], 0
        entry: dict[str, Json] = {"class": self._classes.name(type(value))}
        if attributes:
            entry["attributes"] = self._fields(attributes, 1)
        if items is not None:
            entry["items"] = self._pairs(items, 1) if type(items) is dict else self._items(items, 1)
        if isinstance(value, deque):
            entry["maxlen"] = value.maxlen
        return Encoded(entry, self._parts, self._size)

    def class_of(self, entry: Json) -> Any:
        return self._classes.find(entry["class"], is_mutable_data)

    def blank_for(self, entry: Json) -> Any:
        value = blank(self.class_of(entry))
        if isinstance(value, deque):
            deque.__init__(value, (), entry["maxlen"])
        return value

    def encode(self, value: Any, depth: int = 1) -> Json:
        kind = type(value)
        self._size += 1 + (len(value) // _BYTES_PER_VALUE if kind is str or kind is bytes else 0)
        if self._size > MAX_GLOBAL_VALUES:
            raise TooLarge
        if kind in ATOMS:
            return super().encode(value, depth)
        if issubclass(kind, type) and value in FACTORIES:
            return {"$": "type", "name": self._classes.name(value)}
        if address := self._address_of(value):
            self._parts.append(value)
            return {"$": "ref", "to": address}
        if kind is bytearray:
            raise Unstorable("bytearray")  # A change in place would not be seen.
        return super().encode(value, depth)

    def decode(self, data: Json) -> Any:
        if type(data) is dict and data.get("$") == "ref":
            return self._object_at(data["to"])
        if type(data) is dict and data.get("$") == "type":
            return self._classes.find(data["name"], FACTORIES.__contains__)
        return super().decode(data)
