"""A branch as a script: what the graph was told, and what it did each time."""

from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.playback.playback import Playback
from graphdebug.store.history import History
from graphdebug.store.model import Moment


@dataclass(slots=True)
class Leg:
    """An input, a decision or an edit, and the steps up to the next."""

    move: Checkpoint
    end: Moment
    path: list[str] = field(default_factory=list)
    steps: int | None = None
    """How many steps it takes, where an edit cuts it short."""


async def script_of(history: History, branch: int) -> list[Leg]:
    """A step that failed and was tried again is left out."""
    stretches: list[list[Checkpoint]] = []
    for checkpoint in await history.checkpoints(branch):
        if checkpoint.kind in ("input", "decision", "edit"):
            stretches.append([checkpoint])
        elif stretches and checkpoint.kind != "failure":
            stretches[-1].append(checkpoint)
    if not stretches or stretches[0][0].kind != "input":
        raise UsageError("it does not start with an input, so it can't be run from its start")
    return [
        Leg(
            stretch[0],
            await history.moment(branch, stretch[-1].step),
            [node for checkpoint in stretch for node in checkpoint.finished],
            len(stretch) - 1 if stretch[-1].status == "stopped" else None,
        )
        for stretch in stretches
    ]


def position_of(asked: Interrupt, waiting: tuple[Interrupt, ...]) -> int:
    """Ids differ between runs, so a question is known by its place among those that wait."""
    return next(index for index, each in enumerate(waiting) if each.id == asked.id)


async def perform(script: list[Leg], playback: Playback) -> list[Leg]:
    """Tell the graph the same again. It raises UsageError if it then takes another path."""
    session, legs = playback.session, []
    for before, leg in zip([script[0], *script], script, strict=False):
        if decision := leg.move.decision:
            place = position_of(decision.interrupt, before.end.checkpoint.interrupts)
            move = await session.answer(
                session.head.checkpoint.interrupts[place].id, decision.answer
            )
        elif leg.move.kind == "edit":
            move = await session.edit(leg.move.changes)
        else:
            move = await session.start(leg.move.input)
        await playback.go(leg.steps)
        steps = await session.history.checkpoints(session.branch, move.checkpoint.step)
        path = [node for checkpoint in steps for node in checkpoint.finished]
        legs.append(Leg(move.checkpoint, session.head, path, leg.steps))
        _check_course(leg, legs[-1])
    return legs


def _check_course(stored: Leg, again: Leg) -> None:
    if failure := again.end.checkpoint.failure:
        raise UsageError(f"run again, it fails at {one_line(str(failure))}")
    if _course(stored) != _course(again):
        raise UsageError(f"run again, it goes {_told(again)}, where it went {_told(stored)}")


def _course(leg: Leg) -> list[Json]:
    checkpoint = leg.end.checkpoint
    return [leg.path, checkpoint.status, [each.path for each in checkpoint.interrupts]]


def _told(leg: Leg) -> str:
    asking = [each.path for each in leg.end.checkpoint.interrupts]
    end = f"a question from {listing(asking)}" if asking else leg.end.checkpoint.status
    return one_line(" → ".join([*leg.path, end]))
