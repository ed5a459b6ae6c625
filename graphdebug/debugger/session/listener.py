"""How a face of the debugger hears what a session is doing."""

from graphdebug.core.events import Event
from graphdebug.store.model import LoadedCheckpoint


class Listener:
    """Ignores everything. A face overrides what it shows."""

    def on_event(self, event: Event) -> None:
        """An event, as it happens. All but tokens come again with their checkpoint."""

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        """A checkpoint has been committed, with these events."""

    async def on_console(self, text: str) -> str | None:
        """A node is in pdb. Show `text`, which ends with a prompt, and return the line typed.

        None means that there is no terminal, and lets the node go on.
        """
        return None

    def on_console_closed(self, text: str) -> None:
        """pdb has ended, with `text` as its last output."""
