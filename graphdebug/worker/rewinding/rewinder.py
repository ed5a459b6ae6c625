"""Adds the globals that `--rewind` names to an engine's checkpoints, and takes them out again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphdebug.core import patch
from graphdebug.core.checkpoints import Change, CheckpointValues
from graphdebug.core.errors import UsageError
from graphdebug.core.moves import Edit, Move
from graphdebug.core.paths import MISSING, format_path, value_at
from graphdebug.core.text import listing
from graphdebug.core.values import Json, digest_of
from graphdebug.engines.support.conversion_cache import Unstorable
from graphdebug.worker.rewinding.variables import Variable

_STATE_KEY = "globals"
_SNAPSHOT_KEY = "$globals"


def engines_part(snapshot: Json) -> Json:
    return snapshot["engine"] if _has_globals(snapshot) else snapshot


class Rewinder:
    def __init__(self, names: Sequence[str] = ()) -> None:
        """Call it once the graph is loaded. Raises UsageError for a name that can't be rewound."""
        self._variables = {name: Variable(name) for name in names}
        self._as_loaded = self.stored()
        self._state_key = _STATE_KEY

    def covers(self, name: str, value: object) -> bool:
        """Returns True if this global is rewound: whole, in part, or under another name."""
        return any(
            f"{each.name}.".startswith(f"{name}.")
            or (each.value is getattr(value, "__dict__", MISSING))
            or (each.value is value and not isinstance(value, str | int | float | None))
            for each in self._variables.values()
        )

    def stored(self) -> dict[str, Json]:
        """Returns each global's stored form. Raises UsageError if one has none."""
        return {name: each.read()[0] for name, each in self._variables.items()}

    def added_to(self, values: CheckpointValues) -> CheckpointValues:
        if not self._variables:
            return values
        stored: dict[str, Json] = {}
        shown: dict[str, Json] = {}
        for name, variable in self._variables.items():
            *outer, last = name.split(".")
            holder = shown
            for part in outer:
                holder[part] = holder = dict(holder.get(part, {}))
            stored[name], holder[last] = variable.read()
        key = f"_{_STATE_KEY}" if _STATE_KEY in values.state else _STATE_KEY
        snapshot = {_SNAPSHOT_KEY: stored, "key": key, "engine": values.snapshot}
        return replace(values, state={**values.state, key: shown}, snapshot=snapshot)

    def restore(self, snapshot: Json) -> list[str]:
        """Sets the globals from `snapshot`. Returns those that it lacks, which are reset."""
        stored = snapshot[_SNAPSHOT_KEY] if _has_globals(snapshot) else {}
        self._state_key = snapshot["key"] if stored else ""
        self._set_all(self._as_loaded | stored)
        return [name for name in self._variables if snapshot is not None and name not in stored]

    def take_edits(self, move: Move) -> Move:
        """Makes an edit's changes to globals, and returns what is left for the engine."""
        if not (isinstance(move, Edit) and self._variables):
            return move
        own = [each for each in move.changes if each.path[0] == self._state_key and not each.scope]
        for change in own:
            self._edit(change)
        self.stored()
        return replace(move, changes=tuple(each for each in move.changes if each not in own))

    def changes_since(self, before: dict[str, Json]) -> list[Json]:
        """Returns a patch of the stored forms. Each operation says what it expects to replace."""
        changes: list[Json] = []
        for operation in patch.diff(before, self.stored()):
            old = value_at(before, operation["path"])
            appends = "items" in operation and operation["start"] == len(old)
            changes.append({**operation, "was": None if appends else _digest(old)})
        return changes

    def redo(self, before: dict[str, Json], changes: Sequence[Json]) -> None:
        """Sets the globals as a call that began at `before` would leave them."""
        self._set_all(with_changes(before, changes))

    def _set_all(self, stored: dict[str, Json]) -> None:
        for name, variable in self._variables.items():
            variable.restore(stored[name])

    def _edit(self, change: Change) -> None:
        from graphdebug.engines.support.edits import edited  # The worker starts without pydantic.

        for name, variable in self._variables.items():
            parts = tuple(name.split("."))
            if change.path[1 : len(parts) + 1] == parts:
                inner = replace(change, path=(name, *change.path[len(parts) + 1 :]))
                kind = type(variable.value)
                variable.set(edited(variable.value, inner, Any if kind in _ANY_TYPE else kind))
                return
        raise UsageError(
            f"{format_path(change.path)} is not a rewound global."
            f" Set {listing((f'{self._state_key}.{name}' for name in self._variables), 'or')}"
        )


# A variable that holds one of these declares no type, so it may be set to anything.
_ANY_TYPE = (type(None), bool, int, float, str)


def with_changes(stored: dict[str, Json], changes: Sequence[Json]) -> dict[str, Json]:
    """Applies what `changes_since` returned. Raises Unstorable if it replaced other values."""
    operations = []
    for change in changes:
        name, old = change["path"][0], value_at(stored, change["path"])
        if name not in stored:
            continue
        if change["was"] is None and isinstance(old, list):
            change = {**change, "start": len(old)}
        elif change["was"] != _digest(old) or value_at(stored, change["path"][:-1]) is MISSING:
            raise Unstorable(f"it changed {name}, which has another value now")
        operations.append(change)
    changed: dict[str, Json] = patch.apply(stored, operations)
    return changed


def _digest(value: Json) -> str:
    return "" if value is MISSING else digest_of(value)


def _has_globals(snapshot: Json) -> bool:
    return isinstance(snapshot, dict) and _SNAPSHOT_KEY in snapshot
