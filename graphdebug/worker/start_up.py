"""A script's start-up, which is watched as a node is until its first call of a graph."""

from collections.abc import Callable

from graphdebug.core.calls import START_UP, START_UP_NODE
from graphdebug.core.events import (
    CallEvent,
    EffectEvent,
    Event,
    ModelEvent,
    NoticeEvent,
    TokenEvent,
)
from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.core.text import one_line
from graphdebug.engines.base import TaskLocation

START_UP_LOCATION = TaskLocation(START_UP_NODE, START_UP_NODE, START_UP_NODE)

_MAX_NAMED = 20


class StartUp:
    """Watches a script's start-up. It makes live objects, so it can be held but not replayed."""

    def __init__(self, ask: Callable[[CallStarted], CallReply]) -> None:
        self.is_running = False
        self.writes: list[str] = []
        self._ask = ask
        self._named: set[str] = set()

    def before_write(self, effect: str) -> None:
        """Asks the debugger about the first write. To hold it, the debugger ends this worker."""
        if not self.writes:
            place = (START_UP_NODE, START_UP_NODE)
            self._ask(CallStarted(*place, "", None, "node", START_UP, effect=effect))
        if effect not in self.writes and len(self.writes) < _MAX_NAMED:
            self.writes.append(effect)

    def shown(self, event: Event) -> Event | None:
        """Returns the event to show, or None. Calls become notices, as they belong to no step."""
        match event:
            case EffectEvent():
                text = f"has this effect: {event.type} {event.detail}"
            case ModelEvent():
                text = f"calls the model {event.model} ({event.origin})"
            case CallEvent():
                text = f"gets a recorded reply to {event.name}"
            case _:
                event.node = ""
                return None if isinstance(event, TokenEvent) else event
        if text in self._named or len(self._named) > _MAX_NAMED:
            return None
        self._named.add(text)
        text = "has more effects than those" if len(self._named) > _MAX_NAMED else text
        return NoticeEvent("", one_line(f"the script's start-up {text}", 400))
