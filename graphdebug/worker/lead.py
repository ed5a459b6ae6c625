"""Lets the worker begin steps before the debugger asks for them.

The debugger still sends NextStep for each one, once it has stored the one before.
"""

from graphdebug.core.limits import MAX_LEAD
from graphdebug.core.protocol import DebuggerMessage, HoldBack, NextStep
from graphdebug.worker.pipe import Pipe


class Lead:
    """Reads the pipe for the host. One thread at a time may use it."""

    def __init__(self, pipe: Pipe) -> None:
        self.allowed = 0
        """How many more steps may begin without waiting."""
        self._pipe = pipe
        self._steps = 0
        """How many have begun whose NextStep has not come."""

    def may_go_on(self) -> bool:
        while self.allowed and (self._steps >= MAX_LEAD or self._pipe.has_message()):
            self._is_own(self._pipe.receive())
        return self.allowed > 0

    def go_on(self) -> None:
        self.allowed -= 1
        self._steps += 1
        self._pipe.end_output()

    def wait_until_stored(self) -> bool:
        """Returns once all earlier steps are stored, or False if the debugger has gone."""
        while self._steps:
            if not self._is_own(self._pipe.receive()):
                return False
        return True

    def receive(self) -> DebuggerMessage | None:
        """Returns the next message that is not about running ahead."""
        while self._is_own(message := self._pipe.receive()):
            pass
        return message

    def _is_own(self, message: DebuggerMessage | None) -> bool:
        if isinstance(message, NextStep) and self._steps:
            self._steps -= 1
            return True
        if message is None or isinstance(message, HoldBack):
            self.allowed = 0
        return isinstance(message, HoldBack)
