"""Picks the branches to check, and checks each run's in one worker."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Sequence
from typing import Self

from graphdebug.core.calls import StartUpHeld
from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.check.keeping import Keeper
from graphdebug.debugger.check.rerun import Rerunner
from graphdebug.debugger.check.results import CheckedBranch, CheckResults, Finding
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener, require_trust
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
        branches = [] if refs else [ref for run in await store.runs() for ref in _cases_in(run)]
        for text in refs:
            ref = await store.resolve(text)
            branches += _cases_in(await store.run(ref.run)) if text.isdecimal() else [ref]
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
                rerunner = Rerunner(controller)
                await controller.load()
            except StoreError:
                raise
            except UsageError as error:
                cause, is_held = one_line(error.message, 400), isinstance(error, StartUpHeld)
                for ref in refs:
                    report(CheckedBranch(ref, Finding("held" if is_held else "failed", 0, cause)))
                return
            keeper = Keeper(store, controller.history)
            for ref in refs:
                reached, kept = await rerunner.rerun(ref.branch), None
                if (found := reached.finding) and found.verdict == "differs" and reached.checkpoint:
                    kept = await keeper.keep(ref, reached.checkpoint, found.step)
                report(CheckedBranch(ref, found, kept))

    def _count_calls(self, controller: Controller) -> None:
        self._results.model_calls.update(controller.session.recorder.model_calls)
        self._results.approximate_calls += controller.session.recorder.approximate_calls


def _cases_in(run: StoredRun) -> list[Ref]:
    return [b.ref for b in run.branches if b.status == "done" and not b.is_kept_by_check]
