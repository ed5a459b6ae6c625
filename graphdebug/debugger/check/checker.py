"""Picks the branches to check, runs them again, and compares each with what is stored."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from graphdebug.core.calls import StartUpHeld
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.check.keeping import Keeper
from graphdebug.debugger.check.results import CheckedBranch, CheckResults, Finding
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.replay.divergence import first_divergence
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.replayer import Replayer, StopCheck
from graphdebug.debugger.replay.trace import Segment, Trace
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener, require_trust
from graphdebug.debugger.session.what_if import stubs_as_in
from graphdebug.debugger.targets.providers import offline_variables
from graphdebug.store.database import StoreError
from graphdebug.store.model import Ref, StoredRun
from graphdebug.store.store import Store

OnChecked = Callable[[CheckedBranch], None]


class Checker:
    """Checks stored branches. Make one with `prepare`, which runs nothing."""

    def __init__(self, store: Store, branches: list[Ref]) -> None:
        self.branches = branches
        self._store, self._results = store, CheckResults()
        self._task: asyncio.Task[None] | None = None
        self._is_stopped = False

    @classmethod
    async def prepare(
        cls, store: Store, refs: Sequence[str] = (), listener: Listener | None = None
    ) -> Self:
        """Picks the branches: a run's number means its finished ones, and no REF every run's.

        Both leave out the branches that an earlier check kept. Raises UsageError if none is left.
        `listener` is asked about each run that someone else has made.
        """
        branches = (
            [] if refs else [ref for run in await store.runs() for ref in _finished_branches(run)]
        )
        for text in refs:
            ref = await store.resolve(text)
            branches += _finished_branches(await store.run(ref.run)) if text.isdecimal() else [ref]
        if not branches:
            raise UsageError(
                "there is no finished branch to check. Finish one, or name one such as 3.2"
            )
        for number in sorted({ref.run for ref in branches}):
            await require_trust(store, number, listener or Listener())
        return cls(store, sorted(set(branches)))

    async def run(
        self,
        on_checked: OnChecked,
        *,
        live: bool = False,
        overrides: Overrides | None = None,
        allowed: tuple[str, ...] = (),
    ) -> CheckResults:
        """Checks each branch. With `live`, a prompt that has no recording goes to the model."""

        def report(checked: CheckedBranch) -> None:
            self._results.branches.append(checked)
            on_checked(checked)

        for _, refs in itertools.groupby(self.branches, lambda ref: ref.run):
            if self._is_stopped:
                break
            self._task = asyncio.create_task(
                self._check(list(refs), report, live, overrides, allowed)
            )
            try:
                await self._task
            except asyncio.CancelledError:
                if not self._is_stopped:
                    raise
        self._results.unchecked = self.branches[len(self._results.branches) :]
        return self._results

    def stop(self) -> None:
        """Makes `run` return soon, with the results that it has."""
        if self._task and not self._is_stopped:
            self._task.cancel()
        self._is_stopped = True

    async def _check(
        self,
        refs: list[Ref],
        report: OnChecked,
        live: bool,
        overrides: Overrides | None,
        allowed: tuple[str, ...],
    ) -> None:
        store, number = self._store, refs[0].run
        options = Options(Policy(dry_run=True, allowed=allowed, offline=not live))
        async with contextlib.AsyncExitStack() as stack:
            copy = await stack.enter_async_context(await store.copy_in_memory(number))
            controller = await Controller.open(copy, refs[0], options, None, overrides)
            await stack.enter_async_context(controller)
            stack.callback(self._count_calls, controller)
            try:
                if not live:
                    calls = await controller.history.calls(refs[0].branch)
                    stack.enter_context(offline_variables(controller.launch, calls))
                rerunner = _Rerunner(controller)
                await controller.load()
            except StoreError:
                raise
            except UsageError as error:
                cause = one_line(error.message, 400)
                is_held = isinstance(error, StartUpHeld)
                for ref in refs:
                    report(CheckedBranch(ref, Finding("held" if is_held else "failed", 0, cause)))
                return
            keeper = Keeper(store, controller.history)
            for ref in refs:
                reached = await rerunner.rerun(ref.branch)
                found = reached.finding
                kept = None
                if found and found.verdict == "differs" and reached.checkpoint:
                    kept = await keeper.keep(ref, reached.checkpoint, found.step)
                report(CheckedBranch(ref, found, kept))

    def _count_calls(self, controller: Controller) -> None:
        self._results.model_calls.update(controller.session.recorder.model_calls)
        self._results.stand_in_calls += controller.session.recorder.stand_in_calls
        self._results.approximate_calls += controller.session.recorder.approximate_calls


def _finished_branches(run: StoredRun) -> list[Ref]:
    return [b.ref for b in run.branches if b.status == "done" and not b.is_kept_by_check]


@dataclass(frozen=True, slots=True)
class _Reached:
    """Where a branch's segments have led on today's code."""

    checkpoint: Checkpoint | None = None
    finding: Finding | None = None
    can_continue: bool = True


class _Rerunner:
    """Runs one run's branches again, in a copy of that run in memory."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._history = controller, controller.history
        self._reached: dict[tuple[int, int], _Reached] = {}
        """Each segment's result, by its last checkpoint, so that a shared segment runs once."""

    async def rerun(self, branch: int) -> _Reached:
        trace = await Trace.read(self._history, branch)
        reached = _Reached()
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

    async def _redo(self, branch: int, part: Trace, reached: _Reached) -> _Reached:
        controller, at = self._controller, reached.checkpoint
        [old] = part.segments
        if not old.move:
            finding = Finding("failed", 0, "it does not start with an input")
            return _Reached(finding=finding, can_continue=False)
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
        found = reached.finding or await self._compare(branch, old, new, replayer)
        return _Reached(new.end, found, can_continue=not new.end.is_unfinished)

    def _following(self, branch: int, old: Segment) -> StopCheck:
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

    async def _fail_again(self, branch: int, failed: Checkpoint, reached: _Reached) -> _Reached:
        """Takes the step at which the stored branch failed, which its last segment leaves out."""
        controller, at = self._controller, reached.checkpoint
        assert at
        await controller.seek(at.branch, at.step)
        controller.session.follow(branch, failed.stubs)
        await controller.run(1)
        now = controller.head.checkpoint
        finding = None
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
