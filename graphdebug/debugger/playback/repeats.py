"""Writes a JSON document so that it holds each long value once, and can be read in a diff.

`{"$same": PATH}` stands for the value at an earlier place in the document. In a list,
`{"$same": PATH, "from": 0, "to": 8}` stands for those items of an earlier list. `{"$lines": [...]}`
is text of several lines, and `{"$object": {...}}` an object that has one of these keys itself.
"""

import json
from collections.abc import Hashable

from graphdebug.core.paths import Path, format_path, parse_path
from graphdebug.core.values import Json

_MARKS = {"$same", "$lines", "$object"}
_LONG = 100
_WIDTH = 100


def without_repeats(document: dict[str, Json]) -> Json:
    return _Shortener().shorten(document, ())


def with_repeats(shortened: dict[str, Json]) -> dict[str, Json]:
    """Undoes `without_repeats`. Equal parts may be one object."""
    document: dict[str, Json] = {}

    def earlier(mark: Json) -> Json:
        value: Json = document
        for part in parse_path(mark["$same"])[1]:
            value = value[part]
        return value

    def put(holder: Json, key: str | int, value: Json) -> None:
        # A container is in its place before it is filled, as its parts may refer to each other.
        if isinstance(value, list):
            holder[key] = items = list[Json]()
            for item in value:
                if isinstance(item, dict) and "$same" in item and "from" in item:
                    items += earlier(item)[item["from"] : item["to"]]
                else:
                    items.append(None)
                    put(items, -1, item)
        elif not isinstance(value, dict):
            holder[key] = value
        elif "$same" in value:
            holder[key] = earlier(value)
        elif "$lines" in value:
            holder[key] = "\n".join(value["$lines"])
        else:
            holder[key] = {}
            for name, item in value.get("$object", value).items():
                put(holder[key], name, item)

    for name, value in shortened.items():
        put(document, name, value)
    return document


def laid_out(value: Json, margin: str = "") -> str:
    """Returns JSON with a line for each member, except where a container fits on one line."""
    if not (isinstance(value, dict | list) and value) or _room_after(value, _WIDTH) > len(margin):
        return json.dumps(value, ensure_ascii=False)
    inner = f"{margin}  "
    if isinstance(value, list):
        lines = ",\n".join(inner + laid_out(item, inner) for item in value)
        return f"[\n{lines}\n{margin}]"
    lines = ",\n".join(f"{inner}{laid_out(k)}: {laid_out(v, inner)}" for k, v in value.items())
    return f"{{\n{lines}\n{margin}}}"


def _room_after(value: Json, room: int) -> int:
    """Returns roughly how many of `room` columns are left after a value. It stops below 0."""
    if not isinstance(value, dict | list):
        return room - len(str(value)) - 4
    for item in (each for pair in value.items() for each in pair) if type(value) is dict else value:
        if (room := _room_after(item, room)) < 0:
            break
    return room - 2


class _Shortener:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._sizes: list[int] = []
        self._by_identity: dict[int, int] = {}
        self._places: dict[int, Path] = {}
        """Where each value was first written, by its number."""
        self._lists: dict[int, tuple[Path, list[int], int]] = {}
        """The latest list that has each value: its place, its items' numbers, and the index."""

    def shorten(self, value: Json, path: Path) -> Json:
        number = self._number(value)
        if self._sizes[number] < _LONG and not isinstance(value, dict | list):
            return value
        if self._sizes[number] >= _LONG and self._places.setdefault(number, path) != path:
            return {"$same": format_path(self._places[number])}
        if isinstance(value, list):
            return self._items(value, path)
        if isinstance(value, dict):
            members = {key: self.shorten(item, (*path, key)) for key, item in value.items()}
            return members if _MARKS.isdisjoint(value) else {"$object": members}
        return {"$lines": value.split("\n")} if isinstance(value, str) and "\n" in value else value

    def _items(self, values: list[Json], path: Path) -> list[Json]:
        numbers = list(map(self._number, values))
        index = 0
        items: list[Json] = []
        while index < len(values):
            place, others, start = self._lists.get(numbers[index], ((), [], 0))
            length = 0
            while (
                start + length < len(others)
                and index + length < len(numbers)
                and others[start + length] == numbers[index + length]
            ):
                length += 1
            if sum(self._sizes[each] for each in numbers[index : index + length]) >= _LONG:
                items.append({"$same": format_path(place), "from": start, "to": start + length})
                index += length
            else:
                items.append(self.shorten(values[index], (*path, index)))
                index += 1
        for index in reversed(range(len(numbers))):
            self._lists[numbers[index]] = (path, numbers, index)
        return items

    def _number(self, value: Json) -> int:
        """Returns a number that equal values share."""
        if id(value) in self._by_identity:
            return self._by_identity[id(value)]
        key: Hashable
        if isinstance(value, dict):
            parts = tuple(map(self._number, value.values()))
            key, size = (tuple(value), parts), sum(map(len, value))
        elif isinstance(value, list):
            parts = tuple(map(self._number, value))
            key, size = (None, parts), 0
        else:
            parts = ()
            key = value if isinstance(value, str) else (repr(value),)
            size = len(str(value))
        number = self._numbers.setdefault(key, len(self._sizes))
        if number == len(self._sizes):
            self._sizes.append(size + sum(self._sizes[part] + 4 for part in parts))
        self._by_identity[id(value)] = number
        return number
