"""What all dialogs share: a frame with a title, and their keys under it."""

from typing import TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.screen import ModalScreen

from graphdebug.core.text import one_line
from graphdebug.tui.widgets.keybar import KeyBar

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 55%;
        & > VerticalGroup {
            width: 96%;
            max-width: 84;
            padding: 0 1;
            background: $surface;
            border: round $primary;
            border-title-color: $foreground;
            border-title-style: bold;
        }
        &.wide > VerticalGroup { max-width: 130; }
        Lines { height: auto; max-height: 74vh; }
        Note { padding: 0; }
        KeyBar { dock: bottom; }
        Input { background: $foreground 10%; }
    }
    """
    BINDINGS = [Binding("escape", "dismiss", "Close")]

    def __init__(self, title: str, *, wide: bool = False) -> None:
        super().__init__(classes="wide" if wide else "")
        self._heading = title

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with VerticalGroup() as frame:
            frame.border_title = Text(one_line(self._heading))
            yield from self.contents()
        yield KeyBar()

    def set_title(self, title: str) -> None:
        self.query_one(VerticalGroup).border_title = Text(one_line(title))

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        """Closes it once. Textual would close whichever screen is on top by then."""
        return super().dismiss(result) if self.is_active else AwaitComplete()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)
