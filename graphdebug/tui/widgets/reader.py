"""Wrapped text of any length."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from graphdebug.tui.widgets.line_view import LineView


class Reader(LineView):
    """A view of wrapped lines. They must be printable, and hold no newline or tab."""

    def __init__(self, lines: Sequence[Text] = (), *, start: int = 0, id: str | None = None):
        """`start` is a line to bring into view."""
        super().__init__(id=id)
        self._lines, self._start = lines, start
        self._rows: list[tuple[Text, int, int, int]] = []
        self._wrapped_at = 0

    def show(self, lines: Sequence[Text]) -> None:
        self._lines, self._wrapped_at = lines, 0
        self.scroll_home(animate=False, immediate=True)
        self._wrap(self.size.width)
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._wrap(width)
        return len(self._rows)

    def on_resize(self) -> None:
        self._wrap(self.size.width)
        if self._start:
            self.show_line(self._start)
            self._start = 0

    def show_line(self, index: int, column: int = 0) -> None:
        line = self._lines[index]
        rows = (n for n, each in enumerate(self._rows) if each[0] is line and each[3] >= column)
        self.scroll_to(y=next(rows, 0) - self.size.height // 2, animate=False)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if index >= len(self._rows):
            return self.strip_of(Text())
        return self.strip_of(_piece(*self._rows[index]))

    def _wrap(self, width: int) -> None:
        # A column is left for the scrollbar, whether or not there turns out to be one.
        width = width - 1
        if width > 4 and width != self._wrapped_at:
            self._wrapped_at = width
            self._rows = [(line, *row) for line in self._lines for row in _rows(line.plain, width)]
            self.virtual_size = Size(0, len(self._rows))


def wrapped(lines: Sequence[Text], width: int, hanging: int) -> Iterator[Text]:
    """Yields the rows of `lines`. A line's later rows have an indent of at least `hanging`."""
    return (_piece(line, *row) for line in lines for row in _rows(line.plain, width, hanging))


def _piece(line: Text, indent: int, start: int, end: int) -> Text:
    return Text(" " * indent, line.style).append_text(line[start:end])


def _rows(text: str, width: int, hanging: int = 0) -> Iterator[tuple[int, int, int]]:
    """Yields the indent, start and end of each wrapped row. All keep the line's indent."""
    hanging = min(max(len(text) - len(text.lstrip(" ")), hanging), width // 2)
    start = indent = 0
    while True:
        room = width - indent
        end = start + room
        while (excess := cell_len(text[start:end]) - room) > 0:
            end -= (excess + 1) // 2
        if end >= len(text):
            yield indent, start, len(text)
            return
        space = text.rfind(" ", start + room // 3, end + 1)
        yield indent, start, end if space < 0 else space
        start, indent = end if space < 0 else space + 1, hanging
