"""A form's two focusable controls: a row of options, and a box to type in."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.widget import Widget
from textual.widgets import TextArea

from graphdebug.core.text import one_line

_GAP = "  "


class ChoiceRow(Widget, can_focus=True):
    """Numbered options that flow across lines. None is chosen at first."""

    DEFAULT_CSS = """
    ChoiceRow {
        width: 1fr;
        height: auto;
        text-wrap: nowrap;
        text-overflow: ellipsis;
    }
    ChoiceRow > .options--chosen {
        color: $text-accent;
        text-style: bold;
    }
    """
    COMPONENT_CLASSES = {"options--chosen"}
    BINDINGS = [
        Binding("right", "shift(1)", "Next choice", show=False),
        Binding("left", "shift(-1)", "Previous choice", show=False),
        Binding("backspace,delete", "clear", "Clear the choice", show=False),
    ]

    @dataclass
    class Changed(Message):
        options: "ChoiceRow"
        was_clicked: bool

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._labels = [one_line(label, 120) for label in labels]
        self.chosen: int | None = None

    def choose(self, index: int | None, *, was_clicked: bool = False) -> None:
        self.chosen = index
        self.refresh()
        self.post_message(self.Changed(self, was_clicked))

    @property
    def chosen_region(self) -> Region | None:
        """The line of the chosen option, within this widget."""
        if self.chosen is None:
            return None
        ends = list(accumulate(map(len, self._lines(self.size.width))))
        return Region(0, bisect_right(ends, self.chosen), self.size.width, 1)

    def action_shift(self, by: int) -> None:
        if self.chosen is None:
            self.choose(0 if by > 0 else len(self._labels) - 1)
        else:
            self.choose((self.chosen + by) % len(self._labels))

    def action_clear(self) -> None:
        self.choose(None)

    def choose_by_digit(self, digit: str) -> bool:
        """Chooses the option with this number. Returns False if there is none."""
        if digit not in list("123456789"[: len(self._labels)]):
            return False
        self.choose(int(digit) - 1)
        return True

    def on_click(self, event: events.Click) -> None:
        if (index := event.style.meta.get("option")) is not None:
            self.choose(index, was_clicked=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Text:
        return Text("\n").join(Text(_GAP).join(line) for line in self._lines(self.size.width))

    def _lines(self, width: int) -> list[list[Text]]:
        lines: list[list[Text]] = []
        room = 0
        for item in map(self._item, range(len(self._labels))):
            if not lines or cell_len(item.plain) > room:
                lines.append([])
                room = width
            lines[-1].append(item)
            room -= cell_len(item.plain) + len(_GAP)
        return lines

    def _item(self, index: int) -> Text:
        is_chosen = index == self.chosen
        digit = f"{index + 1} " if index < 9 else ""
        item = Text(f"{'●' if is_chosen else '○'} {digit}{self._labels[index]}")
        if is_chosen:
            item.stylize(self.get_component_rich_style("options--chosen", partial=True))
        item.stylize(Style.from_meta({"option": index}))
        return item


class TextBox(TextArea):
    """One line that grows as it is filled. Unlike an Input, it keeps all of a pasted text."""

    DEFAULT_CSS = """
    TextBox {
        width: 1fr;
        height: auto;
        max-height: 6;
        padding: 0;
        background: $foreground 8%;
        scrollbar-size-vertical: 1;
    }
    """
    BINDINGS = [Binding("ctrl+j,shift+enter", "new_line", "New line", show=False)]

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.placeholder = Content(one_line(placeholder, 80))

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default()  # It then reaches the form, and sends.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Leaves an arrow key on the first or last line to the form, which moves the focus."""
        if action == "cursor_up" and not parameters:
            return not self.navigator.is_first_wrapped_line(self.cursor_location)
        if action == "cursor_down" and not parameters:
            return not self.navigator.is_last_wrapped_line(self.cursor_location)
        return True

    def action_new_line(self) -> None:
        self.insert("\n")

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)


class PasswordBox(TextBox):
    def get_line(self, line_index: int) -> Text:
        return Text("•" * len(self.document.get_line(line_index)), end="", no_wrap=True)
