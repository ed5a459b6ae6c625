"""Search in a view, typed in place as in a pager."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip

from graphdebug.tui.widgets.line_view import LineView
from graphdebug.tui.widgets.reader import Reader


class Searchable(LineView):
    """A view with `/` search. A subclass defines `matches` and `show_match`.

    It posts `Said` with each status line, for its screen to show.
    """

    BINDINGS = [
        Binding("slash", "search", "Search"),
        Binding("n", "next_match(1)", "Next"),
        Binding("N", "next_match(-1)", "Previous", show=False),
        Binding("escape", "end_search", "End search"),
    ]

    @dataclass
    class Said(Message):
        text: str

    wanted = ""
    """The text that is searched for, in lower case."""
    _typed: str | None = None
    _match = 0

    def matches(self) -> Sequence[Any]:
        """Returns the places that hold `wanted`, in order."""
        raise NotImplementedError

    def first_match(self, matches: Sequence[Any]) -> int:
        """Returns the index of the match that a new search starts at."""
        return 0

    def show_match(self, match: Any) -> None:
        raise NotImplementedError

    def search(self, text: str) -> None:
        self.wanted = text.lower()
        self._go(None)

    def strip_of(self, text: Text, style: Style | None = None) -> Strip:
        if self.wanted:
            text = text.copy()
            text.highlight_words([self.wanted], "black on yellow", case_sensitive=False)
        return super().strip_of(text, style)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return bool(self.wanted) if action in ("next_match", "end_search") else True

    def action_search(self) -> None:
        self._type("")

    def action_next_match(self, by: int) -> None:
        self._go(by)

    def action_end_search(self) -> None:
        self.search("")

    async def on_key(self, event: events.Key) -> None:
        if (typed := self._typed) is None:
            return
        event.stop()
        if event.key in ("enter", "escape"):
            self._typed = None
            self.search(typed if event.key == "enter" else "")
        elif event.key == "backspace":
            self._type(typed[:-1])
        elif event.is_printable:
            self._type(f"{typed}{event.character}")

    def on_paste(self, event: events.Paste) -> None:
        if self._typed is not None:
            self._type(self._typed + event.text)

    def on_blur(self) -> None:
        if self._typed is not None:
            self._typed = None
            self.post_message(self.Said(""))

    def _type(self, text: str) -> None:
        self._typed = text
        self.post_message(self.Said(f"Search: {text}▏"))

    def _go(self, by: int | None) -> None:
        matches = self.matches() if self.wanted else ()
        note = f"No match for {self.wanted}" if self.wanted else ""
        if matches:
            wanted = self.first_match(matches) if by is None else self._match + by
            self._match = wanted % len(matches)
            self.show_match(matches[self._match])
            note = f"{self.wanted}: match {self._match + 1:,} of {len(matches):,}"
        elif self.wanted:
            self.wanted = ""
        self.post_message(self.Said(note))
        self.refresh()
        self.refresh_bindings()


class SearchableReader(Reader, Searchable):
    def matches(self) -> list[int]:
        return [n for n, line in enumerate(self._lines) if self.wanted in line.plain.lower()]

    def show_match(self, match: int) -> None:
        self.show_line(match, self._lines[match].plain.lower().find(self.wanted))
