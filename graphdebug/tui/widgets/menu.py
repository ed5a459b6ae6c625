"""Rows that each stand for a value, under headings."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.text import Text
from textual.geometry import Size
from textual.message import Message

from graphdebug.tui.widgets.rows import Rows

Value = TypeVar("Value")


class Item(NamedTuple, Generic[Value]):
    text: Text
    value: Value | None = None
    """None for a heading."""


class Menu(Rows, Generic[Value]):
    """Unlike Textual's OptionList, it does not measure rows that are out of sight."""

    class Chosen(Message):
        pass

    items: Sequence[Item[Value]] = ()

    @property
    def value(self) -> Value | None:
        return self.items[self.cursor].value if self.items else None

    @property
    def shows_cursor(self) -> bool:
        return self.value is not None

    def show(self, items: Sequence[Item[Value]]) -> None:
        """Replaces the items. The cursor stays on its value, if that is still there."""
        values, kept = [item.value for item in items], self.value
        self.items = items
        self.set_count(len(items))
        first = next((index for index, value in enumerate(values) if value is not None), 0)
        self.cursor = values.index(kept) if kept is not None and kept in values else first
        self.refresh(layout=True)
        self.call_after_refresh(self.put_cursor_back)

    def put_cursor_back(self) -> None:
        self.bring_into_view(0, self.cursor)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        # A dialog would size itself for all the rows, in spite of a max-height.
        return max(min(self.count, viewport.height * 45 // 100), 1)

    def text_of(self, index: int) -> Text:
        return self.items[index].text

    def takes_cursor(self, index: int) -> bool:
        return self.items[index].value is not None

    def chosen(self) -> None:
        self.post_message(self.Chosen())

    def clicked(self, *, again: bool) -> None:
        self.chosen()
