"""What the worker does for an engine: sends its events and checkpoints, and holds it between."""

import threading
from collections.abc import Collection

from graphdebug.core import patch
from graphdebug.core.budget import EventBudget
from graphdebug.core.checkpoints import Failure, StepReport
from graphdebug.core.events import Event
from graphdebug.core.limits import MAX_STEP_BYTES
from graphdebug.core.protocol import EMPTY_VALUES, Message, ends_move
from graphdebug.core.records import to_json
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.base import Abandoned, CheckpointValues, Engine, TaskLocation
from graphdebug.worker.output import Output
from graphdebug.worker.pipe import Pipe
from graphdebug.worker.repeats import RepeatedEffects
from graphdebug.worker.watching.os_threads import carried_location
from graphdebug.worker.watching.sink import CallReply


class WorkerHost:
    """The engines' Host and the watchers' Witness."""

    def __init__(self, channel: Pipe) -> None:
        self.engine: Engine | None = None
        self.offline = False
        self.output = Output(self)
        self.has_checkpoint = False
        self.is_moving = False
        self._channel = channel
        # One thread at a time may wait for the debugger. The rest of the graph waits for that one.
        self._turn = threading.RLock()
        self._next_request: Message | None = None
        self._values = EMPTY_VALUES
        self._budget = EventBudget()
        self._repeats = RepeatedEffects()
        self._held_back: list[Event] = []
        self._refusal: Failure | None = None

    def next_request(self) -> Message:
        with self._turn:
            request, self._next_request = self._next_request, None
            return request or self._channel.receive()

    def begin_move(self, values: dict[str, Json]) -> None:
        self._values, self._refusal, self._held_back = values, None, []
        self._repeats = RepeatedEffects()
        self.has_checkpoint, self.is_moving = False, True

    def locate(self) -> TaskLocation | None:
        return (self.engine.locate() or carried_location()) if self.engine else None

    def emit(self, event: Event) -> None:
        if event.kind == "node":
            # A node's end nearly always ends its step, so the two travel together.
            self._held_back.append(event)
            return
        if event.kind in ("model", "effect"):
            self._repeats.note(event, self.locate())
        if admitted := self._budget.admit(event):
            self._channel.send({"op": "events", "events": [*self._take_held_back(), admitted]})

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        with self._turn:
            if not self.is_moving:
                raise Abandoned
            if self._refusal:
                self.fail(self._refusal, report.failure)
                raise Abandoned
            report.warnings += self._repeats.warnings(restarting)
            self._send(report, values.to_json())
            if ends_move(report):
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
            self._send(StepReport("failure", "failed", failure=failure), self._values)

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

    def look_up(self, location: TaskLocation, fingerprint: str, request: Json) -> CallReply:
        call = {"node": location.node, "slot": location.slot, "fingerprint": fingerprint}
        return CallReply(*self.ask({"op": "look_up", **call, "request": request}))

    def refuse(self, location: TaskLocation, message: str) -> None:
        self._refusal = self._refusal or Failure(message, location.node)

    def conceal(self, secret: str) -> None:
        self._channel.send({"op": "secret", "value": secret})

    def _send(self, report: StepReport, values: dict[str, Json]) -> None:
        self.output.flush()
        events = self._take_held_back()
        changes = patch.diff(self._values, values)
        line = to_bytes({"op": "rest", "rest": to_json(report), "patch": changes, "events": events})
        if len(line) > MAX_STEP_BYTES:
            self.fail(_too_large(report, self._values["state"], values["state"]))
            raise Abandoned
        self._values, self._budget = values, EventBudget()
        self.has_checkpoint, self.is_moving = True, not ends_move(report)
        self._channel.send_line(line)

    def _take_held_back(self) -> list[Event]:
        events = self._held_back[:]
        del self._held_back[: len(events)]
        return events


def _too_large(report: StepReport, before: Json, after: Json) -> Failure:
    keys = [key for key in patch.changed_keys(before, after) if key in after]
    largest = max(keys, key=lambda key: len(to_bytes(after[key])), default="a value")
    return Failure(
        f"{largest} is too large to store: a step may send {MAX_STEP_BYTES >> 20} MB in all."
        " Keep the value in a file, and its path in the state",
        ", ".join(report.finished or report.next),
    )
