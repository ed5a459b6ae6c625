"""Answers a run's model calls from one test's recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json, same
from graphdebug.debugger.playback.recordings import RecordedCall
from graphdebug.store.model import StoredCall

Mode = Literal["replay", "survey", "record"]
"""What a request without an equal recording gets.

In `replay` it fails, in `survey` it gets the node's next recording, and in `record` it is sent.
"""


@dataclass(frozen=True, slots=True)
class UnmatchedCall:
    call: StoredCall
    due: RecordedCall | None
    """The recording that was next for that node."""


class Cassette:
    def __init__(self, calls: Sequence[RecordedCall], mode: Mode) -> None:
        self.mode = mode
        self.calls = calls
        self.miss: UnmatchedCall | None = None
        self.played: dict[int, Json] = {}
        """The request that each recorded call was played for, by its index in `calls`."""

    def response_for(self, call: StoredCall) -> Json:
        due = [i for i, t in enumerate(self.calls) if t.node == call.node and i not in self.played]
        due.sort(key=lambda index: self.calls[index].slot != call.slot)
        equal = [index for index in due if same(self.calls[index].request, call.request)]
        equal = equal or [
            i for i in due if same(self.calls[i].request, _as_first_sent(call.request))
        ]
        loose = [index for index in due if self.calls[index].is_loose or self.mode == "survey"]
        for index in (*equal, *loose):
            self.played[index] = call.request
            return self.calls[index].response
        if self.mode == "record":
            return None
        self.miss = self.miss or UnmatchedCall(call, self.calls[due[0]] if due else None)
        raise UsageError("its prompt has changed" if due else "this model call was not recorded")

    def streamed_nodes(self) -> tuple[str, ...]:
        unplayed = [call for index, call in enumerate(self.calls) if index not in self.played]
        due = {call.node: call for call in reversed(unplayed)}
        return tuple(node for node, call in due.items() if call.request.get("stream"))


def _as_first_sent(value: Json) -> Json:
    """Returns a request without what our own client has added to it since the first release."""
    if isinstance(value, list):
        return [_as_first_sent(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = ("reasoning_details", "items") if "prefixItems" in value else ("reasoning_details",)
    return {key: _as_first_sent(item) for key, item in value.items() if key not in added}


def recorded_call_of(call: StoredCall, *, is_loose: bool = False) -> RecordedCall:
    return RecordedCall(call.node, call.request, call.response, call.slot, is_loose)
