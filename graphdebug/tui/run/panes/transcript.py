"""The conversation at the selected checkpoint. It lays out only the messages in sight."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterator, Sequence

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.strip import Strip

from graphdebug.core.chat import message_type
from graphdebug.core.events import Event, ModelEvent, ToolEvent
from graphdebug.core.text import one_line, plural
from graphdebug.tui.models.conversation import ChatStep, Entry, call_behind, unanswered_calls
from graphdebug.tui.render.transcript import entry_lines
from graphdebug.tui.run.keys import action
from graphdebug.tui.run.panes.event_log import TRACE_RESULT
from graphdebug.tui.widgets.reader import wrapped
from graphdebug.tui.widgets.searchable import Searchable

RowPosition = tuple[int, int]
"""An entry's index, and one of its rows."""

_MAX_RESULT_ROWS = 8
_MAX_CACHED = 500
_MOVING_KEYS = ("up", "k", "down", "j", "pageup", "pagedown", "end")


class Transcript(Searchable):
    BINDINGS = [
        Binding(
            "g", action("messages.go_to_message"), "Jump", tooltip="Select the step that made it."
        ),
        Binding("m", action("messages.view_model_call"), "Model", tooltip="Show its model call."),
        Binding(
            "e",
            action("messages.edit_message"),
            "Edit",
            tooltip="Edit it, and replay from its step.",
        ),
        Binding(
            "enter,v",
            action("messages.view_message"),
            "View",
            show=False,
            tooltip="Show it in full.",
        ),
        TRACE_RESULT,
        Binding("y", action("messages.copy_message"), "Copy", show=False, tooltip="Copy its text."),
        Binding(
            "i",
            action("messages.add_message"),
            "Add",
            show=False,
            tooltip="Append a message to the state.",
        ),
        Binding(
            "delete",
            action("messages.delete_message"),
            "Delete",
            show=False,
            tooltip="Delete it from the state.",
        ),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "edge(False)", show=False),
        Binding("end", "edge(True)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.read_events: Callable[[int], Awaitable[Sequence[Event]]] | None = None
        self.has_been_read = asyncio.Event()
        """Clear while only the end of the conversation is shown."""
        self.has_been_read.set()
        self.cursor = 0
        self._step: ChatStep | None = None
        self._entries: Sequence[Entry] = ()
        self._length = 0
        self._top: RowPosition | None = None
        """The first row in sight, or None to keep the last one at the bottom."""
        self._visible: list[tuple[int, Text]] = []
        self._cache: dict[tuple[object, ...], list[Text]] = {}
        self._calls: dict[Entry, ToolEvent | ModelEvent | None] = {}
        self.set_titles("Transcript")

    @property
    def entry(self) -> Entry | None:
        return self._entries[self.cursor] if self._length else None

    def entries_from_cursor(self, by: int) -> Iterator[Entry]:
        """Yields the cursor's entry, and then the later ones, or with -1 the earlier ones."""
        return (self._entries[n] for n in range(self.cursor, self._length if by > 0 else -1, by))

    def show(self, step: ChatStep) -> None:
        if step is (old := self._step):
            return
        self._step, self._entries, self._length = step, step.entries, step.length
        if not step.is_whole:
            self.has_been_read.clear()
        if old and not old.is_whole and old.checkpoint == step.checkpoint:
            added, top = step.length - old.length, self._top
            self.cursor += added
            self._show_from(top and (top[0] + added, top[1]))
            return
        self.action_edge(True)
        if step.said:
            self.pick(step.said[-1])

    def pick(self, entry: Entry) -> None:
        places = (n for n in range(self._length - 1, -1, -1) if self._entries[n] is entry)
        if (index := next(places, self.cursor)) != self.cursor:
            self._put_cursor(index)

    def matches(self) -> list[int]:
        wanted, entries, length = self.wanted, self._entries, self._length
        found = [n for n, entry in enumerate(entries) if wanted in entry.text]
        del found[bisect_right(found, length - 1) :]
        recent = range(max(length - 20, 0), length)
        waiting = (
            n for n in recent if wanted in str(unanswered_calls(entries, n, length) or "").lower()
        )
        return sorted({*found, *waiting})

    def first_match(self, matches: Sequence[int]) -> int:
        return max(bisect_right(matches, self.cursor) - 1, 0)

    def show_match(self, match: int) -> None:
        rows = self._rows(match)
        row = next((n for n, each in enumerate(rows) if self.wanted in each.plain.lower()), 0)
        self.cursor = match
        self._show_from(self._moved((match, row), -(self._height // 2)))

    def action_move(self, by: int) -> None:
        if not self._visible:
            return
        edge = self._visible[0 if by < 0 else -1]
        is_cut = edge[0] == self.cursor and edge[1] is not self._rows(edge[0])[0 if by < 0 else -1]
        if is_cut:
            self._scroll_by(by * max(self._height // 2, 1))
        elif 0 <= self.cursor + by < self._length:
            self._put_cursor(self.cursor + by)

    def action_page(self, by: int) -> None:
        self._scroll_by(by * max(self._height - 1, 1))

    def action_edge(self, is_end: bool) -> None:
        self.cursor = max(self._length - 1, 0) if is_end else 0
        self._show_from(None if is_end else (0, 0))

    async def on_key(self, event: events.Key) -> None:
        """Holds a key that may need the earlier messages, until those are read."""
        if event.key not in _MOVING_KEYS or self.cursor < self._height:
            await self.has_been_read.wait()

    def on_mouse_scroll_up(self) -> None:
        self._scroll_by(-3)

    def on_mouse_scroll_down(self) -> None:
        self._scroll_by(3)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self._visible):
            self.cursor = self._visible[offset.y][0]
            self._show_from(self._top)

    def on_resize(self) -> None:
        self._show_from(self._top)
        if self._visible and not self._visible[0][0] <= self.cursor <= self._visible[-1][0]:
            self._put_cursor(self.cursor)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._visible):
            return self.strip_of(Text())
        index, row = self._visible[y]
        mark = ("▌", "bold cyan" if self.has_focus else "dim") if index == self.cursor else " "
        return self.strip_of(Text.assemble(mark, row) if row else row)

    @property
    def _height(self) -> int:
        return max(self.scrollable_content_region.height, 1)

    def _put_cursor(self, index: int) -> None:
        self.cursor, top = index, self._first_place()
        end = self._moved((index, len(self._rows(index)) - 1), 1 - self._height)
        self._show_from(min(max(top, end), (index, 0)))

    def _scroll_by(self, rows: int) -> None:
        if self._length:
            self._show_from(self._moved(self._first_place(), rows))
            self.cursor = min(max(self.cursor, self._visible[0][0]), self._visible[-1][0])
            self._show_from(self._top)

    def _first_place(self) -> RowPosition:
        last = self._length - 1
        return self._top or self._moved((last, len(self._rows(last)) - 1), 1 - self._height)

    def _moved(self, place: RowPosition, rows: int) -> RowPosition:
        index, row = place[0], place[1] + rows
        while row < 0 and index > 0:
            index -= 1
            row += len(self._rows(index))
        while index < self._length - 1 and row >= len(self._rows(index)):
            row -= len(self._rows(index))
            index += 1
        return index, max(row, 0)

    def _show_from(self, top: RowPosition | None) -> None:
        self._top, self._visible = top, []
        if self._length and self.room > 12:
            first, row = self._first_place()
            for index in range(first, self._length):
                self._visible += [(index, each) for each in self._rows(index)[row:]]
                row = 0
                if len(self._visible) > self._height:
                    break
            if top and len(self._visible) <= self._height:
                self._show_from(None)
                return
            del self._visible[self._height :]
            self.call_later(self._read_calls)
        title, number = "Transcript", "reading earlier steps…"
        if self._step and self._step.is_whole:
            title = f"Transcript · turn {self._step.turn}"
            number = f"{self.cursor + 1:,} of {self._length:,}"
        self.set_titles(title, f"{number} · from step {self.entry.step}" if self.entry else "")
        self.refresh()

    def _rows(self, index: int) -> list[Text]:
        entry, entries = self._entries[index], self._entries
        agent, event = entry.agent, self._calls.get(entry)
        waiting = unanswered_calls(entries, index, self._length)
        wanted = self.wanted if self.wanted in entry.text else ""
        is_first = agent is not None and (index == 0 or entries[index - 1].agent is not agent)
        name = one_line(agent.name, 60) if agent and is_first else ""
        key = (entry, self.room, len(waiting), event is None, wanted, name, index > 0)
        if key not in self._cache:
            if len(self._cache) > _MAX_CACHED:
                self._cache.clear()
            depth = min(agent.depth, 3) if agent else 0
            lines = entry_lines(entry, waiting, event, wanted)
            rows = list(wrapped(lines, max(self.room - 2 - 2 * depth, 8), hanging=2))
            speaker = message_type(entry.message)
            if speaker in ("tool", "system") and len(rows) > _MAX_RESULT_ROWS + 1 and not wanted:
                more = f"  … {plural(len(rows) - _MAX_RESULT_ROWS, 'more line')}. Enter shows all"
                rows[_MAX_RESULT_ROWS:] = [Text(more, "dim")]
            rows = [Text.assemble(("│ " * depth, "cyan"), row) for row in rows]
            if name:
                rows.insert(0, Text("│ " * (depth - 1) + f"╭ {name}", "bold cyan"))
            if speaker == "human" and not agent and index > 0:
                rows.insert(0, Text())  # A blank row sets each turn apart.
            self._cache[key] = rows
        return self._cache[key]

    async def _read_calls(self) -> None:
        """Reads the time, the error and the origin of each result and reply in sight."""
        entries = dict.fromkeys(self._entries[index] for index, _ in self._visible)
        unread = [
            each
            for each in entries
            if message_type(each.message) in ("ai", "tool") and each not in self._calls
        ]
        for entry in unread:
            found = await self.read_events(entry.step) if self.read_events else ()
            self._calls[entry] = call_behind(entry, found)
        if unread:
            self._show_from(self._top)
