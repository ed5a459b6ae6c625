"""A script's start-up, which is watched as a node is until its first call of a graph."""

from collections.abc import Callable

from graphdebug.core.boundary import Io
from graphdebug.core.calls import START_UP, START_UP_NODE, DryChoice
from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.engines.base import TaskLocation

START_UP_LOCATION = TaskLocation(START_UP_NODE, START_UP_NODE, START_UP_NODE)


class StartUp:
    """Watches a script's start-up. It makes live objects, so no result can stand in for it."""

    def __init__(self, ask: Callable[[CallStarted], CallReply]) -> None:
        self.is_running = self._may_write = False
        self._ask = ask

    def before_write(self, effect: str, io: Io | None) -> DryChoice:
        """Asks the debugger about the first write. To hold it, the debugger ends this worker."""
        if not self._may_write:
            place = (START_UP_NODE, START_UP_NODE)
            asked = CallStarted(*place, "", None, "node", START_UP, effect=effect, io=io)
            if choice := self._ask(asked).choice:
                return choice
            self._may_write = True
        return ""
