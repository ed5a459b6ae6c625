"""Splits a branch into segments, one for each input, decision or edit, and runs them again."""

from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.playback.playback import Playback
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint


@dataclass(slots=True)
class Segment:
    """An input, a decision or an edit, and the steps up to the next."""

    move: Checkpoint
    end: LoadedCheckpoint
    path: list[str] = field(default_factory=list)
    steps: int | None = None
    """How many steps it takes, where an edit cuts it short."""


async def segments_of(history: History, branch: int) -> list[Segment]:
    """Returns a branch's segments. A step that failed and was retried is left out."""
    groups: list[list[Checkpoint]] = []
    for checkpoint in await history.checkpoints(branch):
        if checkpoint.kind in ("input", "decision", "edit"):
            groups.append([checkpoint])
        elif groups and checkpoint.kind != "failure":
            groups[-1].append(checkpoint)
    if not groups or groups[0][0].kind != "input":
        raise UsageError("it does not start with an input, so it can't be run from its start")
    return [
        Segment(
            group[0],
            await history.load(branch, group[-1].step),
            [node for checkpoint in group for node in checkpoint.finished],
            len(group) - 1 if group[-1].status == "stopped" else None,
        )
        for group in groups
    ]


def position_of(asked: Interrupt, waiting: tuple[Interrupt, ...]) -> int:
    """Returns the index of `asked`, which identifies it across runs, as its id does not."""
    return next(index for index, each in enumerate(waiting) if each.id == asked.id)


async def run_segments(stored: list[Segment], playback: Playback) -> list[Segment]:
    """Makes the same moves again. Raises UsageError if the graph takes another path."""
    controller, segments = playback.controller, []
    for before, segment in zip([stored[0], *stored], stored, strict=False):
        if decision := segment.move.decision:
            index = position_of(decision.interrupt, before.end.checkpoint.interrupts)
            move = await controller.answer(
                controller.head.checkpoint.interrupts[index].id,
                UserInput(decision.answer, is_stored=True),
            )
        elif segment.move.kind == "edit":
            move = await controller.edit(segment.move.changes, is_stored=True)
        else:
            move = await controller.start(UserInput(segment.move.input, is_stored=True))
        await playback.run(segment.steps)
        steps = await controller.history.checkpoints(controller.branch, move.checkpoint.step)
        path = [node for checkpoint in steps for node in checkpoint.finished]
        segments.append(Segment(move.checkpoint, controller.head, path, segment.steps))
        _check_same_path(segment, segments[-1])
    return segments


def _check_same_path(stored: Segment, again: Segment) -> None:
    if failure := again.end.checkpoint.failure:
        raise UsageError(f"run again, it fails at {one_line(str(failure))}")
    if _outcome(stored) != _outcome(again):
        raise UsageError(
            f"run again, it goes {_describe(again)}, where it went {_describe(stored)}"
        )


def _outcome(segment: Segment) -> list[Json]:
    checkpoint = segment.end.checkpoint
    return [segment.path, checkpoint.status, [each.path for each in checkpoint.interrupts]]


def _describe(segment: Segment) -> str:
    asking = [each.path for each in segment.end.checkpoint.interrupts]
    end = f"a question from {listing(asking)}" if asking else segment.end.checkpoint.status
    return one_line(" → ".join([*segment.path, end]))
