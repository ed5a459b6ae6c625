"""Shows a long text in full."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding

from graphdebug.core.errors import UsageError
from graphdebug.core.text import plural
from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.render.values import text_lines
from graphdebug.tui.widgets.note import Note
from graphdebug.tui.widgets.searchable import SearchableReader


class Viewer(Dialog[None]):
    BINDINGS = [
        Binding("y", "copy", "Copy"),
        Binding("q,enter", "dismiss", show=False),
    ]

    def __init__(
        self, title: str, lines: Sequence[Text], *, exact: str | None = None, start: int = 0
    ) -> None:
        """`exact` is the text to copy, if that differs from the lines shown."""
        super().__init__(title, wide=True)
        self._lines, self._exact, self._start = lines, exact, start

    def contents(self) -> ComposeResult:
        yield SearchableReader(self._lines, start=self._start)
        yield Note()

    def on_searchable_said(self, event: SearchableReader.Said) -> None:
        self.query_one(Note).say(event.text)

    def action_copy(self) -> None:
        shown = "\n".join(line.plain for line in self._lines)
        self.query_one(Note).say(copy(self.app, shown if self._exact is None else self._exact))


def copy(app: App[object], text: str) -> str:
    """Sends `text` to the clipboard, and returns a note. A terminal never confirms the copy."""
    app.copy_to_clipboard(text.encode("utf-8", "backslashreplace").decode())
    return f"Sent {plural(len(text), 'character')} to the terminal's clipboard"


def error_viewer(error: UsageError) -> Viewer:
    traceback = [Text(), *text_lines(error.traceback.rstrip())] if error.traceback else []
    return Viewer("Error", [*text_lines(error.message, style="bold red"), *traceback])
