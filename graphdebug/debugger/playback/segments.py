"""Splits a branch into segments, one for each input, decision or edit, and makes them again."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.parallel import nodes_of, route_of, same_route
from graphdebug.debugger.session.controller import Controller
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint

_MOVES = ("input", "decision", "edit")


@dataclass(frozen=True, slots=True)
class Segment:
    """An input, a decision or an edit, and the steps up to the next."""

    move: Checkpoint | None
    """None for the steps that follow a checkpoint in the middle of a branch."""
    checkpoints: list[Checkpoint]
    """The move's own checkpoint, and those after it."""
    end: LoadedCheckpoint
    steps: int | None = None
    """How many steps it takes, where an edit cuts it short."""

    @property
    def path(self) -> list[str]:
        """The nodes that finished, with parallel work in an order that every run shares."""
        return nodes_of(route_of(self.checkpoints))

    def goes_like(self, other: "Segment") -> bool:
        """Returns True if both took the same path, and ended at the same questions or none."""
        ends = [
            (each.end.checkpoint.status, [i.path for i in each.end.checkpoint.interrupts])
            for each in (self, other)
        ]
        return ends[0] == ends[1] and same_route(self.checkpoints, other.checkpoints)

    def describe(self) -> str:
        asking = [each.path for each in self.end.checkpoint.interrupts]
        end = f"a question from {listing(asking)}" if asking else self.end.checkpoint.status
        return one_line(" → ".join([*self.path, end]))


def split_at_moves(checkpoints: list[Checkpoint]) -> list[list[Checkpoint]]:
    """Groups checkpoints by segment. The first group holds those before any move."""
    groups: list[list[Checkpoint]] = [[]]
    for checkpoint in checkpoints:
        if checkpoint.kind in _MOVES:
            groups.append([])
        groups[-1].append(checkpoint)
    return groups


async def segments_of(history: History, branch: int, after: int | None = None) -> list[Segment]:
    """Returns a branch's segments, from its start or from the checkpoint at step `after`."""
    first = 0 if after is None else after + 1
    before_any_move, *groups = split_at_moves(await history.checkpoints(branch, first))
    if after is None and (before_any_move or groups[0][0].kind != "input"):
        raise UsageError("it does not start with an input, so it can't be run from its start")
    segments = [] if after is None else [await segment_of(history, branch, before_any_move, after)]
    return segments + [await segment_of(history, branch, group) for group in groups]


async def segment_of(
    history: History, branch: int, group: list[Checkpoint], after: int = 0
) -> Segment:
    """Returns a group as a segment, without the failed or held tries that it ends with.

    A failure by `--fail` that ends the branch is what the user wanted to see, so it stays.
    """
    is_wanted = group and stubbed_failure(group[-1]) and group[-1].step == await history.tip(branch)
    while group and group[-1].is_unfinished and not is_wanted:
        group = group[:-1]
    move = group[0] if group and group[0].kind in _MOVES else None
    end = await history.load(branch, group[-1].step if group else after)
    steps = sum(each.kind not in (*_MOVES, "failure", "held") for each in group)
    return Segment(move, group, end, steps if end.checkpoint.status == "stopped" else None)


def stubbed_failure(checkpoint: Checkpoint) -> str | None:
    """Returns the text given to `--fail`, if its error is what failed this step."""
    message = checkpoint.failure.message if checkpoint.failure else ""
    texts = (stub.value for stub in checkpoint.stubs if stub.action == "fail" and stub.used_at)
    return next((text for text in texts if message and text in message), None)


def position_of(asked: Interrupt, waiting: tuple[Interrupt, ...]) -> int:
    """Returns the index of `asked`, which identifies it across runs, as its id does not."""
    return next(index for index, each in enumerate(waiting) if each.id == asked.id)


async def redo_move(move: Checkpoint, asked: tuple[Interrupt, ...], controller: Controller) -> None:
    """Makes a stored move again from the head. `asked` waited where it was first made."""
    waiting = controller.head.checkpoint.interrupts if move.decision else ()
    index = position_of(move.decision.interrupt, asked) if move.decision else 0
    await controller.redo(move, waiting[index].id if index < len(waiting) else "")


async def redo(segment: Segment, before: Segment | None, controller: Controller) -> Segment:
    """Makes a segment's move again from the head, and runs as far. `before` preceded it."""
    move = segment.move
    first = controller.head.checkpoint.step + 1 if controller.has_started else 0
    if move:
        await redo_move(move, before.end.checkpoint.interrupts if before else (), controller)
    made = controller.head.checkpoint if move else None
    await controller.run(segment.steps, pass_static_pauses=True)
    checkpoints = await controller.history.checkpoints(controller.branch, first)
    return Segment(made, checkpoints, controller.head, segment.steps)
