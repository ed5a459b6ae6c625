"""A state as the rows of a tree, each marked with what the step did to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from graphdebug.core.chat import is_conversation, message_type
from graphdebug.core.events import Task
from graphdebug.core.paths import GLOBALS, MISSING, Path, value_at
from graphdebug.core.values import Json, same
from graphdebug.store.model import LoadedCheckpoint

PAGE = 100
_MAX_OPENED_BY_DEFAULT = 12
_MAX_OPEN_SCOPES = 3

Mark = Literal["", "added", "changed", "removed"]


class ValueLocation(NamedTuple):
    scope: str
    path: Path

    def holds(self, other: "ValueLocation") -> bool:
        return self.scope == other.scope and self.path == other.path[: len(self.path)]


@dataclass(frozen=True, slots=True)
class StateRow:
    location: ValueLocation
    depth: int
    value: Json
    before: Json
    mark: Mark
    is_open: bool = False
    left_out: int = 0
    """If not 0, this is a "more" row, which stands for that many hidden items."""

    @property
    def shown(self) -> Json:
        return self.before if self.value is MISSING else self.value

    @property
    def has_items(self) -> bool:
        return isinstance(self.shown, dict | list) and bool(self.shown)


class Inspection:
    """Remembers what the user opened and closed, from one checkpoint to the next."""

    def __init__(self) -> None:
        self._opened: dict[ValueLocation, bool] = {}
        self._pages: dict[ValueLocation, int] = {}
        self.folds_messages = False
        """True if a transcript shows the messages, so that they need not be open here."""
        self.task: Task | None = None
        """The only task whose subgraphs are shown."""

    def set_open(self, location: ValueLocation, is_open: bool) -> None:
        self._opened[location] = is_open

    def reveal(self, location: ValueLocation) -> None:
        """Unfolds every container around a value."""
        for length in range(len(location.path)):
            self._opened[ValueLocation(location.scope, location.path[:length])] = True

    def show_more(self, location: ValueLocation) -> None:
        self._pages[location] = self._pages.get(location, 1) * 4

    def rows(self, loaded: LoadedCheckpoint, parent: LoadedCheckpoint | None) -> list[StateRow]:
        """Returns the visible rows. The innermost subgraph, which is the running one, is first."""
        rows: list[StateRow] = []
        scopes = self.scopes_of(loaded)
        for scope in scopes:
            state, before = loaded.scopes[scope], parent.scopes.get(scope, {}) if parent else {}
            is_quiet = len(scopes) > _MAX_OPEN_SCOPES and same(state, before)
            rows += self._walk(ValueLocation(scope, ()), 0, state, before, is_quiet=is_quiet)
        rows += self._items(ValueLocation("", ()), 0, loaded.state, parent.state if parent else {})
        for scope, values in loaded.beside_state.items():
            earlier = parent or loaded
            before = earlier.globals_beside(loaded) if scope == GLOBALS else earlier.store
            if values or before:
                rows += self._walk(ValueLocation(scope, ()), 0, values, before)
        return rows

    def scopes_of(self, loaded: LoadedCheckpoint) -> list[str]:
        tasks = {scope: loaded.task_of(scope) for scope in loaded.scopes}
        shown = [
            s for s, task in tasks.items() if not (self.task and task) or self.task.holds(task)
        ]
        numbers = {scope: task.number for scope, task in tasks.items() if task}
        return sorted(shown, key=lambda scope: (-scope.count("/"), numbers.get(scope, 0)))

    def _walk(
        self,
        location: ValueLocation,
        depth: int,
        value: Json,
        before: Json,
        *,
        is_quiet: bool = False,
    ) -> Iterator[StateRow]:
        mark = _mark_of(value, before)
        row = StateRow(location, depth, value, before, mark)
        is_folded = is_quiet or (self.folds_messages and is_conversation(value))
        default = row.has_items and not is_folded and _opens_by_default(row)
        is_open = row.has_items and self._opened.get(location, default)
        yield StateRow(location, depth, value, before, mark, is_open)
        if is_open:
            yield from self._items(location, depth + 1, value, before)

    def _items(
        self, location: ValueLocation, depth: int, value: Json, before: Json
    ) -> Iterator[StateRow]:
        keys = _keys_of(value, before)
        room = PAGE * self._pages.get(location, 1)
        more = StateRow(location, depth, value, before, "", left_out=len(keys) - room)
        is_cut = len(keys) > room
        # A list grows at its end, so that is the part to show.
        is_list = isinstance(keys, range)
        if is_cut and is_list:
            yield more
        for key in keys[-room:] if is_list else keys[:room]:
            inner = ValueLocation(location.scope, (*location.path, key))
            yield from self._walk(inner, depth, value_at(value, [key]), value_at(before, [key]))
        if is_cut and not is_list:
            yield more


def _keys_of(value: Json, before: Json) -> Sequence[str | int]:
    value = before if value is MISSING else value
    before = before if type(before) is type(value) else value
    if isinstance(value, dict):
        return list(value | before)
    return range(max(len(value), len(before)))


def _mark_of(value: Json, before: Json) -> Mark:
    if before is MISSING:
        return "added"
    if value is MISSING:
        return "removed"
    return "" if same(value, before) else "changed"


def _opens_by_default(row: StateRow) -> bool:
    if not row.location.path or is_conversation(row.value):
        return True
    if row.mark == "changed":
        return not message_type(row.value)
    is_new_key = row.mark == "added" and len(row.location.path) == 1
    return is_new_key and len(row.value) <= _MAX_OPENED_BY_DEFAULT
