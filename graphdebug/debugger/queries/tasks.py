"""What each parallel task of a branch was given, did and returned, as its events tell it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from graphdebug.core.errors import UsageError
from graphdebug.core.events import (
    CacheEvent,
    DecisionEvent,
    DroppedEvent,
    ErrorEvent,
    Event,
    InterruptEvent,
    ModelEvent,
    NodeEvent,
    RetryEvent,
    Task,
    TaskEvent,
)
from graphdebug.core.paths import MISSING
from graphdebug.core.records import to_json
from graphdebug.core.text import listing, one_line, plural
from graphdebug.core.values import Json, same
from graphdebug.store.history import TIP, History

TaskStatus = Literal["due", "running", "asks", "failed", "done"]

NO_TASKS = (
    "this branch has no parallel tasks, which are several calls of one node, each with its own"
    " input. Different nodes that run side by side go by their own names"
)
_MAX_LISTED = 12


@dataclass(slots=True, eq=False)
class TaskRun:
    """One run of a parallel task. A loop may start another with the same number."""

    task: Task
    node: str
    input: Json
    steps: list[int]
    """The steps at which it started, moved, first asked something, or was answered."""
    events: list[tuple[int, Event]] = field(default_factory=list)
    """Its events and those of the tasks inside it. A waiting question is listed only once."""
    status: TaskStatus = "due"
    output: Json = MISSING

    @property
    def path(self) -> list[str]:
        """The nodes that have finished in it, without the name of its own node in front."""
        nodes = [event.node for _, event in self.events if isinstance(event, NodeEvent)]
        return [node.removeprefix(f"{self.node}/") for node in nodes if node != self.node] or nodes

    @property
    def ms(self) -> float:
        times = defaultdict[str, float](float)
        for _, event in self.events:
            if isinstance(event, NodeEvent):
                times[event.node] += event.ms or 0
        inner = (ms for node, ms in times.items() if node.rpartition("/")[0] == self.node)
        # A subgraph's own time covers only the part after its last pause.
        return round(max(times.get(self.node, 0), sum(inner)), 1)

    @property
    def tokens(self) -> int:
        return sum(e.total_tokens for _, e in self.events if isinstance(e, ModelEvent))

    @property
    def dropped(self) -> list[DroppedEvent]:
        return [event for _, event in self.events if isinstance(event, DroppedEvent)]

    @property
    def needs_a_look(self) -> bool:
        return self.status == "failed" or bool(self.dropped)

    @property
    def answers(self) -> list[Json]:
        return [event.answer for _, event in self.events if isinstance(event, DecisionEvent)]

    @property
    def summary(self) -> str:
        """The status, with whatever is unusual about it."""
        retries = sum(isinstance(event, RetryEvent) for _, event in self.events)
        has_content = any(each.value not in (None, "", [], {}) for each in self.dropped)
        notes = []
        if self.dropped:
            notes.append("write dropped" if has_content else "empty write")
        if retries:
            notes.append(plural(retries, "retry", "retries"))
        if any(isinstance(event, CacheEvent) for _, event in self.events):
            notes.append("cached")
        return ", ".join(notes if notes and self.status == "done" else [self.status, *notes])

    def until(self, step: int) -> "TaskRun":
        """Returns this run as it was at an earlier step."""
        earlier = TaskRun(self.task, self.node, self.input, self.steps[:1])
        for at, event in self.events:
            if at <= step:
                earlier.note(at, event)
        return earlier

    def note(self, step: int, event: Event) -> None:
        is_own_end = event.node == self.node and event.task == self.task
        if isinstance(event, InterruptEvent):
            self.status = "asks"
            if self._waits_for(event):
                return
        elif isinstance(event, NodeEvent) and is_own_end:
            self.status, self.output = "done", event.update
        elif isinstance(event, ErrorEvent):
            self.status = "failed"
        elif isinstance(event, NodeEvent | DecisionEvent | ModelEvent):
            self.status = "running"
        self.events.append((step, event))
        if step != self.steps[-1]:
            self.steps.append(step)

    def to_json(self) -> dict[str, Json]:
        return {
            **to_json(self.task),
            "node": self.node,
            "input": self.input,
            "status": self.status,
            "nodes": self.path,
            "output": None if self.output is MISSING else self.output,
            "dropped": [each.key for each in self.dropped],
            "ms": self.ms,
            "tokens": self.tokens,
            "steps": self.steps,
        }

    def _waits_for(self, asked: InterruptEvent) -> bool:
        """Returns True if it has asked this before, as it does after each other task's answer."""
        for _, event in reversed(self.events):
            if isinstance(event, DecisionEvent) and event.task == asked.task:
                return False
            if isinstance(event, InterruptEvent) and event.id == asked.id:
                return same(event.payload, asked.payload)
        return False


class TaskIndex:
    """The tasks of a branch, in the order in which they were sent."""

    def __init__(self, events: Iterable[tuple[int, Event]] = ()) -> None:
        self.runs: list[TaskRun] = []
        self._latest: dict[str, TaskRun] = {}
        self.add(events)

    def add(self, events: Iterable[tuple[int, Event]]) -> None:
        for step, event in events:
            if event.task is None:
                continue
            if isinstance(event, TaskEvent) and not self._is_restart(event.task, event):
                run = TaskRun(event.task, event.node, event.input, [step])
                self._latest[event.task.path] = run
                self.runs.append(run)
            elif isinstance(event, TaskEvent):
                continue
            for path in _paths_around(event.task):
                if path in self._latest:
                    self._latest[path].note(step, event)

    def find(self, text: str) -> TaskRun:
        """Returns the latest run of the task with this number, label or path."""
        for run in reversed(self.runs):
            if text in (str(run.task.number), run.task.label, run.task.path):
                return run
        if not self.runs:
            raise UsageError(NO_TASKS)
        known = list(dict.fromkeys(str(run.task) for run in self.runs))
        if len(known) > _MAX_LISTED:
            known[_MAX_LISTED:] = ["more"]
        raise UsageError(f"there is no task {one_line(text, 60)}. There are {listing(known)}")

    def fan_out_of(self, task: Task) -> list[TaskRun]:
        """Returns the tasks of the same node that were last sent together."""
        latest = self._latest.get(task.path)
        found: dict[str, TaskRun] = {}
        for run in reversed(self.runs):
            if latest and run.node == latest.node:
                if run.task.path in found:
                    break
                found[run.task.path] = run
                if set(re.findall(r"#(\d+)", run.task.path)) == {"1"}:
                    break
        return list(found.values())[::-1]

    def _is_restart(self, task: Task, event: TaskEvent) -> bool:
        """Returns True if a task is only called again because its caller restarted at a pause."""
        old = self._latest.get(task.path)
        return bool(old and old.status != "done" and same(old.input, event.input))


async def tasks_of(history: History, branch: int, last: int = TIP) -> TaskIndex:
    return TaskIndex(await history.events(branch, 0, last))


def _paths_around(task: Task) -> Iterator[str]:
    path = task.path
    while path:
        yield path
        path = path.rpartition("/")[0]
