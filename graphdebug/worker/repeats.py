"""Finds what a node does before `interrupt()`, which it will do again when it is answered."""

from collections.abc import Collection

from graphdebug.core.checkpoints import Caution
from graphdebug.core.events import Event
from graphdebug.core.text import one_line
from graphdebug.engines.base import Place

_MAX_PER_TASK = 5
_MAX_TASKS = 10_000
_DEEDS = {
    "request": "sends a request",
    "connection": "opens a connection",
    "process": "starts a process",
    "file": "changes a file",
}


class Repeats:
    def __init__(self) -> None:
        self._by_task: dict[str, dict[tuple[str, int], Caution]] = {}

    def note(self, event: Event, place: Place | None) -> None:
        if place is None or place.node != event.node:
            return
        if len(self._by_task) >= _MAX_TASKS:
            self._by_task.pop(next(iter(self._by_task)), None)
        cautions = self._by_task.setdefault(place.task, {})
        if len(cautions) < _MAX_PER_TASK:
            caution = _caution(event)
            cautions.setdefault((caution.file, caution.line), caution)

    def cautions(self, restarting: Collection[str]) -> tuple[Caution, ...]:
        found = (each for task in restarting for each in self._by_task.get(task, {}).values())
        return tuple(dict.fromkeys(found))


def _caution(event: Event) -> Caution:
    if event.kind == "model":
        deed, risk = "calls a model", "so what was approved may not be what runs"
    else:
        deed = f"{_DEEDS[event.data['type']]} ({one_line(event.data['detail'], 80)})"
        risk = "so it happens twice"
    return Caution(
        event.node,
        f"{event.node} {deed} before interrupt(), and will again on resume, {risk}."
        " Move that to a node of its own",
        event.data.get("file", ""),
        event.data.get("line", 0),
    )
