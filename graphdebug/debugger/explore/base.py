"""The branch from whose answers an exploration counts its changes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from graphdebug.core.checkpoints import Decision, Interrupt
from graphdebug.store.history import History

Asker = tuple[str, str]
"""A node's path and its parallel task. Unlike an interrupt's id, it is equal on all branches."""


def asker_of(interrupt: Interrupt) -> Asker:
    task = interrupt.task
    return interrupt.path, task.label or task.path if task else ""


@dataclass(frozen=True, slots=True)
class Base:
    """What a stored branch did from the step at which exploring starts, up to an input or edit."""

    branch: int = 0
    last: int = 0
    decisions: dict[int, Decision] = field(default_factory=dict)
    """By the step of the pause that each answers."""
    by_asker: dict[tuple[Asker, int], Decision] = field(default_factory=dict)
    """By who asked, and how many answers it had had before."""
    pauses: tuple[int, ...] = ()
    versions: frozenset[str] = frozenset()
    """The versions of the code that made those steps."""

    @classmethod
    async def read(cls, history: History, branch: int, start: int) -> Self:
        ahead = await history.checkpoints(branch, start)
        moves = (i for i, each in enumerate(ahead) if i and each.kind in ("input", "edit"))
        ahead = ahead[: next(moves, None)]
        # Answers are varied one at a time, so a step that holds several is taken again.
        decisions = {c.step - 1: c.decisions[0] for c in ahead[1:] if len(c.decisions) == 1}
        by_asker, counts = {}, Counter[Asker]()
        for made in (made for each in ahead[1:] for made in each.decisions):
            asker = asker_of(made.interrupt)
            by_asker[asker, counts[asker]] = made
            counts[asker] += 1
        pauses = tuple(each.step for each in ahead if each.interrupts)
        versions = frozenset(each.code for each in ahead)
        return cls(branch, ahead[-1].step, decisions, by_asker, pauses, versions)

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
