"""Runs one run's branches again, in a copy of that run in memory."""

import time
from collections import Counter
from dataclasses import dataclass, replace

from graphdebug.core.calls import CallPosition, Stub
from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.events import CallEvent, Event, ModelEvent, ToolEvent
from graphdebug.core.text import one_line
from graphdebug.debugger.check.changed_code import has_changed
from graphdebug.debugger.check.comparing import Comparer, Observed
from graphdebug.debugger.check.results import Finding
from graphdebug.debugger.playback.segments import (
    Segment,
    position_of,
    redo_move,
    segment_of,
    split_at_moves,
)
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.database import StoreError
from graphdebug.store.model import LoadedCheckpoint, StoredCall

_EXTRA_STEPS = 500
"""How much longer than before a segment may run, before it counts as another path."""


@dataclass(frozen=True, slots=True)
class Reached:
    """Where a branch's segments have led on today's code."""

    checkpoint: Checkpoint | None = None
    finding: Finding | None = None
    changed_tools: tuple[str, ...] = ()
    can_continue: bool = True


class Watcher(Listener):
    """Collects what happens in one segment."""

    def __init__(self) -> None:
        self.model_calls: Counter[str] = Counter()
        self.approximate_calls = 0
        self.begin(0)

    def begin(self, step: int) -> None:
        self.checkpoints: list[Checkpoint] = []
        self.events: list[tuple[int, Event]] = []
        self.calls: list[tuple[int, StoredCall]] = []
        self._step = step

    def on_event(self, event: Event) -> None:
        if isinstance(event, ModelEvent) and event.origin in ("live", "recorded"):
            self.model_calls[event.origin] += 1

    def on_call(self, call: StoredCall) -> None:
        self.calls.append((self._step, call))
        self.approximate_calls += call.is_approximate

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        self.checkpoints.append(loaded.checkpoint)
        self.events += [(loaded.checkpoint.step, event) for event in events]
        self._step = loaded.checkpoint.step + 1


