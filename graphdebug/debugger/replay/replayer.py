"""Makes a trace's moves again, through the controller."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, Self

from graphdebug.core.checkpoints import Checkpoint, Interrupt, StopReason
from graphdebug.core.events import Event
from graphdebug.core.text import brief, plural
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.replay.questions import find_counterpart, find_same_question
from graphdebug.debugger.replay.trace import Segment, Trace
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, StoredCall

StopCheck = Callable[[Checkpoint], Awaitable[bool]]
"""Sees each checkpoint before the graph goes on from it, and returns True to stop there."""

_EXTRA_STEPS = 500
"""How much longer than before a segment may run, before it counts as another path."""


class _Session(Protocol):
    """The part of the session that a replayer reads."""

    last_events: list[Event]
    last_calls: list[StoredCall]

    async def tolerance(self, then: Period | None, now: Period) -> Tolerance: ...


class Driver(Protocol):
    """The part of the controller that a replayer uses."""

    @property
    def head(self) -> LoadedCheckpoint: ...

    @property
    def history(self) -> History: ...

    @property
    def session(self) -> _Session: ...

    async def redo(self, move: Checkpoint, interrupts: Sequence[Interrupt]) -> object: ...

    async def run(
        self,
        steps: int | None = None,
        *,
        answers: AnswerQueue | None = None,
        pass_static_pauses: bool = False,
        watch: StopCheck | None = None,
    ) -> StopReason: ...


class Replay(NamedTuple):
    """What a trace's moves did this time."""

    trace: Trace
    """It ends with the segment that stopped it, if one did."""
    stop: StopReason


