"""Limits how many events, and how much output, one step may keep."""

from graphdebug.core.events import CustomEvent, Event, NoticeEvent, PrintEvent
from graphdebug.core.limits import MAX_EVENTS, MAX_LINE, MAX_OUTPUT
from graphdebug.core.values import to_bytes

_UNBOUNDED = ("print", "custom", "effect", "call", "notice")


class EventBudget:
    """Counts one step's events against the limits."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys(_UNBOUNDED, 0)
        self._characters = dict.fromkeys(_UNBOUNDED, 0)

    def admit(self, event: Event) -> Event | None:
        """Returns the event to keep, with a long line cut.

        The first event over a limit becomes a notice, and later ones become None.
        """
        count = self._counts.get(event.kind)
        if count is None:
            return event
        if count > MAX_EVENTS:
            return None
        self._counts[event.kind] += 1
        if isinstance(event, CustomEvent):
            self._characters["custom"] += len(to_bytes(event.value))
        if count == MAX_EVENTS or self._characters[event.kind] > MAX_OUTPUT:
            self._counts[event.kind] = MAX_EVENTS + 1
            text = f"cut: this step's further {event.kind} events are not kept, after {count:,}"
            return NoticeEvent(event.node, text)
        if not isinstance(event, PrintEvent):
            return event
        text = event.text
        self._characters["print"] += len(text)
        if len(text) <= MAX_LINE:
            return event
        cut = f"{text[: MAX_LINE - 100]}… [cut: the line had {len(text):,} characters or more]"
        return PrintEvent(event.node, cut, event.stream)
