"""Limits how many events, and how much output, one step may keep."""

from graphdebug.core.events import Event, NoticeEvent, PrintEvent
from graphdebug.core.limits import MAX_EVENTS, MAX_LINE, MAX_OUTPUT

_UNBOUNDED = ("print", "custom", "effect", "notice")


class EventBudget:
    """Counts one step's events against the limits."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys(_UNBOUNDED, 0)
        self._characters = 0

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
        if count == MAX_EVENTS or (event.kind == "print" and self._characters > MAX_OUTPUT):
            self._counts[event.kind] = MAX_EVENTS + 1
            text = f"cut: this step's further {event.kind} events are not kept, after {count:,}"
            return NoticeEvent(event.node, text)
        if not isinstance(event, PrintEvent):
            return event
        text = event.text
        self._characters += len(text)
        if len(text) <= MAX_LINE:
            return event
        cut = f"{text[: MAX_LINE - 100]}… [cut: the line had {len(text):,} characters or more]"
        return PrintEvent(event.node, cut, event.stream)
