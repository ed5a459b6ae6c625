"""A scrolling view that asks for each line as it comes into sight."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.scroll_view import ScrollView
from textual.strip import Strip

from graphdebug.core.text import one_line


class LineView(ScrollView, can_focus=True):
    DEFAULT_CSS = """
    LineView {
        background: transparent;
        overflow: hidden auto;
        scrollbar-size: 1 1;
        scrollbar-background: transparent;
        scrollbar-color: $foreground 25%;
    }
    """
    ALLOW_SELECT = False

    title = ""
    _subtitle = ""

    @property
    def room(self) -> int:
        """The columns that a line may fill."""
        return max(self.scrollable_content_region.width, 1)

    def strip_of(self, text: Text, style: Style | None = None) -> Strip:
        """Returns one line, cut or padded to fit."""
        text = text.copy()
        text.truncate(self.room, overflow="ellipsis", pad=True)
        # Text leaves out its own style when it has no spans.
        base = self.rich_style + self.app.console.get_style(text.style)
        return Strip(Segment.apply_style(text.render(self.app.console), base, style))

    def set_titles(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != (self.title, self._subtitle):
            self.title, self._subtitle = title, subtitle
            self.border_title = Text(one_line(title))
            self.border_subtitle = Text(one_line(subtitle)) if subtitle else None

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
