"""How a front end hears what the controller is doing."""

from graphdebug.core.events import Event
from graphdebug.core.launch import Launch
from graphdebug.store.model import LoadedCheckpoint


class Listener:
    """Ignores everything. A front end overrides what it shows."""

    def on_event(self, event: Event) -> None:
        """Receives an event as it happens. All but tokens come again with their checkpoint."""

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        """Receives a checkpoint and its events, once they are stored."""

    def on_activity(self) -> None:
        """Called when `Controller.activity` has changed."""

    def on_answer_warning(self, text: str) -> None:
        """Receives a warning about an answer that is sent anyway."""

    async def on_foreign_run(self, launch: Launch) -> bool:
        """Called before code is started for a run that this user has not made or approved.

        Returns True if the user approves it, and False to go ahead with nobody to ask. Raises
        UsageError to refuse.
        """
        return False

    async def on_console(self, text: str) -> str | None:
        """Shows pdb's `text`, which ends with a prompt, and returns the line typed.

        None means that there is no terminal, and lets the node continue.
        """
        return None

    def on_console_closed(self, text: str) -> None:
        """Receives pdb's last output, when it has ended."""
