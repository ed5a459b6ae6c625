"""The events up to the selected checkpoint, and those of a running step as they come."""

import asyncio

from rich.text import Text
from textual import work
from textual.binding import Binding

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, ModelEvent, Task, TokenEvent
from graphdebug.core.text import one_line, plural
from graphdebug.debugger.queries.descriptions import describe_event, describe_place
from graphdebug.debugger.queries.tasks import TaskRun
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.render.values import value_in_one_line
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


_FIRST_PAGE, _LATER_PAGE = 100, 1_000
_MAX_HELD = 500_000
_STREAM_TAIL = 400
_SEARCHED_AT_ONCE = 200
_SEARCHED_CHARACTERS = 2_000

StepEvent = tuple[int | None, Event]
"""An event with its step, or with None while its step is running."""


class Timeline:
    """The events that led to a checkpoint. The newest are read first, and the rest when wanted."""

    def __init__(self) -> None:
        self.first_step = 0
        self.shows_running = True
        self.words: list[str] = []
        self.task: Task | None = None
        """The task whose events alone are shown."""
        self.has_seen_tasks = False
        self._stored: list[tuple[int, Event]] = []
        self._running: list[Event] = []
        self._streams: dict[tuple[str, Task | None], str] = {}
        self._matches: list[int] = []
        self._searched = 0
        self._running_matches: list[Event] = []
        self._running_searched = 0
        self._end: Checkpoint | None = None
        self._history: History | None = None

    def __len__(self) -> int:
        return len(self._matches if self.words else self._stored) + len(self._unstored())

    def __getitem__(self, index: int) -> StepEvent:
        stored = len(self._matches if self.words else self._stored)
        if index >= stored:
            return None, self._unstored()[index - stored]
        return self._stored[self._matches[index] if self.words else index]

    @property
    def is_searching(self) -> bool:
        unsearched = self._searched < len(self._stored) or self._running_searched < len(
            self._running
        )
        return bool(self.words) and (unsearched or self.first_step > 0)

    def note(self, event: Event) -> None:
        if self.task and not self.task.holds(event.task):
            return
        if isinstance(event, TokenEvent):
            said = self._streams.get((event.node, event.task), "") + event.text
            self._streams[event.node, event.task] = said[-_STREAM_TAIL:]
        else:
            self._running.append(event)
            if self.words:
                self._search_running(1)
            if isinstance(event, ModelEvent):
                self._streams.pop((event.node, event.task), None)

    def end_streams(self) -> None:
        self._streams = {}

    def commit(
        self, loaded: LoadedCheckpoint, parent: LoadedCheckpoint | None, events: list[Event]
    ) -> None:
        """Replaces the running step's events with those that were stored."""
        self._running, self._streams = [], {}
        self._running_matches, self._running_searched = [], 0
        self.has_seen_tasks |= bool(loaded.checkpoint.tasks)
        if self.shows_running and not self.task and self._end == (parent and parent.checkpoint):
            self._end = loaded.checkpoint
            self._stored += [(loaded.checkpoint.step, event) for event in events]
            if len(self._stored) > _MAX_HELD:
                self._end = None

    async def move_to(
        self, history: History, checkpoint: Checkpoint, only: TaskRun | None = None
    ) -> bool:
        """Reads the newest page of events up to `checkpoint`. Returns True if the end moved."""
        self._history = history
        task = only.task if only else None
        if checkpoint == self._end and task is self.task:
            return False
        first = max(checkpoint.step - _FIRST_PAGE + 1, 0)
        if only:
            first, self._stored = 0, [each for each in only.events if each[0] <= checkpoint.step]
        else:
            self._stored = await history.events(checkpoint.branch, first, checkpoint.step)
        self._end, self.first_step, self.task = checkpoint, first, task
        self.has_seen_tasks |= any(event.task for _, event in self._stored[-_LATER_PAGE:])
        self.narrow(self.words)
        return True

    async def read_earlier(self) -> int:
        """Reads the previous page. Returns the number of events that it added at the start."""
        end, stored, last = self._end, self._stored, self.first_step - 1
        if not (self._history and end and last >= 0):
            return 0
        first = max(last - _LATER_PAGE + 1, 0)
        earlier = await self._history.events(end.branch, first, last)
        if self._stored is not stored or last != self.first_step - 1:
            return 0
        self._stored[:0], self.first_step = earlier, first
        self.narrow(self.words)
        return len(earlier)

    def narrow(self, words: list[str]) -> None:
        """Sets the words that an event must contain. `search` then finds the matches."""
        self.words, self._matches, self._searched = words, [], 0
        self._running_matches, self._running_searched = [], 0

    async def search(self) -> None:
        """Does one slice of the search. Call it until `is_searching` is False."""
        if self.first_step:
            await self.read_earlier()
        else:
            some = range(self._searched, min(self._searched + _SEARCHED_AT_ONCE, len(self._stored)))
            self._matches += [index for index in some if self._is_match(self._stored[index][1])]
            self._searched = some.stop
            self._search_running(_SEARCHED_AT_ONCE)
        await asyncio.sleep(0)

    def _search_running(self, count: int) -> None:
        some = self._running[self._running_searched : self._running_searched + count]
        self._running_matches += filter(self._is_match, some)
        self._running_searched += len(some)

    def _unstored(self) -> list[Event]:
        if not self.shows_running:
            return []
        tokens = [TokenEvent(n, text, task=task) for (n, task), text in self._streams.items()]
        if self.words:
            tokens = list(filter(self._is_match, tokens))
        events = self._running_matches if self.words else self._running
        return [*events, *tokens] if tokens else events

    def _is_match(self, event: Event) -> bool:
        place = describe_place(event.node, event.task)
        details = describe_event(event, _SEARCHED_CHARACTERS, value_in_one_line)
        text = f"{event.kind} {place} {details}".casefold()
        return all(word in text for word in self.words)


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
        return text + Text(describe_event(event, self.room, value_in_one_line))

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
