"""Offers a few actions, each on a key of its own. None is selected, so Enter does nothing."""

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.widgets.reader import Reader


class Choose(Dialog[str]):
    """Returns the key that was pressed. With `capitals`, a key's capital is another choice."""

    DEFAULT_CSS = "Choose Reader.above { max-height: 40vh; margin-bottom: 1; }"

    def __init__(
        self, title: str, lines: Sequence[Text], choices: Mapping[str, str], *, capitals: str = ""
    ) -> None:
        super().__init__(title)
        self._lines, self._keys = lines, {*choices, *map(str.upper, choices if capitals else ())}
        self._choices = [Text.assemble((k, "bold yellow"), "  ", v) for k, v in choices.items()]
        self._choices += [Text(capitals, "dim")] * bool(capitals)

    def contents(self) -> ComposeResult:
        above = Reader(self._lines)
        above.add_class("above")
        yield above
        yield Reader(self._choices)

    def on_key(self, event: events.Key) -> None:
        if event.character in self._keys:
            event.stop()
            self.dismiss(event.character)
