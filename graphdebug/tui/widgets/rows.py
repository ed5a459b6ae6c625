"""Lists of any length, with a cursor."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from graphdebug.tui.widgets.line_view import LineView

_FOCUSED = Style(reverse=True, bold=True, dim=False)
_FAR = 2**62


class Rows(LineView):
    """The base of the list widgets. A subclass defines `text_of`, and may override the hooks."""

    DEFAULT_CSS = "Rows > .rows--cursor { color: $foreground; background: $background; }"
    COMPONENT_CLASSES = {"rows--cursor"}
    BINDINGS = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move(-{_FAR})", "First", show=False),
        Binding("end", f"move({_FAR})", "Last", show=False),
        Binding("enter", "choose", "Open", show=False),
    ]

    count = 0
    cursor = 0

    def text_of(self, index: int) -> Text:
        raise NotImplementedError

    def takes_cursor(self, index: int) -> bool:
        return True

    def moved(self) -> None:
        """Runs after the user moves the cursor."""

    def chosen(self) -> None:
        """Runs when the user presses Enter on the cursor's row."""

    def clicked(self, *, again: bool) -> None:
        """Runs after a click moves the cursor. `again` means that it was on that row already."""
        if again:
            self.chosen()

    def set_count(self, count: int) -> None:
        self.count = count
        self.cursor = max(min(self.cursor, count - 1), 0)
        self.virtual_size = Size(0, count)
        self.refresh()

    def put_cursor(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        self.bring_into_view(self.cursor, self.cursor)
        self.refresh()

    def bring_into_view(self, first: int, last: int) -> None:
        """Scrolls to show these rows. If they don't all fit, it shows `last`."""
        height = max(self.scrollable_content_region.height, 1)
        top = max(min(self.scroll_offset.y, first, self.count - height), last - height + 1, 0)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if index >= self.count:
            return self.strip_of(Text())
        style = None
        if index == self.cursor and self.shows_cursor:
            style = self.get_component_rich_style("rows--cursor") + _FOCUSED
        return self.strip_of(self.text_of(index), style)

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus

    def action_move(self, by: int) -> None:
        goal = max(min(self.cursor + by, self.count - 1), 0)
        onward = range(goal, self.count) if by > 0 else range(goal, -1, -1)
        back = range(goal, -1, -1) if by > 0 else range(goal, self.count)
        if self.count:
            found = (index for way in (onward, back) for index in way if self.takes_cursor(index))
            self.put_cursor(next(found, self.cursor))
            self.bring_into_view(min(goal, self.cursor), self.cursor)
            self.moved()

    def action_page(self, by: int) -> None:
        self.action_move(by * max(self.scrollable_content_region.height - 1, 1))

    def action_choose(self) -> None:
        if self.count and self.takes_cursor(self.cursor):
            self.chosen()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        index = offset.y + self.scroll_offset.y if offset is not None else self.count
        if index < self.count and self.takes_cursor(index):
            again = index == self.cursor
            self.put_cursor(index)
            self.moved()
            self.clicked(again=again)


Value = TypeVar("Value")


class Item(NamedTuple, Generic[Value]):
    text: Text
    value: Value | None = None
    """None for a heading."""


class Menu(Rows, Generic[Value]):
    """Rows that each stand for a value, under headings.

    Unlike Textual's OptionList, it does not measure rows that are out of sight.
    """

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
