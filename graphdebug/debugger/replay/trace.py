"""A branch as data: where it starts, and for each move its steps, its calls and its end."""

from dataclasses import dataclass, field, replace
from typing import Self

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.parallel import nodes_of, route_of, same_route
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, StoredCall

MOVES = ("input", "decision", "edit")


@dataclass(frozen=True, slots=True)
class Segment:
    """An input, a decision or an edit, and the steps up to the next one."""

    checkpoints: list[Checkpoint]
    """The move's own checkpoint, and those after it."""
    end: Checkpoint
    """The last of those. If there is none, the checkpoint that its trace starts after."""
    state: dict[str, Json] = field(default_factory=dict)
    """The state at its end. `with_details` reads it, and the events and the calls."""
    events: list[tuple[int, Event]] = field(default_factory=list)
    """Each with its step."""
    calls: list[StoredCall] = field(default_factory=list)

    @property
    def move(self) -> Checkpoint | None:
        """None for the steps that follow a checkpoint in the middle of a branch."""
        return next((each for each in self.checkpoints[:1] if each.kind in MOVES), None)

    @property
    def steps(self) -> int | None:
        """How many steps it takes, if it was cut short, as by an edit."""
        if self.end.status != "stopped":
            return None
        return sum(not (each.kind in MOVES or each.is_unfinished) for each in self.checkpoints)

    @property
    def path(self) -> list[str]:
        """The nodes that finished, with parallel work in an order that every run shares."""
        return nodes_of(route_of(self.checkpoints))

    def goes_like(self, other: "Segment") -> bool:
        """Returns True if both took the same path, and ended at the same questions or none."""
        ends = [(each.end.status, [i.path for i in each.end.interrupts]) for each in (self, other)]
        return ends[0] == ends[1] and same_route(self.checkpoints, other.checkpoints)

    def describe(self) -> str:
        asking = [each.path for each in self.end.interrupts]
        end = f"a question from {listing(asking)}" if asking else self.end.status
        return one_line(" → ".join([*self.path, end]))

    async def with_details(self, history: History, branch: int) -> Self:
        last = self.end.step
        first = self.checkpoints[0].step if self.checkpoints else last + 1
        return replace(
            self,
            state=(await history.load(branch, last)).state,
            events=await history.events(branch, first, last),
            calls=await history.calls(branch, last, first=first, models_only=False),
        )


@dataclass(frozen=True, slots=True)
class Trace:
    """A branch's segments and calls. A test's trace has no segments, as its text has the moves."""

    segments: list[Segment] = field(default_factory=list)
    period: Period | None = None
    """When it ran. A date in this period may be a reading of that run's clock."""
    start: LoadedCheckpoint | None = None
    """The checkpoint that it starts after, if it does not start with an input."""
    calls: list[StoredCall] = field(default_factory=list)
    """The calls of its script's start-up, and then those of its segments."""

    @classmethod
    async def read(cls, history: History, branch: int, after: int | None = None) -> Self:
        """Reads a branch's checkpoints, from its start or from those that follow step `after`."""
        start = None if after is None else await history.load(branch, after)
        checkpoints = await history.checkpoints(branch, 0 if after is None else after + 1)
        groups: list[list[Checkpoint]] = [[]] if start else []
        for checkpoint in checkpoints:
            if checkpoint.kind in MOVES or not groups:
                groups.append([])
            groups[-1].append(checkpoint)
        known = [start.checkpoint] if start else []
        segments = []
        for group in groups:
            kept = _without_last_tries(group, is_last=group is groups[-1])
            segments.append(Segment(kept, [*known, *kept][-1]))
        [first] = await history.checkpoints(branch, 0, 0)
        return cls(segments, Period(first.time, [*known, *checkpoints][-1].time), start)

    @property
    def moves(self) -> list[Checkpoint]:
        return [each.move for each in self.segments if each.move]

    async def with_details(self, history: History, branch: int) -> Self:
        segments = [await each.with_details(history, branch) for each in self.segments]
        calls = [call for each in segments for call in each.calls]
        return replace(self, segments=segments, calls=await history.start_up_calls() + calls)


def stubbed_failure(checkpoint: Checkpoint) -> str | None:
    """Returns the text given to `--fail`, if its error is what failed this step."""
    message = checkpoint.failure.message if checkpoint.failure else ""
    texts = (stub.value for stub in checkpoint.stubs if stub.action == "fail" and stub.used_at)
    return next((text for text in texts if message and text in message), None)


def _without_last_tries(group: list[Checkpoint], *, is_last: bool) -> list[Checkpoint]:
    """Drops the failed or held steps that a segment ends with.

    A failure by `--fail` that ends the branch is what the user wanted to see, so it stays.
    """
    if is_last and group and stubbed_failure(group[-1]):
        return group
    while group and group[-1].is_unfinished:
        group = group[:-1]
    return group
