"""Events as `show --json` prints them. A conversation is printed once, though each call has it."""

from collections import defaultdict
from collections.abc import Iterable

from graphdebug.core.events import Event
from graphdebug.core.records import to_tagged_json
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.queries.differences import shared_length

_MIN_REPEAT = 10

_Window = tuple[int, ...]


def printed_events(events: Iterable[tuple[int, Event]]) -> list[dict[str, Json]]:
    """In a list that is an event's field, or a member of one, a long repeat becomes a reference."""
    repeats: dict[tuple[str, ...], _Repeats] = defaultdict(_Repeats)

    def shortened(value: Json, path: tuple[str, ...], index: int) -> Json:
        if isinstance(value, dict) and len(path) < 2:
            return {key: shortened(part, (*path, key), index) for key, part in value.items()}
        is_long = isinstance(value, list) and len(value) >= _MIN_REPEAT
        return repeats[path].shorten(value, index) if is_long else value

    return [
        {"step": step, **shortened(to_tagged_json(event), (), index)}
        for index, (step, event) in enumerate(events)
    ]


class _Repeats:
    """Finds what the lists at one place in the events have in common."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        """Equal items have one number."""
        self._known: dict[int, tuple[int, Json]] = {}
        """By its id, each item's number. The item is kept, so that the id stays its own."""
        self._lists: dict[int, list[int]] = {}
        self._places: dict[_Window, tuple[int, int]] = {}
        """The latest event that has these items in a row, and where they start in it."""

    def shorten(self, items: list[Json], event: int) -> list[Json]:
        numbers = self._lists[event] = list(map(self._number_of, items))
        windows = list(zip(*(numbers[n:] for n in range(_MIN_REPEAT)), strict=False))
        short: list[Json] = []
        at = 0
        while at < len(items):
            place = self._places.get(windows[at]) if at < len(windows) else None
            if place and isinstance(items[at], dict):
                earlier, start = place
                count = shared_length(self._lists[earlier][start:], numbers[at:])
                short.append({"$repeats": earlier, "start": start, "count": count})
                at += count
            else:
                short.append(items[at])
                at += 1
        self._places.update((windows[n], (event, n)) for n in reversed(range(len(windows))))
        return short

    def _number_of(self, item: Json) -> int:
        if id(item) not in self._known:
            number = self._numbers.setdefault(to_bytes(item), len(self._numbers))
            self._known[id(item)] = number, item
        return self._known[id(item)][0]
