"""The source around the selected line, with the calls and the values of its function's lines."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.syntax import Syntax
from rich.text import Text
from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip

from graphdebug.core.text import plural, printable
from graphdebug.debugger.lines import origins, words
from graphdebug.debugger.lines.model import Line
from graphdebug.debugger.lines.origins import Assignment, assignments_of
from graphdebug.debugger.lines.step import StepLines
from graphdebug.tui.widgets.reader import wrapped
from graphdebug.tui.widgets.searchable import Searchable

_LOOPS = ("for ", "async for ", "while ")
_MARGIN = 7
_MAX_COLUMNS = 1_000
_MAX_CALLS = 3
_MAX_CALL_ROWS = 2


class SourcePane(Searchable):
    DEFAULT_CSS = "SourcePane > .source--current { background: $primary 30%; }"
    COMPONENT_CLASSES = {"source--current"}
    BINDINGS = [
        Binding("pageup", "scroll_by(-10)", show=False),
        Binding("pagedown", "scroll_by(10)", show=False),
        Binding("down,j", "screen.over(1)", "Line", key_display="↑↓"),
        Binding("up,k", "screen.over(-1)", show=False),
        Binding("right,l", "screen.into", "In", key_display="→"),
        Binding("left,h", "screen.out", "Out", key_display="←"),
        Binding("home", "screen.edge(0)", show=False),
        Binding("end", "screen.edge(-1)", show=False),
    ]

    @dataclass
    class Found(Message):
        change: Assignment

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[StepLines, Line] | None = None
        self._files: dict[str, list[Text]] = {}
        self._found: dict[str, list[Assignment]] = {}
        self._top = 0
        """The number of the first line in sight, or 0 to centre the selected one."""
        self._rows: list[tuple[int, Text]] = []

    def show(self, step: StepLines, line: Line) -> None:
        if not self._shown or step is not self._shown[0]:
            self._files, self._found, self._top = {}, {}, 0
        elif line.frame != self._shown[1].frame:
            self._top = 0
        self._shown = step, line
        self._lay_out(follows=True)
        runs, count = line.runs()
        title = f"{words.describe_position(line)} · {words.describe_lane(line)}"
        self.set_titles(title, f"time {count + 1:,} of {len(runs):,}" if runs[1:] else "")

    def matches(self) -> Sequence[Assignment]:
        if self._shown and self.wanted not in self._found:
            self._found[self.wanted] = list(origins.find(self._shown[0].lines, self.wanted))
        return self._found.get(self.wanted, ())

    def show_match(self, match: Assignment) -> None:
        self.post_message(self.Found(match))

    def action_scroll_by(self, lines: int) -> None:
        self._top = max(self._top + lines, 1)
        self._lay_out(follows=False)

    def on_mouse_scroll_up(self) -> None:
        self.action_scroll_by(-3)

    def on_mouse_scroll_down(self) -> None:
        self.action_scroll_by(3)

    def on_resize(self) -> None:
        self._top = 0
        self._lay_out(follows=True)

    def render_line(self, y: int) -> Strip:
        if not (self._shown and y < len(self._rows)):
            return self.strip_of(Text())
        (number, text), statement = self._rows[y], self._shown[1].statement
        is_current = statement.covers(statement.file, number)
        style = self.get_component_rich_style("source--current").background_style
        return self.strip_of(text, style if is_current else None)

    def _lay_out(self, *, follows: bool) -> None:
        """With `follows`, it scrolls if the selected line would be out of sight, or at an edge."""
        height = self.scrollable_content_region.height
        if not (self._shown and height and self.room > 2 * _MARGIN):
            return
        step, line = self._shown
        source, at = self._highlighted(step, line.statement.file), line.statement.line
        nearest = step.lines.nearest_runs(line)

        past = [run for runs in nearest.values() for run in runs if run.index <= line.index]
        loops = [run for run in past if run.text.startswith(_LOOPS)]

        @functools.cache
        def rows_of(number: int) -> list[Text]:
            began = max((run.index for run in loops if run.statement.line < number), default=0)
            return list(self._rows_of(number, source[number - 1], nearest[number], began))

        def rows_from(top: int) -> list[tuple[int, Text]]:
            numbers = range(top, len(source) + 1)
            return list(islice(((n, row) for n in numbers for row in rows_of(n)), height))

        self._top = min(self._top, len(source))
        self._rows = rows_from(self._top) if self._top else []
        neighbours = {max(at - 1, 1), min(at + 1, len(source))}
        if follows and not neighbours <= {number for number, _ in self._rows}:
            self._top, room_above = min(at, len(source)), height // 2
            while self._top > 1 and (room_above := room_above - len(rows_of(self._top - 1))) >= 0:
                self._top -= 1
            self._rows = rows_from(self._top)
        self.refresh()

    def _rows_of(self, number: int, code: Text, runs: list[Line], began: int) -> Iterator[Text]:
        """Yields the rows of one line of source.

        Values that were set before the index `began` are marked as from an earlier round of a loop.
        """
        assert self._shown
        (step, line), room = self._shown, self.room - _MARGIN
        rows = list(wrapped([code], room, hanging=len(code) - len(code.plain.lstrip()) + 4))
        past = [run for run in runs if run.index <= line.index]
        if (spare := room - rows[-1].cell_len - 3) > 8:
            changes = [
                words.describe_assignment(c, spare) for run in past for c in assignments_of(run)
            ]
            is_old = changes and all(run.index < began for run in past)
            when = "earlier: " if is_old else ""
            rows[-1].append(f"   {when}{', '.join(changes)}", "italic dim")
        arrow = "►" if line in runs else " "
        has_inner_lines = any(run.end > run.index + 1 for run in runs)
        style = "bold yellow" if line in runs else "dim"
        margin = (f"{arrow}{number:>4}{'+' if has_inner_lines else ' '} ", style)
        for index, row in enumerate(rows):
            yield Text.assemble(" " * _MARGIN if index else margin, row)
        calls = [call for run in runs for call in step.calls_at(run)]
        details = [(f"⇄ {words.describe_call(each, 400)}", "cyan") for each in calls[:_MAX_CALLS]]
        if more := len(calls[_MAX_CALLS:]):
            details.append((f"⇄ and {plural(more, 'more call')}. Enter shows all", "cyan"))
        raised = filter(None, (run.note_of("raised") for run in past))
        details += [(f"✗ {words.describe_raised(note, 400)}", "bold red") for note in raised]
        indent = " " * (len(code) - len(code.plain.lstrip()))
        for text, style in details:
            pieces = list(wrapped([Text(indent + text)], room, hanging=len(indent) + 2))
            if rest := [each.plain.strip() for each in pieces[_MAX_CALL_ROWS:]]:
                pieces[_MAX_CALL_ROWS - 1 :] = [pieces[_MAX_CALL_ROWS - 1] + " ".join(["", *rest])]
            yield from (Text.assemble(" " * _MARGIN, (each.plain, style)) for each in pieces)

    def _highlighted(self, step: StepLines, file: str) -> list[Text]:
        if file not in self._files:
            lines = (
                printable(each[:_MAX_COLUMNS]).expandtabs(4) for each in step.lines.sources[file]
            )
            text = Syntax("", "python", theme="ansi_dark").highlight("\n".join(lines))
            self._files[file] = list(text.split("\n", allow_blank=True))
        return self._files[file]
