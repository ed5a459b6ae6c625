"""Dialogs that open over a screen. Esc closes each with None."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from rich.text import Text
from textual import events, on
from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line, plural, printable
from graphdebug.tui.render.values import text_lines
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.reader import Reader
from graphdebug.tui.widgets.rows import Item, Menu, Value
from graphdebug.tui.widgets.searchable import SearchableReader
from graphdebug.tui.widgets.status_line import StatusLine

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """What all dialogs share: a frame with a title, and their keys under it."""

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
        LineView { height: auto; max-height: 74vh; }
        StatusLine { padding: 0; }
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


class LineInput(Input):
    """A one-line input. Handle `Submitted`, as a priority Enter binding overtakes fast typing."""

    BINDINGS = [Binding("enter", "submit", "OK")]

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)


class Confirm(Dialog[bool]):
    """Asks before an action that can't be undone. Only `y` agrees."""

    BINDINGS = [Binding("y", "dismiss(True)", "Yes"), Binding("n", "dismiss(False)", "No")]

    def __init__(self, question: str, lines: Sequence[Text]) -> None:
        super().__init__(question)
        keys = Text.assemble(("y", "bold yellow"), " yes   ", ("n", "bold yellow"), " no")
        self._lines = [*lines, Text(), keys]

    def contents(self) -> ComposeResult:
        yield Reader(self._lines)


class Choose(Dialog[str]):
    """Offers a few choices, each on a key, and returns the key. Enter picks none of them.

    `capitals` says what a capital letter means. Without it, only the given keys count.
    """

    DEFAULT_CSS = "Choose Reader.above { max-height: 40vh; margin-bottom: 1; }"

    def __init__(
        self, title: str, lines: Sequence[Text], choices: Mapping[str, str], *, capitals: str = ""
    ) -> None:
        super().__init__(title)
        self._lines, self._keys = lines, {*choices, *map(str.upper, choices if capitals else ())}
        self._choices = [Text.assemble((k, "bold yellow"), "  ", v) for k, v in choices.items()]
        if capitals:
            self._choices.append(Text(capitals, "dim"))

    def contents(self) -> ComposeResult:
        above = Reader(self._lines)
        above.add_class("above")
        yield above
        yield Reader(self._choices)

    def on_key(self, event: events.Key) -> None:
        if event.character in self._keys:
            event.stop()
            self.dismiss(event.character)


class Prompt(Dialog[str]):
    """Asks for one line."""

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
        yield StatusLine()

    def on_input_changed(self) -> None:
        self.query_one(StatusLine).clear_error()

    async def on_input_submitted(self, event: LineInput.Submitted) -> None:
        text = event.value
        try:
            if self._take:
                await self._take(text)
        except UsageError as error:
            self.query_one(StatusLine).say(error.message, is_error=True)
        else:
            self.dismiss(text)


class Picker(Dialog[Value]):
    """Picks one value from a list, which typing narrows."""

    DEFAULT_CSS = "Picker > VerticalGroup > Reader { max-height: 30vh; margin-bottom: 1; }"
    BINDINGS = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("pageup", "move(-10)", show=False, priority=True),
        Binding("pagedown", "move(10)", show=False, priority=True),
    ]
    AUTO_FOCUS = "Input"

    def __init__(
        self,
        title: str,
        items: Sequence[Item[Value]],
        *,
        above: Sequence[Text] = (),
        wide: bool = False,
    ) -> None:
        super().__init__(title, wide=wide)
        self._items, self._above = items, above
        self._menu: Menu[Value] = Menu()

    def contents(self) -> ComposeResult:
        if self._above:
            yield Reader(self._above)
        yield self._menu
        yield LineInput(placeholder="type to narrow the list")

    def on_mount(self) -> None:
        self._menu.show(self._items)

    def on_input_changed(self, event: LineInput.Changed) -> None:
        words = event.value.casefold().split()
        found, is_match = [], True
        for item in self._items:
            # A row with no value holds details of the one above it.
            if item.value is not None:
                is_match = all(word in item.text.plain.casefold() for word in words)
            if is_match:
                found.append(item)
        self._menu.show(found)

    def action_move(self, by: int) -> None:
        self._menu.action_move(by)

    @on(LineInput.Submitted)
    @on(Menu.Chosen)
    def _pick(self) -> None:
        if self._menu.value is not None:
            self.dismiss(self._menu.value)


class Viewer(Dialog[None]):
    """Shows a long text in full."""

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
        yield StatusLine()

    def on_searchable_said(self, event: SearchableReader.Said) -> None:
        self.query_one(StatusLine).say(event.text)

    def action_copy(self) -> None:
        shown = "\n".join(line.plain for line in self._lines)
        self.query_one(StatusLine).say(
            copy(self.app, shown if self._exact is None else self._exact)
        )


def copy(app: App[object], text: str) -> str:
    """Sends `text` to the clipboard, and returns a note. A terminal never confirms the copy."""
    app.copy_to_clipboard(text.encode("utf-8", "backslashreplace").decode())
    return f"Sent {plural(len(text), 'character')} to the terminal's clipboard"


def error_viewer(error: UsageError) -> Viewer:
    traceback = [Text(), *text_lines(error.traceback.rstrip())] if error.traceback else []
    return Viewer("Error", [*text_lines(error.message, style="bold red"), *traceback])
