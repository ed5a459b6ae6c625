"""Asks for one line."""

from collections.abc import Awaitable, Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from graphdebug.core.errors import UsageError
from graphdebug.core.text import printable
from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.widgets.line_input import LineInput
from graphdebug.tui.widgets.note import Note


class Prompt(Dialog[str]):
    def __init__(
        self,
        title: str,
        hint: str,
        value: str = "",
        take: Callable[[str], Awaitable[object]] | None = None,
    ) -> None:
        """Calls `take` with the text. If it raises UsageError, the dialog stays and shows why."""
        super().__init__(title)
        self._hint, self._value, self._take = hint, value, take

    def contents(self) -> ComposeResult:
        yield Static(Text(printable(self._hint), "dim"))
        yield LineInput(printable(self._value))
        yield Note()

    def on_input_changed(self) -> None:
        self.query_one(Note).clear_error()

    async def on_input_submitted(self, event: LineInput.Submitted) -> None:
        text = event.value
        try:
            if self._take:
                await self._take(text)
        except UsageError as error:
            self.query_one(Note).say(error.message, is_error=True)
        else:
            self.dismiss(text)
