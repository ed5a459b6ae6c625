"""The events that led to a checkpoint. The newest are read first, and the rest when wanted."""

import asyncio

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, ModelEvent, Task, TokenEvent
from graphdebug.debugger.queries.descriptions import describe_event, describe_place
from graphdebug.debugger.queries.tasks import TaskRun
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint

_FIRST_PAGE, _LATER_PAGE = 100, 1_000
_MAX_HELD = 500_000
_STREAM_TAIL = 400
_SEARCHED_AT_ONCE = 200
_SEARCHED_CHARACTERS = 2_000

StepEvent = tuple[int | None, Event]
"""An event with its step, or with None while its step is running."""


class Timeline:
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
        text = f"{event.kind} {place} {describe_event(event, _SEARCHED_CHARACTERS)}".casefold()
        return all(word in text for word in self.words)
