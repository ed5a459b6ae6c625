"""What the worker does for an engine: sends its events and checkpoints, and holds it between."""

import threading
from collections.abc import Collection

from graphdebug.core import patch
from graphdebug.core.budget import EventBudget
from graphdebug.core.checkpoints import Failure, Rest
from graphdebug.core.events import Event
from graphdebug.core.limits import MAX_STEP_BYTES
from graphdebug.core.protocol import EMPTY_DOCUMENT, Message, ends_move
from graphdebug.core.records import to_json
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.base import Abandoned, Capture, Engine, Place
from graphdebug.worker.output import Output
from graphdebug.worker.pipe import Channel
from graphdebug.worker.repeats import Repeats
from graphdebug.worker.watching.os_threads import carried_place
from graphdebug.worker.watching.sink import Lookup


class WorkerHost:
    """The engines' Host and the watchers' Witness."""

    def __init__(self, channel: Channel) -> None:
        self.engine: Engine | None = None
        self.offline = False
        self.output = Output(self)
        self.has_rested = False
        self.is_moving = False
        self._channel = channel
        # One thread at a time may wait for the debugger. The rest of the graph waits for that one.
        self._turn = threading.RLock()
        self._next_request: Message | None = None
        self._document = EMPTY_DOCUMENT
        self._budget = EventBudget()
        self._repeats = Repeats()
        self._held_back: list[Event] = []
        self._refusal: Failure | None = None

    def next_request(self) -> Message:
        with self._turn:
            request, self._next_request = self._next_request, None
            return request or self._channel.receive()

    def begin_move(self, document: dict[str, Json]) -> None:
        self._document, self._refusal, self._held_back = document, None, []
        self._repeats = Repeats()
        self.has_rested, self.is_moving = False, True

    def locate(self) -> Place | None:
        return (self.engine.locate() or carried_place()) if self.engine else None

    def emit(self, event: Event) -> None:
        if event.kind == "node":
            # A node's end nearly always ends its step, so the two travel together.
            self._held_back.append(event)
            return
        if event.kind in ("model", "effect"):
            self._repeats.note(event, self.locate())
        if admitted := self._budget.admit(event):
            self._channel.send({"op": "events", "events": [*self._take_held_back(), admitted]})

    def rest(self, rest: Rest, capture: Capture, restarting: Collection[str] = ()) -> None:
        with self._turn:
            if not self.is_moving:
                raise Abandoned
            if self._refusal:
                self.fail(self._refusal, rest.failure)
                raise Abandoned
            rest.warnings += self._repeats.cautions(restarting)
            self._send(rest, capture.document())
            if ends_move(rest):
                return
            request = self._channel.receive()
            if request["op"] != "next":
                self._next_request, self.is_moving = request, False
                raise Abandoned

    def fail(self, failure: Failure, raised: Failure | None = None) -> None:
        """End the move with a failure, and with the values of the last checkpoint."""
        if raised:
            failure = Failure(failure.message, failure.node, "", raised.source, raised.locals)
        with self._turn:
            self._send(Rest("failure", "failed", failure=failure), self._document)

    def ask(self, question: Message) -> Json:
        with self._turn:
            if self._next_request is None and (self.is_moving or self.engine is None):
                self._channel.send(question)
                reply = self._channel.receive()
                if reply["op"] == "reply":
                    return reply["value"]
                self._next_request, self.is_moving = reply, False
            raise Abandoned

    def tell(self, message: Message) -> None:
        self._channel.send(message)

    def look_up(self, place: Place, fingerprint: str, request: Json) -> Lookup:
        call = {"node": place.node, "slot": place.slot, "fingerprint": fingerprint}
        return Lookup(*self.ask({"op": "look_up", **call, "request": request}))

    def refuse(self, place: Place, message: str) -> None:
        self._refusal = self._refusal or Failure(message, place.node)

    def conceal(self, secret: str) -> None:
        self._channel.send({"op": "secret", "value": secret})

    def _send(self, rest: Rest, document: dict[str, Json]) -> None:
        self.output.flush()
        events = self._take_held_back()
        changes = patch.diff(self._document, document)
        line = to_bytes({"op": "rest", "rest": to_json(rest), "patch": changes, "events": events})
        if len(line) > MAX_STEP_BYTES:
            self.fail(_too_large(rest, self._document["state"], document["state"]))
            raise Abandoned
        self._document, self._budget = document, EventBudget()
        self.has_rested, self.is_moving = True, not ends_move(rest)
        self._channel.send_line(line)

    def _take_held_back(self) -> list[Event]:
        events = self._held_back[:]
        del self._held_back[: len(events)]
        return events


def _too_large(rest: Rest, before: Json, after: Json) -> Failure:
    keys = [key for key in patch.changed_keys(before, after) if key in after]
    largest = max(keys, key=lambda key: len(to_bytes(after[key])), default="a value")
    return Failure(
        f"{largest} is too large to store: a step may send {MAX_STEP_BYTES >> 20} MB in all."
        " Keep the value in a file, and its path in the state",
        ", ".join(rest.finished or rest.next),
    )
