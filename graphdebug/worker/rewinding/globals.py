"""Keeps the user's globals in step with the moves, the checkpoints and the calls of a graph."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from graphdebug.core import patch
from graphdebug.core.calls import Outcome
from graphdebug.core.checkpoints import CheckpointValues
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.moves import Move
from graphdebug.core.values import Json
from graphdebug.engines.base import Engine
from graphdebug.engines.support import sharing
from graphdebug.engines.support.conversion_cache import Unstorable
from graphdebug.worker.rewinding.found import FoundGlobals
from graphdebug.worker.rewinding.rewinder import Rewinder, engines_part, with_changes
from graphdebug.worker.watching.open_calls import OpenCall


class Globals:
    def __init__(self, engine: Engine, launch: Launch, conceal: Callable[[str, str], None]) -> None:
        """Call it once the graph is loaded. Raises UsageError for a bad name after `--rewind`."""
        found = sharing.users_globals = FoundGlobals(engine, launch.context, conceal)
        self._engine, self._rewinder = engine, Rewinder(found, launch.rewound)
        self._lock = threading.RLock()
        self._at_checkpoint: dict[str, Json] = {}
        self._has_called = False
        """True once a call has begun since that checkpoint."""
        self._at_start: dict[OpenCall, dict[str, Json]] = {}
        self._outer: set[OpenCall] = set()
        """The calls in which another has ended since that checkpoint."""
        self._unrewound: dict[str, Json] = {}

    def check(self, snapshot: Json) -> None:
        """Raises UsageError unless the graph can continue from `snapshot`."""
        self._engine.restore(engines_part(snapshot))
        self._rewinder.restore(snapshot)

    def begin_move(self, move: Move, values: CheckpointValues) -> Move:
        """Restores the engine and the globals. Returns the part of `move` that is the engine's."""
        self.check(values.snapshot)
        move = self._rewinder.take_edits(move)
        self._at_checkpoint, self._has_called = self._rewinder.stored(), False
        self._at_start, self._unrewound = {}, values.unrewound
        return move

    def added_to(self, values: CheckpointValues) -> CheckpointValues:
        """Raises UsageError if a global that `--rewind` names can't be stored."""
        with self._lock:
            self._at_checkpoint = self._rewinder.stored()
            self._has_called = bool(self._at_start)
            # If one of those is held, its inner steps up to here don't run again.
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
            yield time, engines_part(values["snapshot"])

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
            self._outer.update(around := set(opened.and_outer()))
            others = self._at_start.keys() - around
            if before and (outcome or others):
                changes = self._rewinder.changes_since(before)
                for other in others if changes else ():
                    self._tell(other, changes)
                return outcome and replace(outcome, globals=tuple(changes))
        return outcome

    def redo_call(self, opened: OpenCall, changes: Sequence[Json] = ()) -> None:
        """Undoes what a call has changed so far, and makes a recording's changes instead.

        Raises Unstorable if those were made to other values.
        """
        with self._lock:
            if before := self._at_start.get(opened):
                self._rewinder.set_all(with_changes(before, changes))

    def _tell(self, other: OpenCall, changes: list[Json]) -> None:
        """Keeps a call that runs beside another from taking that one's changes for its own."""
        try:
            self._at_start[other] = with_changes(self._at_start[other], changes)
        except Unstorable:
            self._at_start[other] = self._rewinder.stored()
