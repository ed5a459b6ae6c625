"""What the watchers of model calls and effects need from the worker."""

from collections.abc import Callable, Iterator
from typing import Protocol

from graphdebug.core.boundary import Io
from graphdebug.core.calls import DryChoice
from graphdebug.core.checkpoints import FailureCode
from graphdebug.core.events import EffectEvent, Event
from graphdebug.core.protocol import CallFinished, CallQuestion, CallReply, Guard, WorkerMessage
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation


class ScriptCall(Protocol):
    """One model call of a whole script."""

    is_past: bool
    """True if the script is catching up."""
    may_be_early: bool
    """True if it may still belong after the checkpoint, as calls overlapped there."""
    failure: Json
    """How it failed the first time, if it did: its `status` and `body`, or a `cause`."""

    def in_order(self, recording: Json) -> Json:
        """Notes that its reply has come. Returns the recording, with when that was."""

    def waits_for(self, recording: Json) -> Iterator[float]:
        """Yields seconds to wait, until it is the turn of a recording that `in_order` has made."""

    def end(self, reply: Json, failure: Json) -> None: ...

    def end_as_past(self) -> None: ...


class ScriptSteps(Protocol):
    """A whole script has no framework to make its steps, so its model calls do."""

    def begin_call(self, fingerprint: str, messages: Callable[[], list[Json]]) -> ScriptCall:
        """Returns once the step that starts with this call may run."""

    def wait_while_stopped(self) -> None:
        """Blocks a thread of the script's for as long as the script is at a checkpoint."""

    def halt(self) -> None:
        """Ends the step, which was held or refused. A thread of the script's never returns."""


class CallSink(Protocol):
    offline: bool
    model: str
    """The model that `--model` asks for, or ""."""
    guard: Guard
    is_catching_up: bool

    @property
    def script(self) -> ScriptSteps | None: ...

    @property
    def records_lines(self) -> bool: ...

    def is_running(self) -> bool:
        """Returns True during a move or a script's start-up, and not in a forked child."""

    def locate(self) -> TaskLocation | None: ...

    def emit(self, event: Event) -> None: ...

    def tell(self, message: WorkerMessage) -> None: ...

    def note_repeatable(self, event: EffectEvent, location: TaskLocation) -> None:
        """Remembers an effect, which happens again if its node goes on to ask a question."""

    def start_call(self, call: CallQuestion) -> CallReply:
        """Asks the debugger how to serve a call."""

    def finish_call(self, call: CallFinished) -> None:
        """Gives the debugger a call's response to record."""

    def before_write(
        self, location: TaskLocation | None, effect: str, io: Io | None = None
    ) -> DryChoice:
        """Returns "" if the calling code may make this write, and unwinds it to hold that.

        For `io`, a person may also choose that it is served.
        """

    def refuse(self, location: TaskLocation, message: str, code: FailureCode | None) -> None:
        """Fails the step with `message`, even if the node swallows the exception it is given."""

    def conceal(self, secret: str) -> None:
        """Keeps a credential out of the database and off the screen from now on."""

    def note_variable(self, name: str, value: str) -> None:
        """Does the same for a variable that the program sets, if that is a credential."""