class Rerunner:
    def __init__(self, controller: Controller, watcher: Watcher, *, is_live: bool) -> None:
        self._controller, self._watcher, self._is_live = controller, watcher, is_live
        self._history, self._started = controller.history, time.time()
        self._reached: dict[tuple[int, int], Reached] = {}
        """By the stored checkpoint at which a segment ends, so that shared pasts run once."""

    async def rerun(self, branch: int) -> Reached:
        checkpoints = await self._history.checkpoints(branch)
        before_any_move, *groups = split_at_moves(checkpoints)
        if before_any_move:
            return Reached(None, Finding("failed", 0, "it does not start with an input"))
        reached, before = Reached(), None
        for group in groups:
            key = (group[-1].branch, group[-1].step)
            if key not in self._reached:
                period = Period(checkpoints[0].time, group[-1].time)
                self._reached[key] = await self._redo(branch, group, before, reached, period)
            reached, before = self._reached[key], group
            if not reached.can_continue:
                break
        return reached

    async def _redo(
        self,
        branch: int,
        group: list[Checkpoint],
        before: list[Checkpoint] | None,
        reached: Reached,
        period: Period,
    ) -> Reached:
        controller, watcher, at = self._controller, self._watcher, reached.checkpoint
        segment = await segment_of(self._history, branch, group)
        asked = next((each.interrupts for each in reversed(before or ()) if each.interrupts), ())
        tolerance = Tolerance(period, Period(self._started, time.time()), controller.supplied)
        if reached.finding and at and not _can_follow(group[0], asked, at, tolerance):
            return replace(reached, can_continue=False)
        if at:
            await controller.seek(at.branch, at.step)
        else:
            await controller.seek_before_input(branch)
        watcher.begin(step := at.step + 1 if at else 0)
        try:
            controller.follow(branch, group[0].stubs)
            await redo_move(group[0], asked, controller)
            await self._run(branch, segment)
        except StoreError:
            raise
        except UsageError as error:
            refusal = Finding("failed", step, one_line(error.message, 400))
            return replace(reached, finding=reached.finding or refusal, can_continue=False)
        finding = reached.finding or await self._compare(branch, segment, period)
        if not finding and group[-1].failure and group[-1].step == await self._history.tip(branch):
            finding = await self._fail_again(group[-1])
        end = controller.head.checkpoint
        tools = dict.fromkeys([*reached.changed_tools, *await self._changed_tools(segment)])
        return Reached(end, finding, tuple(tools), not end.is_unfinished)

    async def _run(self, branch: int, segment: Segment) -> None:
        """Runs a segment one step at a time, as a stub may have been added at any step."""
        controller = self._controller
        planned = [each for each in segment.checkpoints[1:] if not each.is_unfinished]
        limit = len(planned) + _EXTRA_STEPS if segment.steps is None else segment.steps
        for taken in range(limit):
            head = controller.head.checkpoint
            if head.status != "stopped" or head.is_unfinished:
                break
            stored = planned[min(taken, len(planned) - 1)] if planned else segment.checkpoints[0]
            controller.follow(
                branch, [await self._loosened(s, branch, stored) for s in stored.stubs]
            )
            await controller.run(1)

    async def _loosened(self, stub: Stub, branch: int, stored: Checkpoint) -> Stub:
        """Returns a one-call stub without its exact request, which may hold that day's date."""
        if not (stub.only and stub.used_at == stored.step) or stub.action == "send":
            return stub
        calls = await self._history.calls(branch, stored.step, first=stored.step, models_only=False)
        peers = [each for each in calls if (each.type, each.node) == (stub.type, stub.only.node)]
        only = CallPosition(stub.only.node, stub.only.task)
        return replace(stub, only=only, used_at=0) if len(peers) == 1 else stub

    async def _compare(self, branch: int, segment: Segment, period: Period) -> Finding | None:
        history, watcher, head = self._history, self._watcher, self._controller.head
        first, last = segment.checkpoints[0].step, segment.checkpoints[-1].step
        calls = await history.calls(branch, last, first=first, models_only=False)
        old = Observed(segment, await history.events(branch, first, last), [(0, c) for c in calls])
        made = Segment(watcher.checkpoints[0], watcher.checkpoints, head)
        tolerance = Tolerance(period, Period(self._started, time.time()), self._controller.supplied)
        engine = (await history.graph(head.checkpoint.code)).engine
        new = Observed(made, watcher.events, watcher.calls)
        return Comparer(old, new, tolerance, engine, self._is_live).first_finding()

    async def _fail_again(self, failed: Checkpoint) -> Finding | None:
        await self._controller.run(1)
        now = self._controller.head.checkpoint
        if now.held:
            return Finding("held", now.step, f"no recording for {now.held}")
        if str(now.failure) == str(failed.failure):
            return None
        outcome = f"now fails with {now.failure}" if now.failure else "no longer fails"
        return Finding("differs", now.step, one_line(f"it {outcome}, not {failed.failure}", 400))

    async def _changed_tools(self, segment: Segment) -> list[str]:
        skipped = {
            (event.name, isinstance(event, ToolEvent))
            for _, event in self._watcher.events
            if (
                isinstance(event, ToolEvent)
                or (isinstance(event, CallEvent) and event.type == "node")
            )
            and event.origin == "recorded"
        }
        codes = (segment.end.checkpoint.code, self._controller.head.checkpoint.code)
        old, new = [await self._history.graph(code) for code in codes]
        return [name for name, is_tool in sorted(skipped) if has_changed(name, is_tool, old, new)]


def _can_follow(
    move: Checkpoint, asked: tuple[Interrupt, ...], at: Checkpoint, tolerance: Tolerance
) -> bool:
    """Returns True if `move` fits after a difference. An answer needs the same question."""
    if not move.decision:
        return move.kind == "edit" or at.status == "done" or move.skips_question
    if len(asked) != len(at.interrupts):
        return False
    pairs = ((d.interrupt, at.interrupts[position_of(d.interrupt, asked)]) for d in move.decisions)
    return all(a.path == b.path and tolerance.matches(a.payload, b.payload) for a, b in pairs)
