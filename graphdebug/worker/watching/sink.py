"""What the watchers of model calls and effects need from the worker."""

from typing import Protocol

from graphdebug.core.checkpoints import FailureCode
from graphdebug.core.events import Event
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.engines.base import TaskLocation


class CallSink(Protocol):
    offline: bool
    model: str
    """The model that `--model` asks for, or ""."""
    uploads_traces: bool
    is_dry: bool

    def locate(self) -> TaskLocation | None: ...

    def emit(self, event: Event) -> None: ...

    def start_call(self, call: CallStarted) -> CallReply:
        """Asks the debugger how to serve a call."""

    def finish_call(self, call: CallFinished) -> None:
        """Gives the debugger a call's response to record."""

    def before_write(self, location: TaskLocation | None, effect: str) -> None:
        """Returns if the calling code may make this write, and unwinds it if not."""

    def refuse(self, location: TaskLocation, message: str, code: FailureCode | None) -> None:
        """Fails the step with `message`, even if the node swallows the exception it is given."""

    def conceal(self, secret: str) -> None:
        """Keeps a credential out of the database and off the screen from now on."""

    def note_variable(self, name: str, value: str) -> None:
        """Does the same for a variable that the program sets, if that is a credential."""
