"""The events up to the selected checkpoint, and those of a running step as they come."""

from rich.text import Text
from textual import work
from textual.binding import Binding

from graphdebug.core.events import TokenEvent
from graphdebug.core.text import one_line, plural
from graphdebug.debugger.queries.descriptions import describe_event
from graphdebug.tui.models.timeline import StepEvent, Timeline
from graphdebug.tui.run.keys import action
from graphdebug.tui.widgets.rows import Rows

TRACE_RESULT = Binding(
    "w",
    action("lines.trace_result"),
    "Where from",
    show=False,
    tooltip="Open the line that made a tool's result.",
)

_STYLES = {
    "node": "green",
    "model": "blue",
    "token": "blue",
    "tool": "magenta",
    "effect": "magenta",
    "call": "magenta",
    "held": "bold magenta",
    "interrupt": "yellow",
    "decision": "bold yellow",
    "edit": "bold yellow",
    "warning": "bold yellow",
    "notice": "yellow",
    "retry": "yellow",
    "dropped": "bold red",
    "error": "bold red",
}
_ROOM_FOR_STEPS = 60


class EventLog(Rows):
    BINDINGS = [TRACE_RESULT]

    def __init__(self) -> None:
        super().__init__()
        self.timeline = Timeline()
        self.tokens = 0
        self._is_searching = False
        self.set_titles("Events")

    @property
    def event(self) -> StepEvent | None:
        index = self.cursor - self._rows_above
        return self.timeline[index] if 0 <= index < len(self.timeline) else None

    def show(self, *, to_end: bool = False) -> None:
        self._recount(to_end=to_end)
        if self.timeline.is_searching and not self._is_searching:
            self._is_searching = True
            self._search()

    def narrow(self, text: str) -> None:
        self.timeline.narrow(text.casefold().split())
        self.show(to_end=True)

    def text_of(self, index: int) -> Text:
        if index < self._rows_above:
            return Text(f"… {plural(self.timeline.first_step, 'earlier step')}", "dim")
        if index - self._rows_above >= len(self.timeline):
            return Text()
        step, event = self.timeline[index - self._rows_above]
        style = _STYLES.get(event.kind, "cyan")
        if self.room >= _ROOM_FOR_STEPS:
            text = Text.assemble((f"{'' if step is None else step:>3} ", "dim"))
            text.append(f"{event.kind:<10}", style)
        else:
            text = Text.assemble((f"{event.kind} ", style))
        if event.node and event.kind != "warning":  # A warning starts with its node.
            text.append(f"{one_line(event.node, max(self.room // 3, 14))} ", "bold")
        if event.task and event.task != self.timeline.task:
            label = one_line(event.task.label, max(self.room // 5, 10))
            text.append(f"#{event.task.number} {label}".rstrip() + " ", "cyan")
        if isinstance(event, TokenEvent):
            room = max(self.room - text.cell_len - 1, 1)
            return text + Text(one_line(event.text[-room:], 400)[-room:] + "▌")
        return text + Text(describe_event(event, self.room))

    def moved(self) -> None:
        if self.cursor < self._rows_above:
            self._read_earlier()

    def chosen(self) -> None:
        self.call_later(self.run_action, action("viewing.view_event"))

    def on_resize(self) -> None:
        if not self.has_focus:
            self.put_cursor(self.count)

    @property
    def _rows_above(self) -> int:
        return int(self.timeline.first_step > 0)

    def _recount(self, *, to_end: bool = False) -> None:
        is_at_end = self.scroll_offset.y >= self.max_scroll_y and self.cursor >= self.count - 1
        self.set_count(len(self.timeline) + self._rows_above)
        if to_end or is_at_end:
            self.put_cursor(self.count)
        words = " ".join(self.timeline.words)
        found = "searching…" if self.timeline.is_searching else f"{len(self.timeline):,} found"
        title = f"Events · {self.timeline.task}" if self.timeline.task else "Events"
        self.set_titles(
            one_line(f"{title} · /{words} · {found}" if words else title),
            plural(self.tokens, "token") if self.tokens else "",
        )

    @work
    async def _read_earlier(self) -> None:
        added = await self.timeline.read_earlier()
        self.set_count(len(self.timeline) + self._rows_above)
        self.put_cursor(self.cursor + added)

    @work
    async def _search(self) -> None:
        try:
            while self.timeline.is_searching:
                await self.timeline.search()
        finally:
            self._is_searching = False
        self._recount(to_end=True)
