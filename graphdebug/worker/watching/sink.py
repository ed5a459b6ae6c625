"""What the watchers of model calls and effects need from the worker."""

from typing import NamedTuple, Protocol

from graphdebug.core.events import Event
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation


class CallReply(NamedTuple):
    occurrence: int
    """Which of the equal calls at this slot it is, along the branch."""
    response: Json = None
    """The recorded response, as the watcher once gave it."""
    refusal: str = ""
    """Why the call may not go out, if it may not."""


class CallSink(Protocol):
    offline: bool

    def locate(self) -> TaskLocation | None: ...

    def emit(self, event: Event) -> None:
        """Report an event.

        A model event that was looked up has `call` in its data: slot, fingerprint, occurrence
        and, unless it failed, response. The debugger keeps that as the recording.
        """

    def look_up(self, location: TaskLocation, fingerprint: str, request: Json) -> CallReply:
        """Ask for a recorded response. `request` is the normal form that was fingerprinted."""

    def refuse(self, location: TaskLocation, message: str) -> None:
        """Fail the step with `message`, even if the node swallows the exception it is given."""

    def conceal(self, secret: str) -> None:
        """Keep a credential out of the database and off the screen from now on."""
