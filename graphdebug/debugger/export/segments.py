"""A branch as a script: what the graph was told, and what it did each time."""

from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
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
    """A step that failed and was tried again is left out."""
    step_ranges: list[list[Checkpoint]] = []
    for checkpoint in await history.checkpoints(branch):
        if checkpoint.kind in ("input", "decision", "edit"):
            step_ranges.append([checkpoint])
        elif step_ranges and checkpoint.kind != "failure":
            step_ranges[-1].append(checkpoint)
    if not step_ranges or step_ranges[0][0].kind != "input":
        raise UsageError("it does not start with an input, so it can't be run from its start")
    return [
        Segment(
            step_range[0],
            await history.load(branch, step_range[-1].step),
            [node for checkpoint in step_range for node in checkpoint.finished],
            len(step_range) - 1 if step_range[-1].status == "stopped" else None,
        )
        for step_range in step_ranges
    ]


def position_of(asked: Interrupt, waiting: tuple[Interrupt, ...]) -> int:
    """Ids differ between runs, so a question is known by its place among those that wait."""
    return next(index for index, each in enumerate(waiting) if each.id == asked.id)


async def perform(recorded: list[Segment], playback: Playback) -> list[Segment]:
    """Tell the graph the same again. It raises UsageError if it then takes another path."""
    controller, segments = playback.controller, []
    for before, segment in zip([recorded[0], *recorded], recorded, strict=False):
        if decision := segment.move.decision:
            place = position_of(decision.interrupt, before.end.checkpoint.interrupts)
            move = await controller.answer(
                controller.head.checkpoint.interrupts[place].id, decision.answer
            )
        elif segment.move.kind == "edit":
            move = await controller.edit(segment.move.changes)
        else:
            move = await controller.start(segment.move.input)
        await playback.run(segment.steps)
        steps = await controller.history.checkpoints(controller.branch, move.checkpoint.step)
        path = [node for checkpoint in steps for node in checkpoint.finished]
        segments.append(Segment(move.checkpoint, controller.head, path, segment.steps))
        _check_course(segment, segments[-1])
    return segments


def _check_course(stored: Segment, again: Segment) -> None:
    if failure := again.end.checkpoint.failure:
        raise UsageError(f"run again, it fails at {one_line(str(failure))}")
    if _course(stored) != _course(again):
        raise UsageError(f"run again, it goes {_told(again)}, where it went {_told(stored)}")


def _course(segment: Segment) -> list[Json]:
    checkpoint = segment.end.checkpoint
    return [segment.path, checkpoint.status, [each.path for each in checkpoint.interrupts]]


def _told(segment: Segment) -> str:
    asking = [each.path for each in segment.end.checkpoint.interrupts]
    end = f"a question from {listing(asking)}" if asking else segment.end.checkpoint.status
    return one_line(" → ".join([*segment.path, end]))
