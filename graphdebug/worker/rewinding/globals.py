"""Keeps the user's globals in step with the moves, the checkpoints and the calls of a graph."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphdebug.core import patch
from graphdebug.core.calls import Outcome
from graphdebug.core.checkpoints import Change, CheckpointValues
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.moves import Edit, Move
from graphdebug.core.paths import MISSING, format_path, value_at
from graphdebug.core.text import listing
from graphdebug.core.values import Json, digest_of
from graphdebug.engines.base import Engine, Unstorable
from graphdebug.engines.support import sharing
from graphdebug.engines.support.edits import edited
from graphdebug.worker.rewinding.found import FoundGlobals
from graphdebug.worker.rewinding.restoring import with_left_alone
from graphdebug.worker.rewinding.variables import Variable
from graphdebug.worker.watching.open_calls import OpenCall

_STATE_KEY = "globals"
# The keys of a snapshot for the globals that `--rewind` names, and for all the others.
_NAMED = "$globals"
_FOUND = "$found"
# A variable that holds one of these declares no type, so it may be set to anything.
_ANY_TYPE = (type(None), bool, int, float, str)


class Globals:
    """What the host and the call runner use: each move, checkpoint and call has a method here."""

    def __init__(self, engine: Engine, launch: Launch, conceal: Callable[[str, str], None]) -> None:
        """Call it once the graph is loaded. Raises UsageError for a bad name after `--rewind`."""
        found = sharing.users_globals = FoundGlobals(engine, launch.context, conceal)
        self._engine = engine
        self._rewinder = _Rewinder(found, launch.rewound)
        self._lock = threading.RLock()
        self._at_checkpoint: dict[str, Json] = {}
        """The globals' stored forms at the last checkpoint."""
        self._has_called = False
        """True once a call has begun since that checkpoint."""
        self._at_start: dict[OpenCall, dict[str, Json]] = {}
        """Their stored forms at the start of each running call."""
        self._outer: set[OpenCall] = set()
        """The calls inside which another call has ended since that checkpoint."""
        self._unrewound: dict[str, Json] = {}

    def check(self, snapshot: Json) -> None:
        """Raises UsageError unless the graph can continue from `snapshot`."""
        self._engine.restore(_engines_part(snapshot))
        self._rewinder.restore(snapshot)

    def begin_move(self, move: Move, values: CheckpointValues) -> Move:
        """Restores the engine and the globals. Returns the part of `move` that is the engine's."""
        self.check(values.snapshot)
        move = self._rewinder.take_edits(move)
        self._at_checkpoint = self._rewinder.stored()
        self._has_called = False
        self._at_start = {}
        self._unrewound = values.unrewound
        return move

    def added_to(self, values: CheckpointValues) -> CheckpointValues:
        """Returns an engine's values with the globals added.

        Raises UsageError if a global that `--rewind` names can't be stored.
        """
        with self._lock:
            self._at_checkpoint = self._rewinder.stored()
            self._has_called = bool(self._at_start)
            # If an outer call is held later, its inner steps up to here don't run again.
            outer, self._outer = self._outer & self._at_start.keys(), set()
            self._at_start |= dict.fromkeys(outer, self._at_checkpoint)
            values = replace(values, unrewound=self._unrewound)
            return self._rewinder.added_to(values, self._at_checkpoint)

    @staticmethod
    def engines_snapshots(past: list[Json]) -> Iterator[tuple[float, Json]]:
        """Yields each checkpoint's time and the engine's snapshot, from the reply to PastAsked."""
        values = {"snapshot": None}
        for time, changes in past:
            values = patch.apply(values, changes)
            yield time, _engines_part(values["snapshot"])

    def undo_repeat(self) -> None:
        """Undoes the changes of code that has run again only to get back to the checkpoint."""
        with self._lock:
            self._rewinder.undo_to(self._at_checkpoint)
            self._at_checkpoint = self._rewinder.stored()
            self._at_start = dict.fromkeys(self._at_start, self._at_checkpoint)

    def begin_call(self, opened: OpenCall) -> None:
        # A value that can't be stored fails the step at its checkpoint, and not the call.
        with self._lock, contextlib.suppress(UsageError):
            is_first = opened.call.type == "node" and not self._has_called
            self._has_called = True
            self._at_start[opened] = self._at_checkpoint if is_first else self._rewinder.stored()

    def end_call(self, opened: OpenCall, outcome: Outcome | None) -> Outcome | None:
        """Returns `outcome` with the call's changes, so that its recording can make them too."""
        with self._lock, contextlib.suppress(UsageError):
            before = self._at_start.pop(opened, None)
            around = set(opened.and_outer())
            self._outer.update(around)
            others = self._at_start.keys() - around
            if before and (outcome or others):
                changes = self._rewinder.changes_since(before)
                if changes:
                    for other in others:
                        self._exclude_from(other, changes)
                return outcome and replace(outcome, globals=tuple(changes))
        return outcome

    def redo_call(self, opened: OpenCall, changes: Sequence[Json] = ()) -> None:
        """Undoes what a call has changed so far, and makes a recording's changes instead.

        Raises Unstorable if those were made to other values.
        """
        with self._lock:
            if before := self._at_start.get(opened):
                self._rewinder.set_all(_with_changes(before, changes))

    def _exclude_from(self, other: OpenCall, changes: list[Json]) -> None:
        """Keeps a running call from counting a parallel call's `changes` as its own."""
        try:
            self._at_start[other] = _with_changes(self._at_start[other], changes)
        except Unstorable:
            self._at_start[other] = self._rewinder.stored()


