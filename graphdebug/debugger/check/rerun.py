"""Runs one run's branches again, in a copy of that run in memory."""

from dataclasses import dataclass, replace

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.check.results import Finding
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.replay.divergence import first_divergence
from graphdebug.debugger.replay.replayer import Replayer, Watch
from graphdebug.debugger.replay.trace import Segment, Trace
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.what_if import stubs_as_in
from graphdebug.store.database import StoreError


@dataclass(frozen=True, slots=True)
class Reached:
    """Where a branch's segments have led on today's code."""

    checkpoint: Checkpoint | None = None
    finding: Finding | None = None
    can_continue: bool = True


class Rerunner:
    def __init__(self, controller: Controller) -> None:
        self._controller, self._history = controller, controller.history
        self._reached: dict[tuple[int, int], Reached] = {}
        """By the stored checkpoint at which a segment ends, so that shared pasts run once."""

    async def rerun(self, branch: int) -> Reached:
        trace, reached = await Trace.read(self._history, branch), Reached()
        assert trace.period, "a stored branch has one"
        for segment in trace.segments:
            key = (segment.end.branch, segment.end.step)
            if key not in self._reached:
                part = Trace([segment], Period(trace.period.start, segment.end.time))
                self._reached[key] = await self._redo(branch, part, reached)
            reached = self._reached[key]
            if not reached.can_continue:
                return reached
        tip = (await self._history.load(branch)).checkpoint
        if tip.failure and not reached.finding:
            return await self._fail_again(branch, tip, reached)
        return reached

    async def _redo(self, branch: int, part: Trace, reached: Reached) -> Reached:
        controller, at, [old] = self._controller, reached.checkpoint, part.segments
        if not old.move:
            return Reached(None, Finding("failed", 0, "it does not start with an input"), False)
        if at:
            await controller.seek(at.branch, at.step)
        else:
            controller.session.seek_before_input(branch)
        replayer = Replayer(controller, part)
        if reached.finding and not await replayer.fits(old.move):
            return replace(reached, can_continue=False)
        try:
            controller.session.follow(branch, old.move.stubs)
            replay = await replayer.repeat(self._following(branch, old))
            if not replay.trace.segments:
                raise UsageError(replay.stop.detail)
        except StoreError:
            raise
        except UsageError as error:
            refusal = Finding("failed", at.step + 1 if at else 0, one_line(error.message, 400))
            return replace(reached, finding=reached.finding or refusal, can_continue=False)
        [new] = replay.trace.segments
        finding = reached.finding or await self._compare(branch, old, new, replayer)
        return Reached(new.end, finding, not new.end.is_unfinished)

    def _following(self, branch: int, old: Segment) -> Watch:
        """Gives each step the stubs that it had, as one may have been added at any step."""
        planned = [each for each in old.checkpoints[1:] if not each.is_unfinished]
        steps = iter(planned)

        async def set_stubs(_: Checkpoint) -> bool:
            stubs = await stubs_as_in(self._history, branch, next(steps, old.end))
            self._controller.session.follow(branch, stubs)
            return False

        return set_stubs

    async def _compare(
        self, branch: int, old: Segment, new: Segment, replayer: Replayer
    ) -> Finding | None:
        divergence = first_divergence(
            await old.with_details(self._history, branch),
            new,
            await replayer.tolerance(),
            (await self._history.graph(new.end.code)).engine,
            # Where changed prompts are sent, only what comes of them counts.
            compares_prompts=self._controller.policy.offline,
        )
        if divergence:
            return Finding("differs", divergence.step, str(divergence))
        is_as_before = old.end.failure and str(old.end.failure) == str(new.end.failure)
        return _unfinished(new.end) if new.end.is_unfinished and not is_as_before else None

    async def _fail_again(self, branch: int, failed: Checkpoint, reached: Reached) -> Reached:
        """Takes the step at which the stored branch failed, which its last segment leaves out."""
        controller, at = self._controller, reached.checkpoint
        assert at
        await controller.seek(at.branch, at.step)
        controller.session.follow(branch, failed.stubs)
        await controller.run(1)
        now, finding = controller.head.checkpoint, None
        if now.held:
            finding = _unfinished(now)
        elif str(now.failure) != str(failed.failure):
            outcome = f"now fails with {now.failure}" if now.failure else "no longer fails"
            text = one_line(f"it {outcome}, not {failed.failure}", 400)
            finding = Finding("differs", now.step, text)
        return replace(reached, checkpoint=now, finding=finding)


def _unfinished(end: Checkpoint) -> Finding:
    if end.held:
        return Finding(
            "held", end.step, ". ".join([f"no recording for {end.held}", *end.held.changes])
        )
    assert end.failure, "an unfinished step was held or has failed"
    if not end.failure.code:
        return Finding("failed", end.step, one_line(str(end.failure), 400))
    if end.failure.code == "not_in_thread":
        return Finding("held", end.step, one_line(str(end.failure), 400))
    what = "model call" if end.failure.code == "no_recording" else "connection"
    text = f"no recording for the {what} of {one_line(end.failure.node)}. Check with --live"
    return Finding("held", end.step, text)
