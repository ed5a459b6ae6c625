"""Asks before an action that can't be undone. Only `y` agrees."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.widgets.reader import Reader


class Confirm(Dialog[bool]):
    BINDINGS = [Binding("y", "dismiss(True)", "Yes"), Binding("n", "dismiss(False)", "No")]

    def __init__(self, question: str, lines: Sequence[Text]) -> None:
        super().__init__(question)
        keys = Text.assemble(("y", "bold yellow"), " yes   ", ("n", "bold yellow"), " no")
        self._lines = [*lines, Text(), keys]

    def contents(self) -> ComposeResult:
        yield Reader(self._lines)
