"""Collects what is recorded during one move, and sends it to the debugger in batches."""

import itertools
import linecache
import marshal
import threading
from collections.abc import Callable
from typing import Any

from graphdebug.core.limits import MAX_SHOWN_VALUES
from graphdebug.core.lines import Lane, LinesRecorded, NoteKind, Statement
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.event_loop import running_task
from graphdebug.worker.lines.copying import ValueCopier
from graphdebug.worker.watching.open_calls import open_call

FULL, SMALL, BRIEF = MAX_SHOWN_VALUES, 300, 30
"""How many values of one variable a line may copy."""
_WORK_OF_A_COPY = 12
_HUGE = 2**63


class LineLog:
    """The lines, notes and values of one move that have not been sent yet.

    Any thread may add to it. That takes no lock, as a finalizer may run at any point.
    """

    def __init__(self, send: Callable[[LinesRecorded], None]) -> None:
        self.numbers = itertools.count(1)
        self.lines: list[Json] = []
        self.notes: list[Json] = []
        self.skipped = 0
        self.work = 0
        """Roughly how many values have been copied."""
        self._values: list[Json] = []
        self._statements: list[Statement] = []
        self._new_lanes: list[Lane] = []
        self._sources: list[Json] = []
        self._secrets: dict[str, str] = {}
        self._known_values: dict[bytes, list[int]] = {}
        self._lanes: dict[object, int] = {}
        self._files: set[str] = set()
        self._send = send
        self._sending = threading.Lock()
        self._is_closed = False
        send(LinesRecorded(is_first=True))

    def add_note(self, line: int, kind: NoteKind, name: Json, value: Json = None) -> None:
        self.notes.extend((next(self.numbers), line, kind, name, value))

    def add_value(self, value: Any, name: str, budget: int, large: set[str] | None = None) -> Json:
        """Copies a value, and returns it as a note holds it: a scalar, or `[its number]`.

        Equal values get the same number, unless they are BRIEF. `large` collects the names of the
        variables whose values are large.
        """
        kind = type(value)
        if (kind is int and -_HUGE < value < _HUGE) or kind is bool or value is None:
            return value
        copier = ValueCopier(budget, self._secrets)
        try:
            copy = copier.copy(value, name)
        except RuntimeError:  # Another thread has resized it, or the stack is nearly full.
            copy = f"<{kind.__name__}>"
        size = budget - copier.left
        self.work += size + _WORK_OF_A_COPY
        if large is not None and budget > BRIEF:
            if size > SMALL // 2:
                large.add(name)
            else:
                large.discard(name)
        if type(copy) is kind is float:
            return copy
        # Unlike `==`, these bytes tell 1 from True.
        key = b"" if budget == BRIEF else marshal.dumps((kind.__name__, copy), 2)
        reference = self._known_values.get(key) if key else None
        if not reference:
            reference = [next(self.numbers)]
            self._values.extend((reference[0], kind.__name__, copy))
            self._known_values[key] = reference
        return reference

    def add_statement(self, statement: Statement) -> None:
        if (file := statement.file) not in self._files:
            self._files.add(file)
            self._sources.append((file, [line.rstrip("\n") for line in linecache.getlines(file)]))
        self._statements.append(statement)

    def lane_here(self, location: TaskLocation | None) -> int:
        """Returns the number of the calling thread's or task's Lane, and adds it if it is new."""
        task, opened = running_task(), open_call()
        thread = threading.current_thread().name if not task else task.get_name()
        tools = (each for each in opened.and_outer() if each.call.type == "tool") if opened else ()
        tool = next((each for each in tools if each.started and each.reply), None)
        call = tool.reply.id if tool and tool.reply else ""
        key = (threading.get_ident(), id(task), thread, location and location.task, call)
        if key not in self._lanes:
            place = (location.node, location.parallel) if location else ("", None)
            made = (tool.call.name, call, tool.started.request) if tool and tool.started else ()
            lane = Lane(next(self.numbers), thread, *place, *made)
            self._new_lanes.append(lane)
            self._lanes[key] = lane.number
        return self._lanes[key]

    def flush(self, *, waits: bool) -> None:
        """Sends what is new. Without `waits`, it returns at once if another flush is under way."""
        if not self._sending.acquire(blocking=waits):
            return
        try:
            # Other threads go on adding, so what is referred to is taken after what refers to it.
            lists: list[list[Any]] = [self.notes, self.lines, self._values, self._statements]
            lists += [self._new_lanes, self._sources]
            notes, lines, values, statements, lanes, sources = taken = [each[:] for each in lists]
            batch = LinesRecorded(lines, notes, values, tuple(statements), tuple(lanes), sources)
            batch.secrets = dict(self._secrets)
            batch.skipped = self.skipped
            if not self._is_closed:
                self._send(batch)  # Deep in a recursion this may raise, and is then tried again.
            self.skipped -= batch.skipped
            for items, sent in zip(lists, taken, strict=True):
                del items[: len(sent)]
        finally:
            self._sending.release()

    def close(self) -> None:
        with self._sending:
            self._is_closed = True