class Replayer:
    """`repeat` runs a trace as it ran before. `carry_over` adds its moves to a changed branch."""

    def __init__(self, controller: Driver, trace: Trace, turn: int = 1) -> None:
        """`turn` is the number of the turn that the trace starts in."""
        self._controller, self._trace, self._turn = controller, trace, turn
        self._started = time.time()
        ends = [None, *(each.end for each in trace.segments)]
        self._left = [
            (move, end)
            for segment, end in zip(trace.segments, ends, strict=False)
            for move in (segment.move.one_at_a_time() if segment.move else ())
        ]
        """Each move that is still to be carried over, with the checkpoint that it was made at."""
        self._may_differ = True
        """True in the turn that was changed, and once the user has been told of a difference."""
        self._last_seen: Checkpoint | None = None

    @classmethod
    async def after(cls, controller: Driver, branch: int, step: int) -> Self:
        """Returns a replayer for what a person did after `step` of a branch."""
        earlier = await controller.history.landmarks(branch, 0, step)
        trace = await Trace.read(controller.history, branch, step)
        return cls(controller, trace, sum(each.kind == "input" for each in earlier))

    async def tolerance(self) -> Tolerance:
        now = Period(self._started, time.time())
        return await self._controller.session.tolerance(self._trace.period, now)

    # Running it as it ran before.

    async def repeat(self, watch: StopCheck | None = None) -> Replay:
        """Makes each move in order, and runs as far as before. It stops if the path differs.

        An answer goes to its node's question, even if that asks something else now.
        """
        segments = []
        stop = StopReason("stepped")
        for old in self._trace.segments:
            if old.move:
                asked = await self._questions_for(old.move, find_counterpart)
                if asked is None:
                    stop = StopReason("misfit", "its questions are not all asked again")
                    break
                await self._controller.redo(old.move, asked)
            new, stop = await self._run_like(old, watch)
            segments.append(new)
            if not old.goes_like(new):
                break
        return Replay(Trace(segments, Period(self._started, time.time())), stop)

    async def fits(self, move: Checkpoint) -> bool:
        """Returns True if the head asks the same questions again, or is ready for an input."""
        if move.kind == "input":
            return self._controller.head.checkpoint.status == "done" or move.skips_question
        return await self._questions_for(move) is not None

    async def _questions_for(
        self,
        move: Checkpoint,
        find: Callable[
            [Interrupt, Sequence[Interrupt], Tolerance], Interrupt | None
        ] = find_same_question,
    ) -> list[Interrupt] | None:
        """Returns the waiting question for each of a move's decisions, or None if one has none."""
        if not move.decisions:
            return []
        tolerance, head = await self.tolerance(), self._controller.head.checkpoint
        waiting = [each for each in head.interrupts if not each.unanswerable]
        found: list[Interrupt] = []
        for decision in move.decisions:
            if not (again := find(decision.interrupt, waiting, tolerance)):
                return None
            found.append(again)
            waiting = [each for each in waiting if each is not again]
        return found

    async def _run_like(self, old: Segment, watch: StopCheck | None) -> tuple[Segment, StopReason]:
        controller = self._controller
        new = Segment([], controller.head.checkpoint)

        async def collect(checkpoint: Checkpoint) -> bool:
            if old.move or checkpoint is not new.end:
                events, calls = controller.session.last_events, controller.session.last_calls
                new.checkpoints.append(checkpoint)
                new.events.extend((checkpoint.step, event) for event in events)
                new.calls.extend(calls)
            return bool(watch and await watch(checkpoint))

        limit = len(old.checkpoints) + _EXTRA_STEPS if old.steps is None else old.steps
        stop = await controller.run(limit, pass_static_pauses=True, watch=collect)
        return replace(new, end=controller.head.checkpoint, state=controller.head.state), stop

    # Adding its moves to a changed branch.

    @property
    def inputs_left(self) -> list[Checkpoint]:
        return [move for move, _ in self._left if move.kind == "input"]

    def keep_only_answers(self) -> None:
        self._left = [(move, made_at) for move, made_at in self._left if move.decision]

    async def carry_over(
        self, steps: int | None = None, answers: AnswerQueue | None = None
    ) -> StopReason:
        """Runs the graph, and makes each old move where it fits. `answers` go first.

        An answer needs the same question, and a turn needs the one before it to end as it did.
        """
        controller = self._controller

        async def is_move_due(head: Checkpoint) -> bool:
            await self._drop_answered(head)
            return not (answers and head.interrupts) and await self._due(head) is not None

        while True:
            stop = await controller.run(steps, answers=answers, watch=is_move_due)
            head = controller.head.checkpoint
            if stop.reason in ("stepped", "paused", "static pause") and (
                due := await self._due(head)
            ):
                await self._make(*due)
                if steps:
                    return StopReason("stepped")
            elif not (stop.reason == "static pause" and self._left and not steps):
                return self._explained(stop, head)

    async def _due(self, head: Checkpoint) -> tuple[Checkpoint, list[Interrupt]] | None:
        """Returns the old move that fits at `head`, with the questions that it answers."""
        turn = self._moves_of_this_turn()
        edit, made_at = next(((m, at) for m, at in turn if m.kind == "edit"), (None, None))
        is_there = made_at and (made_at.kind, made_at.next) == (head.kind, head.next)
        if edit and edit.update and is_there:
            return edit, []
        for move, _ in turn if head.interrupts else ():
            if move.decision and (asked := await self._questions_for(move)):
                return move, asked
        if len(turn) == len(self._left) or self._left_over():
            return None
        start, _ = self._left[len(turn)]
        is_skipped = start.skips_question and (head.status == "paused" or head.static_pause)
        return (start, []) if head.status == "done" or is_skipped else None

    async def _make(self, move: Checkpoint, asked: list[Interrupt]) -> None:
        await self._controller.redo(move, asked)
        self._last_seen = self._controller.head.checkpoint
        if move.kind == "input":
            self._left = [each for each in self._left if each[0].step > move.step]
            self._turn, self._may_differ = self._turn + 1, False
        else:
            self._left = [each for each in self._left if each[0] is not move]

    async def _drop_answered(self, head: Checkpoint) -> None:
        """Drops the old answers to the questions that a person has just answered anew."""
        if head is self._last_seen or not head.decisions:
            return
        self._last_seen = head
        tolerance = await self.tolerance()
        answered = [each.interrupt for each in head.decisions]
        for move, made_at in self._moves_of_this_turn():
            asked = move.decision and move.decision.interrupt
            if asked and (again := find_same_question(asked, answered, tolerance)):
                answered.remove(again)
                self._left.remove((move, made_at))

    def _moves_of_this_turn(self) -> list[tuple[Checkpoint, Checkpoint | None]]:
        inputs = (index for index, (move, _) in enumerate(self._left) if move.kind == "input")
        return self._left[: next(inputs, None)]

    def _left_over(self) -> str:
        """Describes an old move of this turn that has not been made again, or returns ""."""
        moves = [] if self._may_differ else [move for move, _ in self._moves_of_this_turn()]
        if decision := next((each.decision for each in moves if each.decision), None):
            asked = decision.interrupt
            return f"{asked.node} did not ask {brief(asked.payload, 80)} again"
        return "its state was edited, and that is not done again" if moves else ""

    def _explained(self, stop: StopReason, head: Checkpoint) -> StopReason:
        """Adds why the old moves no longer fit at `head`. It says so only once."""
        later = len(self.inputs_left)
        if stop.reason == "paused" and self._left:
            cause = f"{head.interrupts[0].node} asks what it did not ask before"
        elif not (stop.reason == "done" and later and (cause := self._left_over())):
            return stop
        self._may_differ = True
        unsent = f". {plural(later, 'later turn')} not sent yet" if later else ""
        detail = f"turn {self._turn} no longer fits: {cause}{unsent}"
        return StopReason("paused" if stop.reason == "paused" else "misfit", detail)
