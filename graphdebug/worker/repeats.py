"""Finds what a node does before `interrupt()`, which it will do again when it is answered."""

from collections.abc import Collection

from graphdebug.core.checkpoints import GraphWarning
from graphdebug.core.events import EffectEvent, ModelEvent
from graphdebug.core.text import one_line
from graphdebug.engines.base import TaskLocation

_MAX_PER_TASK = 5
_MAX_TASKS = 10_000
_ACTIONS = {
    "request": "sends a request",
    "connection": "opens a connection",
    "process": "starts a process",
    "file": "changes a file",
    "database": "writes to a database",
}


class RepeatedEffects:
    def __init__(self) -> None:
        self._by_task: dict[str, dict[tuple[str, int], GraphWarning]] = {}

    def note(self, event: ModelEvent | EffectEvent, location: TaskLocation | None) -> None:
        if location is None or location.node != event.node:
            return
        if len(self._by_task) >= _MAX_TASKS:
            self._by_task.pop(next(iter(self._by_task)), None)
        warnings = self._by_task.setdefault(location.task, {})
        if len(warnings) < _MAX_PER_TASK:
            warning = _warning_for(event)
            warnings.setdefault((warning.file, warning.line), warning)

    def warnings(self, restarting: Collection[str]) -> tuple[GraphWarning, ...]:
        """Returns a warning for each effect of the tasks that will start again when answered."""
        found = (each for task in restarting for each in self._by_task.get(task, {}).values())
        return tuple(dict.fromkeys(found))


def _warning_for(event: ModelEvent | EffectEvent) -> GraphWarning:
    if isinstance(event, ModelEvent):
        action, risk = "calls a model", "so what was approved may not be what runs"
    else:
        action = f"{_ACTIONS[event.type]} ({one_line(event.detail, 80)})"
        risk = "so it happens twice"
    return GraphWarning(
        event.node,
        f"{event.node} {action} before interrupt(), and will again on resume, {risk}."
        " Move that to a node of its own",
        event.file,
        event.line,
    )
