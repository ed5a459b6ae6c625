"""Notes what each tool or node does to globals, so that its recording can do the same."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphdebug.core.calls import Outcome
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.support.conversion_cache import Unstorable
from graphdebug.worker.rewinding.rewinder import Rewinder, with_changes
from graphdebug.worker.rewinding.survey import Survey
from graphdebug.worker.watching.open_calls import OpenCall


class GlobalsOfCalls:
    def __init__(self) -> None:
        self.rewinder = Rewinder()
        self.unrewound: dict[str, Json] = {}
        """The next checkpoint's `CheckpointValues.unrewound`."""
        self._survey, self._lock = Survey(), threading.RLock()
        self._stored: dict[OpenCall, dict[str, Json]] = {}
        self._surveyed: dict[OpenCall, Any] = {}

    def begin_move(self, unrewound: dict[str, Json]) -> None:
        self.unrewound, self._stored, self._surveyed = unrewound, {}, {}

    def begin(self, opened: OpenCall) -> None:
        # A value that can't be stored fails the step at its checkpoint, and not the call.
        with self._lock, contextlib.suppress(UsageError):
            if opened.call.type == "tool":
                self._surveyed[opened] = self._survey.take()
            if stored := self.rewinder.stored():
                self._stored[opened] = stored

    def end(self, opened: OpenCall, outcome: Outcome | None) -> Outcome | None:
        """Returns `outcome` with the call's changes to rewound globals."""
        with self._lock, contextlib.suppress(UsageError):
            if surveyed := self._surveyed.pop(opened, None):
                self._note_unrewound(opened, surveyed)
            if before := self._stored.pop(opened, None):
                changes = self.rewinder.changes_since(before)
                self._tell_others(opened, changes)
                return outcome and replace(outcome, globals=tuple(changes))
        return outcome

    def redo(self, opened: OpenCall, changes: Sequence[Json] = ()) -> None:
        """Undoes what a call has changed so far, and makes a recording's changes instead.

        Raises Unstorable if those were made to other values.
        """
        with self._lock:
            if before := self._stored.get(opened):
                self.rewinder.redo(before, changes)

    def _tell_others(self, opened: OpenCall, changes: list[Json]) -> None:
        """Keeps the calls that run beside this one from taking its changes for their own."""
        for other in self._stored.keys() - set(opened.and_outer()) if changes else ():
            try:
                self._stored[other] = with_changes(self._stored[other], changes)
            except Unstorable:
                self._stored[other] = self.rewinder.stored()

    def _note_unrewound(self, opened: OpenCall, surveyed: Any) -> None:
        for name, value in self._survey.changed_since(surveyed).items():
            if name not in self.unrewound and not self.rewinder.covers(name, value):
                self.unrewound = {**self.unrewound, name: [opened.location.node, opened.call.name]}
