"""How a front end hears what the controller is doing."""

from typing import Literal, NamedTuple

from graphdebug.core.calls import START_UP, CallType
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event
from graphdebug.core.launch import Launch
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.descriptions import describe_foreign_run
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.store.store import Store

WriteAction = Literal["recorded", "return", "fail", "run", "hold", "pretend"]


class PendingWrite(NamedTuple):
    """A tool or a node that is about to write in a re-run, which the user is asked about."""

    type: CallType
    name: str
    node: str
    arguments: Json
    """A tool's arguments, or a node's state."""
    reason: str
    """Why the user is asked, as a clause."""
    last_result: str | None
    """The result of an equal call, in one line, if one is recorded."""
    has_result: bool = True
    """False for a write outside any tool or node, where nothing can be given in its place."""
    write: tuple[str, ...] = ()
    """What it is about to write, and how that differs from last time, a line each."""
    is_recorded: bool = False
    """True if an equal write is recorded."""
    can_pretend: bool = False
    can_send: bool = True
    is_in_script: bool = False
    """True if `name` is one of a whole script's functions."""

    def __str__(self) -> str:
        if self.is_in_script and self.name:
            return one_line(self.name)
        if self.name == START_UP and not self.has_result:
            return "the script's start-up"
        if not self.has_result:
            return f"the code after {one_line(self.name)}" if self.name else "code outside any node"
        if self.type == "node":
            return f"the node {one_line(self.name)}"
        return f"the tool {one_line(self.name)} {brief(self.arguments, 300)}"

    def choices(self) -> dict[str, tuple[WriteAction, str]]:
        """Returns each action that is on offer and its words, by the key that picks it."""
        last = f"use last time's result: {one_line(self.last_result or '', 46)}"
        if self.is_recorded:
            last = "use last time's reply to this write, and send nothing"
        offered: dict[str, tuple[WriteAction, str, bool]] = {
            "l": ("recorded", last, self.is_recorded or self.last_result is not None),
            "p": ("pretend", "pretend: go on without sending it", self.can_pretend),
            "t": ("return", "type a result", self.has_result),
            "f": ("fail", "make it fail", self.has_result),
            "y": ("run", "yes, really run it", self.can_send),
        }
        return {key: (action, text) for key, (action, text, fits) in offered.items() if fits}

    def checked(self, choice: "WriteChoice") -> "WriteChoice":
        """Raises UsageError if a typed result can't be this call's."""
        # The input of a node that is a plain function call is its arguments, and not a state.
        is_update = self.type == "node" and isinstance(self.arguments, dict)
        if choice.action == "return" and is_update and not isinstance(choice.value, dict | None):
            raise UsageError("""a node returns an update of the state, such as {"key": "value"}""")
        return choice


class WriteChoice(NamedTuple):
    """What the user wants done about a pending write."""

    action: WriteAction
    value: Json = None
    """The result to return, or the error's text."""
    is_lasting: bool = False
    """True if it holds for that tool or node for the rest of this run."""


class Listener:
    """Ignores everything. A front end overrides what it shows."""

    def on_event(self, event: Event) -> None:
        """Receives an event as it happens. All but tokens come again with their checkpoint."""

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        """Receives a checkpoint and its events, once they are stored."""

    def on_skipped_write(self, name: str) -> None:
        """Receives a tool or a node that would have written, in a run that is dry by default."""

    def on_activity(self) -> None:
        """Called when `Controller.activity` has changed."""

    def on_answer_warning(self, text: str) -> None:
        """Receives a warning about an answer that is sent anyway."""

    async def on_foreign_run(self, launch: Launch) -> None:
        """Called before code is started for a run that this user has not made or trusted.

        Returns if the user trusts it, and raises UsageError if not.
        """
        raise UsageError(f"{describe_foreign_run(launch)}. If you trust it, add --trust")

    async def on_pending_write(self, pending: PendingWrite) -> WriteChoice:
        """Asks the user about a write, if the policy can ask. The graph waits meanwhile."""
        return WriteChoice("hold")

    async def on_console(self, text: str) -> str | None:
        """Shows pdb's `text`, which ends with a prompt, and returns the line typed.

        None means that there is no terminal, and lets the node continue.
        """
        return None

    def on_console_closed(self, text: str) -> None:
        """Receives pdb's last output, when it has ended."""


async def require_trust(store: Store, run: int, listener: Listener) -> None:
    """Returns if a run may start its code: it is this user's, or they trust it from now on."""
    launch = (await store.run(run)).launch
    if not store.is_sealed(launch):
        await listener.on_foreign_run(launch)
        await store.trust(run)
