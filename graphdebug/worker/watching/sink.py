"""The interfaces through which the watchers reach the worker's host, and a whole script's steps."""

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
    """True if the call may belong after the checkpoint, as calls overlapped there."""
    failure: Json
    """How it failed the first time, if it did: its `status` and `body`, or a `cause`."""

    def in_order(self, recording: Json) -> Json:
        """Notes that the reply has come. Returns the recording, numbered if calls overlapped."""

    def waits_for(self, recording: Json) -> Iterator[float]:
        """Yields seconds to wait, until the replies that came before this recording's are given."""

    def end(self, reply: Json, failure: Json) -> None:
        """Ends a call of the present step, with its reply or else its failure."""

    def end_as_past(self) -> None:
        """Ends a call that the script has repeated while it catches up."""


class ScriptSteps(Protocol):
    """Divides a whole script into steps, at its model calls and prompts."""

    def begin_call(self, fingerprint: str, messages: Callable[[], list[Json]]) -> ScriptCall:
        """Returns once the step that starts with this call may run."""

    def wait_while_stopped(self) -> None:
        """Blocks a thread of the script's for as long as the script is at a checkpoint."""

    def halt(self) -> None:
        """Ends a step that was held or refused. On a thread of the script's, it never returns."""


class CallSink(Protocol):
    """What the watchers need from the worker. `WorkerHost` implements it."""

    offline: bool
    model: str
    """The model that `--model` asks for, or ""."""
    guard: Guard
    is_catching_up: bool

    @property
    def script(self) -> ScriptSteps | None: ...

    @property
    def is_script_catching_up(self) -> bool:
        """True while a whole script repeats steps that its branch has stored already."""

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
        """Returns "" once the calling code may make a write. Raises to hold the write.

        If the write is recordable `io`, it may instead return the user's choice of how to serve it.
        """

    def refuse(self, location: TaskLocation, message: str, code: FailureCode | None) -> None:
        """Fails the step with `message`, even if the node swallows the exception it is given."""

    def conceal(self, secret: str) -> None:
        """Keeps a credential out of the database and off the screen from now on."""

    def note_variable(self, name: str, value: str) -> None:
        """Conceals the value of a variable that the program sets, if that is a credential."""
