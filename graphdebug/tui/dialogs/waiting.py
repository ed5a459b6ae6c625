"""Says that something is under way, and keeps the keys that are typed meanwhile."""

from collections.abc import Callable

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.keyboard import Input


class Waiting(Dialog[None]):
    """Only its opener closes it."""

    BINDINGS = [Binding("escape", "stop", "Stop")]

    def __init__(self, title: str, text: str, stop: Callable[[], None]) -> None:
        super().__init__(title)
        self.typed: list[Input] = []
        self._text, self._stop = text, stop

    def contents(self) -> ComposeResult:
        yield Static(Text(self._text))

    def on_key(self, event: events.Key) -> None:
        if event.key != "escape":
            event.stop()
            self.typed.append(events.Key(event.key, event.character))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()

    def action_stop(self) -> None:
        self.typed.clear()
        self._stop()
