"""Answers a run's model calls from one test's recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json, same
from graphdebug.debugger.playback.recordings import Take
from graphdebug.store.model import Call

Mode = Literal["replay", "survey", "record"]
"""A prompt that was not recorded fails; gets the reply that is due anyway; or goes out live."""


@dataclass(frozen=True, slots=True)
class Miss:
    call: Call
    due: Take | None
    """The recording that was next for that node."""


class Tape:
    def __init__(self, takes: Sequence[Take], mode: Mode) -> None:
        self.mode = mode
        self.takes = takes
        self.miss: Miss | None = None
        self.heard: dict[int, Json] = {}
        """The request that each take was played for, by its place."""

    def response_for(self, call: Call) -> Json:
        due = [i for i, t in enumerate(self.takes) if t.node == call.node and i not in self.heard]
        due.sort(key=lambda index: self.takes[index].slot != call.slot)
        equal = [index for index in due if same(self.takes[index].request, call.request)]
        loose = [index for index in due if self.takes[index].is_loose or self.mode == "survey"]
        for index in (*equal, *loose):
            self.heard[index] = call.request
            return self.takes[index].response
        if self.mode == "record":
            return None
        self.miss = self.miss or Miss(call, self.takes[due[0]] if due else None)
        raise UsageError("its prompt has changed" if due else "this model call was not recorded")


def take_of(call: Call, *, is_loose: bool = False) -> Take:
    return Take(call.node, call.request, call.response, call.slot, is_loose)
