"""Takes down the checkpoints of a playback, and marks those that can't be gone on from."""

import dataclasses
from collections.abc import Callable, Collection

from graphdebug.core.checkpoints import Change, Kind, Rest
from graphdebug.core.events import Event
from graphdebug.core.moves import Edit, GoOn, Move
from graphdebug.core.patch import changed_keys
from graphdebug.core.values import Json
from graphdebug.engines.base import Capture
from graphdebug.engines.langgraph.importing.stacks import stack_of
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.saved_threads import Copied


class Scribe:
    """The Host of the Execution that watches the playback."""

    def __init__(
        self, snapshot: Snapshot, structure: Structure, keep: Callable[[Copied], None]
    ) -> None:
        self.time = 0.0
        self.refusal = ""
        """Why no move may start from the checkpoints that come now, if none may."""
        self.events: list[Event] = []
        self.last: Rest | None = None
        self._snapshot, self._structure, self._keep = snapshot, structure, keep
        self._state: dict[str, Json] = {}

    def emit(self, event: Event) -> None:
        if event.kind == "node":
            # The database does not say how long a node took.
            event = event._replace(data={**event.data, "ms": None})
        self.events.append(event)

    def notify(self, text: str, node: str = "") -> None:
        self.emit(Event("notice", node, {"text": text}))

    def rest(self, rest: Rest, capture: Capture, restarting: Collection[str] = ()) -> None:
        # Whether a thread stopped at a static pause, or was killed there, is not saved.
        rest.static_pause = False
        rest.interrupts = tuple(
            dataclasses.replace(
                each,
                stack=stack_of(each, self._structure),
                unanswerable=self.refusal or each.unanswerable,
            )
            for each in rest.interrupts
        )
        self._take_down(GoOn(), rest, capture)

    def rest_as(self, kind: Kind, move: Move | None = None) -> None:
        """A checkpoint that no node's end brought about. With no move, it is an edit."""
        capture = self._snapshot.capture(self._structure.specs)
        if move is None:
            keys = [key for key in changed_keys(self._state, capture.state) if key in capture.state]
            move = Edit(tuple(Change((key,), capture.state[key], "") for key in keys))
        self._take_down(move, self._snapshot.rest_as(kind), capture)

    def _take_down(self, move: Move, rest: Rest, capture: Capture) -> None:
        # A saver keeps neither a run's step budget nor its untracked values.
        self._snapshot.end_run()
        capture.snapshot = self._snapshot.to_json()
        if self.refusal:
            capture.snapshot["refusal"] = self.refusal
        events, self.events, self.last, self._state = self.events, [], rest, capture.state
        self._keep(Copied(move, rest, capture, events, self.time))
