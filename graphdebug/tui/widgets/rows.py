"""A list of any length, with a cursor."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.strip import Strip

from graphdebug.tui.widgets.lines import Lines

_FOCUSED = Style(reverse=True, bold=True, dim=False)
_FAR = 2**62


class Rows(Lines):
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
