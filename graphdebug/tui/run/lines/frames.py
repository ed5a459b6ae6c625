"""The variables at the selected line, and the calls that have led to it."""

from rich.text import Text
from textual.binding import Binding

from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import same
from graphdebug.debugger.lines import words
from graphdebug.debugger.lines.model import Line
from graphdebug.debugger.lines.origins import Assignment, assignments_of, whole_value
from graphdebug.tui.widgets.rows import Rows

_MAX_OLD_VALUE = 24


class LocalsPane(Rows):
    """The variables at a line: first those it added (+) or changed (~), then those it read."""

    BINDINGS = [Binding("enter", "screen.view_value", "View", tooltip="Show the whole value.")]

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Assignment] = []
        self._changed = 0
        self._line: Line | None = None

    @property
    def selected(self) -> Assignment | None:
        return self._rows[self.cursor] if self._rows else None

    def show(self, line: Line, picked: Assignment | None = None) -> None:
        """The cursor goes to `picked`, or to the line's first change, or stays on its name."""
        kept, rows = picked or self.selected, assignments_of(line)
        self._line, self._changed = line, len(rows)
        paths = {each.path for each in rows}
        rows += [picked] if picked and picked.path not in paths else []
        read, named = {path[0] for path in line.statement.reads}, line.statement.globals
        notes = sorted(line.variables(), key=lambda n: (n.name not in read, n.name in named))
        listed = {each.path for each in rows}
        rows += [whole_value(n) for n in notes if (n.name,) not in listed]
        self._rows, keeps = rows, kept and (picked or not self._changed)
        self.set_count(len(rows))
        places = (n for n, each in enumerate(rows) if kept and keeps and each.path == kept.path)
        self.put_cursor(next(places, 0))
        self.set_titles("Locals", "cut: a long loop" if line.cut == "brief" else "")

    def text_of(self, index: int) -> Text:
        row, is_changed = self._rows[index], index < self._changed
        is_new = row.before is MISSING
        mark, style = " ", ""
        if is_changed:
            mark, style = ("+", "green") if is_new else ("~", "yellow")
        is_picked = index == self.cursor and not self.has_focus
        text = Text.assemble((mark, f"bold {style}"), ("›" if is_picked else " ", "bold"))
        if self._line and row.path[0] in self._line.statement.globals:
            text.append("global ", "dim")
        text.append(f"{one_line(row.name, self.room // 2)}  ", f"bold {style or 'cyan'}")
        is_old = self._line and self._line.cut == "brief" and row.note.line is not self._line
        if is_old and isinstance(row.value, dict | list):
            text.append(f"as of line {row.note.line.index + 1:,}: ", "dim")
        text.append(words.describe_new_value(row, self.room), style)
        if is_changed and not is_new and not same(row.before, row.value):
            text.append(f"  was {brief(row.before, _MAX_OLD_VALUE)}", "dim")
        return text


class StackPane(Rows):
    BINDINGS = [Binding("enter", "screen.go_to_caller", "Go", tooltip="Select that call's line.")]

    def __init__(self) -> None:
        super().__init__()
        self.stack: list[Line] = []
        self.set_titles("Stack")

    def show(self, line: Line) -> None:
        self.stack = list(line.stack())
        self.set_count(len(self.stack))
        self.put_cursor(0)

    def text_of(self, index: int) -> Text:
        line = self.stack[index]
        name = one_line(line.statement.function)
        place = words.describe_position(line)
        if len(name) + len(place) >= self.room:
            place = f":{line.statement.line}"
        return Text.assemble((name, "" if index else "bold"), (f" {place}", "dim"))