def _engines_part(snapshot: Json) -> Json:
    """Returns a snapshot as its engine made it, without the globals."""
    if _has(snapshot, _FOUND):
        snapshot = {key: part for key, part in snapshot.items() if key != _FOUND}
    return snapshot["engine"] if _has(snapshot, _NAMED) else snapshot


class _Rewinder:
    """Adds the globals to an engine's checkpoints, and takes them out again.

    Those that `--rewind` names are part of the state too, so that they can be edited and tested.
    """

    def __init__(self, found: FoundGlobals, names: Sequence[str]) -> None:
        """Raises UsageError for a name that can't be rewound."""
        self._found, self._state_key = found, _STATE_KEY
        self._variables = {name: Variable(name) for name in names}
        for name, variable in self._variables.items():
            found.loaded.add_variable(name, variable.whole)
        self.stored()

    def stored(self) -> dict[str, Json]:
        """Returns the globals' stored forms. Raises UsageError if a named one has none."""
        named = {name: each.read()[0] for name, each in self._variables.items()}
        return named | {_FOUND: self._found.capture()}

    def added_to(self, values: CheckpointValues, stored: dict[str, Json]) -> CheckpointValues:
        """Returns `values` with the globals. `stored` is what `stored()` has just returned."""
        state, snapshot = values.state, values.snapshot
        if self._variables:
            key = f"_{_STATE_KEY}" if _STATE_KEY in state else _STATE_KEY
            named = {name: stored[name] for name in self._variables}
            state = {**state, key: self._shown()}
            snapshot = {_NAMED: named, "key": key, "engine": snapshot}
        return replace(
            values,
            state=state,
            snapshot={**snapshot, _FOUND: stored[_FOUND]} if stored[_FOUND] else snapshot,
            globals=self._found.shown.now,
            imported=self._found.shown.imported,
            unrewound=values.unrewound | dict.fromkeys(self._found.not_rewound),
        )

    def restore(self, snapshot: Json) -> None:
        """Sets the globals from `snapshot`. Raises UsageError if that can't be done exactly."""
        named = snapshot[_NAMED] if _has(snapshot, _NAMED) else {}
        self._state_key = snapshot["key"] if named else ""
        self.set_all(named | {_FOUND: snapshot[_FOUND] if _has(snapshot, _FOUND) else {}})

    def set_all(self, stored: dict[str, Json]) -> None:
        self._found.restore(stored[_FOUND])
        for name in self._variables.keys() & stored.keys():
            self._variables[name].restore(stored[name])

    def undo_to(self, stored: dict[str, Json]) -> None:
        """As `set_all`, but a client or a connection that has been opened since stays."""
        self.set_all(stored | {_FOUND: with_left_alone(stored[_FOUND], self._found.capture())})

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

    def _shown(self) -> dict[str, Json]:
        shown: dict[str, Json] = {}
        for name, variable in self._variables.items():
            *outer, last = name.split(".")
            holder = shown
            for part in outer:
                holder[part] = dict(holder.get(part, {}))
                holder = holder[part]
            holder[last] = variable.read()[1]
        return shown

    def _edit(self, change: Change) -> None:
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


def _with_changes(stored: dict[str, Json], changes: Sequence[Json]) -> dict[str, Json]:
    """Applies what `changes_since` returned.

    Suppose a call changed `BALANCE` from 100 to 60. If `BALANCE` is not 100 in `stored`, this
    raises Unstorable.
    """
    operations = []
    for change in changes:
        name = change["path"][0]
        old = value_at(stored, change["path"])
        if name not in stored:
            continue
        if change["was"] is None and isinstance(old, list):
            change = {**change, "start": len(old)}
        elif change["was"] != _digest(old) or value_at(stored, change["path"][:-1]) is MISSING:
            name = "a global" if name == _FOUND else name
            raise Unstorable(f"it changed {name}, which has another value now")
        operations.append(change)
    changed: dict[str, Json] = patch.apply(stored, operations)
    return changed


def _digest(value: Json) -> str:
    return "" if value is MISSING else digest_of(value)


def _has(snapshot: Json, key: str) -> bool:
    return isinstance(snapshot, dict) and key in snapshot
