"""The branch from whose answers an exploration counts its changes."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Self

from graphdebug.core.checkpoints import Decision
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store.history import History


@dataclass(frozen=True, slots=True)
class Base:
    """What a stored branch did from the step at which exploring starts, up to an input or edit."""

    branch: int = 0
    last: int = 0
    decisions: tuple[Decision, ...] = ()
    by_pause: dict[int, Decision] = field(default_factory=dict)
    """Each decision that was a move of its own, by the step of the pause that it answers."""
    pauses: tuple[int, ...] = ()
    versions: frozenset[str] = frozenset()
    """The versions of the code that made those steps."""
    period: Period | None = None

    @classmethod
    async def read(cls, history: History, branch: int, start: int) -> Self:
        trace = await Trace.read(history, branch, start)
        assert trace.start
        segments = list(takewhile(lambda s: not s.move or s.move.decision, trace.segments))
        later = trace.moves[len(segments) - 1 :]
        ahead = [trace.start.checkpoint, *(c for each in segments for c in each.checkpoints)]
        return cls(
            branch,
            later[0].step - 1 if later else await history.tip(branch),
            tuple(made for each in ahead[1:] for made in each.decisions),
            # Answers are varied one at a time, so a step that holds several is taken again.
            {c.step - 1: c.decisions[0] for c in ahead[1:] if len(c.decisions) == 1},
            tuple(each.step for each in ahead if each.interrupts),
            frozenset(each.code for each in ahead),
            trace.period,
        )

    def stop_after(self, step: int) -> int:
        """Returns the next stored step at which the branch waits or ends."""
        return next((pause for pause in self.pauses if pause > step), self.last)


async def default_start(history: History, branch: int) -> int:
    """Returns the step of the last input or edit that led to a question, or else of the last."""
    start = found = 0
    has_asked = False
    for each in await history.landmarks(branch):
        if each.kind in ("input", "edit"):
            start = each.step
        if each.interrupts:
            found, has_asked = start, True
    return found if has_asked else start
