"""The state as a tree, with what the selected step added (+), changed (~) and removed (-)."""

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from graphdebug.core.chat import content_text, is_conversation, message_type
from graphdebug.core.events import Task
from graphdebug.core.paths import GLOBALS, MISSING, STORE
from graphdebug.core.text import one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.queries.descriptions import describe_place, short
from graphdebug.debugger.queries.search import places_of
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.models.inspection import Inspection, Mark, StateRow, ValueLocation
from graphdebug.tui.render.values import SPEAKER_STYLES, tool_calls_of
from graphdebug.tui.run.keys import action
from graphdebug.tui.widgets.rows import Rows
from graphdebug.tui.widgets.searchable import Searchable

_MARKS: dict[Mark, tuple[str, str]] = {
    "": (" ", ""),
    "added": ("+", "green"),
    "changed": ("~", "yellow"),
    "removed": ("-", "red"),
}
_SHORT_VALUE = 16


class Inspector(Rows, Searchable):
    BINDINGS = [
        Binding("v", action("viewing.view_value"), "View", tooltip="Show the whole value."),
        Binding("y", action("viewing.copy_value"), "Copy", tooltip="Copy the value."),
        Binding(
            "w",
            action("browsing.who_wrote"),
            "Who wrote",
            tooltip="List the steps that changed the value. Enter goes to one, or to its line.",
        ),
        Binding("right,l", "unfold(True)", "Unfold", show=False),
        Binding("left,h", "unfold(False)", "Fold", show=False),
    ]

    class Listed(Message):
        """The number of rows has changed."""

    def __init__(self) -> None:
        super().__init__()
        self._inspection = Inspection()
        self._loaded: LoadedCheckpoint | None = None
        self._before: LoadedCheckpoint | None = None
        self._rows: list[tuple[StateRow, bool]] = []
        """Each state row, and whether this line shows its old value."""
        self.set_titles("State")

    @property
    def row(self) -> StateRow | None:
        return self._rows[self.cursor][0] if self._rows else None

    @property
    def has_more_than_messages(self) -> bool:
        loaded = self._loaded
        values = (loaded.state | loaded.beside_state).values() if loaded else []
        return any(value not in (None, [], {}) and not is_conversation(value) for value in values)

    def show(
        self, loaded: LoadedCheckpoint, before: LoadedCheckpoint | None, *, folds_messages: bool
    ) -> None:
        if loaded is self._loaded and folds_messages == self._inspection.folds_messages:
            return
        self._inspection.folds_messages = folds_messages
        has_jumped = before is not self._loaded
        self._loaded, self._before = loaded, before
        title = f"State · step {loaded.checkpoint.step}"
        is_stubbed = any(stub.used_at for stub in loaded.checkpoint.stubs)
        self.set_titles(f"{title} · after a stub" if is_stubbed else title)
        self._list()
        if self.has_focus:
            return
        if marked := self._marked():
            self.cursor = marked[0]
            self._show_marked()
        elif has_jumped:
            self.put_cursor(0)

    def narrow(self, task: Task | None) -> None:
        """Leaves out the subgraphs of the other tasks, from the next `show`."""
        if task != self._inspection.task:
            self._inspection.task, self._loaded = task, None

    def matches(self) -> list[ValueLocation]:
        if not (loaded := self._loaded):
            return []
        states = {scope: loaded.scopes[scope] for scope in self._inspection.scopes_of(loaded)}
        states |= {"": loaded.state, **loaded.beside_state}
        return [
            ValueLocation(scope, path)
            for scope, state in states.items()
            for path, _ in places_of(self.wanted, state)
        ]

    def show_match(self, match: ValueLocation) -> None:
        self._inspection.reveal(match)
        while True:
            self._list()
            rows = [row for row, _ in self._rows]
            found = [n for n, row in enumerate(rows) if row.location == match and not row.left_out]
            around = [row for row in rows if row.left_out and row.location.holds(match)]
            if found or not around:
                self.put_cursor(found[0] if found else self.cursor)
                return
            self._inspection.show_more(around[-1].location)

    def on_resize(self) -> None:
        if self.has_focus:
            self.put_cursor(self.cursor)
        self._show_marked()

    def text_of(self, index: int) -> Text:
        row, is_old = self._rows[index]
        indent = "  " * row.depth
        if row.left_out:
            return Text(f"   {indent}… {row.left_out:,} more", "dim")
        if is_old:
            return Text(f"     {indent}was {short(row.before)}", "dim")
        glyph, style = _MARKS[row.mark]
        fold = " "
        if row.has_items:
            fold = "▾" if row.is_open else "▸"
        text = Text.assemble((glyph, f"bold {style}"), indent, (f"{fold} ", "dim"))
        if not row.location.path:
            return text + Text(self._name_of(row.location.scope), "bold cyan")
        if message_type(row.shown) and isinstance(row.location.path[-1], int):
            return text + _message(row.shown)
        text.append(one_line(str(row.location.path[-1]), 60) + "  ", style or "cyan")
        if row.is_open or is_conversation(row.shown):
            count = plural(len(row.shown), "key" if isinstance(row.shown, dict) else "item")
            return text + Text(count, "dim")
        if row.mark == "changed" and not _has_old_row(row):
            text.append(f"{short(row.before)} → ", "dim")
        return text + Text(short(row.shown), "dim" if row.value is MISSING else "")

    def chosen(self) -> None:
        row = self._rows[self.cursor][0]
        if row.left_out:
            self._inspection.show_more(row.location)
            self._list()
        elif row.has_items and (row.is_open or not message_type(row.shown)):
            self.action_unfold(not row.is_open)
        else:
            self.call_later(self.run_action, action("viewing.view_value"))

    def action_unfold(self, is_open: bool) -> None:
        if (row := self.row) is None:
            return
        if row.has_items and row.is_open != is_open:
            self._inspection.set_open(row.location, is_open)
            self._list()
        elif not is_open:
            above = range(self.cursor, -1, -1)
            parents = (index for index in above if self._rows[index][0].depth < row.depth)
            self.put_cursor(next(parents, self.cursor))

    def _name_of(self, scope: str) -> str:
        task = self._loaded.task_of(scope) if self._loaded else None
        place = describe_place(scope.partition("#")[0], task) if task else one_line(scope)
        return {STORE: "long-term store", GLOBALS: "globals"}.get(scope, f"inside {place}")

    def _list(self) -> None:
        assert self._loaded
        kept = self.row
        self._rows = [
            (row, is_old)
            for row in self._inspection.rows(self._loaded, self._before)
            for is_old in ((False, True) if _has_old_row(row) else (False,))
        ]
        if len(self._rows) != self.count:
            self.post_message(self.Listed())
        self.set_count(len(self._rows))
        same = (
            n for n, (row, _) in enumerate(self._rows) if kept and row.location == kept.location
        )
        self.cursor = next(same, self.cursor)

    def _marked(self) -> list[int]:
        return [index for index, (row, _) in enumerate(self._rows) if row.mark]

    def _show_marked(self) -> None:
        if not self.has_focus and (marked := self._marked()):
            self.bring_into_view(0, marked[-1])
            if self._rows[marked[-1]][0].depth == 0:
                self.bring_into_view(marked[0], marked[0])


def _has_old_row(row: StateRow) -> bool:
    """Returns True if the old value needs its own row. A short one shares the new one's."""
    is_open_and_alike = row.is_open and type(row.before) is type(row.value)
    if row.mark != "changed" or is_open_and_alike or is_conversation(row.value):
        return False
    return row.is_open or bool(message_type(row.value)) or len(short(row.before)) > _SHORT_VALUE


def _message(message: Json) -> Text:
    speaker = message_type(message) or ""
    said = one_line(content_text(message["content"]), 300)
    calls = one_line(" ".join(f"→ {call}" for call in tool_calls_of(message)), 300)
    return Text.assemble(
        (f"{speaker:<5} ", SPEAKER_STYLES.get(speaker, "bold")),
        said,
        " " if said else "",
        (calls, "magenta"),
    )
