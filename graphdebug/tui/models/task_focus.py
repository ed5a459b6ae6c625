"""The parallel task that the panes are narrowed to."""

from dataclasses import replace

from graphdebug.core.events import Task
from graphdebug.debugger.queries.tasks import TaskIndex, TaskRun
from graphdebug.store.history import History
from graphdebug.tui.models.conversation import ChatStep


class TaskFocus:
    def __init__(self) -> None:
        self.run: TaskRun | None = None
        """The picked task's run on the branch that was last read, if it has one."""
        self._picked: TaskRun | None = None
        self._index, self._branch, self._tip = TaskIndex(), 0, -1
        self._narrowed: tuple[ChatStep, Task, ChatStep] | None = None

    @property
    def is_on(self) -> bool:
        return self._picked is not None

    @property
    def task(self) -> Task | None:
        return self.run.task if self.run else None

    def pick(self, run: TaskRun | None) -> None:
        self._picked = self.run = run

    def narrowed(self, step: ChatStep) -> ChatStep:
        """Returns a step of a conversation without what the other tasks' sub-agents said."""
        if not (task := self.task):
            return step
        if not (self._narrowed and self._narrowed[0] is step and self._narrowed[1] == task):
            entries = [
                entry
                for entry in step.entries[: step.length]
                if not (entry.agent and entry.agent.task) or task.holds(entry.agent.task)
            ]
            said = [entry for entry in step.said if entry in entries[-len(step.said) :]]
            own = replace(step, entries=entries, length=len(entries), said=said)
            self._narrowed = step, task, own
        return self._narrowed[2]

    async def read(self, history: History, branch: int, tip: int) -> list[TaskRun]:
        """Returns a branch's tasks. Only the steps that are new since the last call are read."""
        index, first = self._index, self._tip + 1
        if branch != self._branch:
            index, first = TaskIndex(), 0
        events = await history.events(branch, first, tip) if first <= tip else []
        if index is self._index:  # Another call may have added some of them meanwhile.
            events = [(step, event) for step, event in events if step > self._tip]
            tip = max(tip, self._tip)
        index.add(events)
        self._index, self._branch, self._tip = index, branch, tip
        if picked := self._picked:
            alike = (run for run in index.runs if run.task.path == picked.task.path)
            self.run = min(alike, key=lambda run: abs(run.steps[0] - picked.steps[0]), default=None)
        return index.runs
