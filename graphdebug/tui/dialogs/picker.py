"""Picks one value from a list, which typing narrows."""

from collections.abc import Sequence

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.widgets.line_input import LineInput
from graphdebug.tui.widgets.menu import Item, Menu, Value
from graphdebug.tui.widgets.reader import Reader


class Picker(Dialog[Value]):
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
            found += [item] * is_match
        self._menu.show(found)

    def action_move(self, by: int) -> None:
        self._menu.action_move(by)

    @on(LineInput.Submitted)
    @on(Menu.Chosen)
    def _pick(self) -> None:
        if self._menu.value is not None:
            self.dismiss(self._menu.value)
