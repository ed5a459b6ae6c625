"""Checks the branches to export, runs each again, and writes the files."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from graphdebug.core.errors import UsageError
from graphdebug.core.events import ToolEvent
from graphdebug.core.launch import Launch
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.export.source import file_text, name_for
from graphdebug.debugger.export.trial import ExportedTest, exported_test_of
from graphdebug.debugger.playback.providers import provider_variables
from graphdebug.debugger.playback.recordings import Recordings, recordings_path, write_atomically
from graphdebug.debugger.queries.descriptions import describe_outcome
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.remote.credentials import Credentials
from graphdebug.debugger.targets.targets import environment_of
from graphdebug.store.database import StoreError
from graphdebug.store.model import Ref
from graphdebug.store.schema import FORMAT
from graphdebug.store.store import Store


@dataclass(slots=True)
class Exported:
    file: Path
    recordings: Path | None = None
    tests: dict[Ref, str] = field(default_factory=dict)
    """The name of each exported branch's test."""
    skipped: dict[Ref, str] = field(default_factory=dict)
    """Why each of the other branches was not exported."""

    @property
    def headline(self) -> str:
        beside = f", and their model calls to {self.recordings}" if self.recordings else ""
        return f"Wrote {plural(len(self.tests), 'test')} to {self.file}{beside}."


class Exporter:
    """Made by `prepare`, which runs nothing. Show `effects` to the user, and then `run` it."""

    def __init__(self, store: Store, file: Path) -> None:
        self.branches: list[Ref] = []
        self.effects: list[str] = []
        """What the branches did outside their state, and will do again: a printable line each."""
        self.foreign_runs: dict[int, Launch] = {}
        """The runs that this user has not made or approved, by number. Ask before `run`."""
        self._store, self._result = store, Exported(file)
        self._named: set[Ref] = set()
        self._trial: asyncio.Task[ExportedTest] | None = None
        self.was_stopped = False

    @classmethod
    async def prepare(
        cls, store: Store, refs: Sequence[str], file: Path, *, overwrite: bool = False
    ) -> Self:
        """Picks the branches to export. A run's number stands for its finished branches.

        Raises UsageError if a branch that was named itself can't be exported.
        """
        _check_destination(file, overwrite)
        exporter = cls(store, file)
        for text in refs:
            ref = await store.resolve(text)
            if text.isdecimal():
                wanted = [branch.ref for branch in (await store.run(ref.run)).branches]
            else:
                wanted = [ref]
                exporter._named.add(ref)
            for each in wanted:
                await exporter._add(each)
        if not exporter.branches:
            raise exporter._nothing_to_export()
        return exporter

    async def run(self, on_progress: Callable[[Ref], None] = lambda ref: None) -> Exported:
        """Runs each branch again, and writes the tests. Calls `on_progress` before each branch."""
        exported_tests: dict[str, ExportedTest] = {}
        recordings = Recordings()
        for ref in self.branches:
            if self.was_stopped:
                self._result.skipped[ref] = "the export was stopped"
                continue
            on_progress(ref)
            if tried := await self._try(ref):
                test, variables = tried
                name = name_for(test, exported_tests)
                exported_tests[name], self._result.tests[ref] = test, f"test_{name}"
                if test.recorded_calls:
                    recordings.recorded_calls[name] = test.recorded_calls
                    recordings.variables = sorted({*recordings.variables, *variables})
        if not exported_tests:
            if self.was_stopped:
                return self._result
            raise self._nothing_to_export()
        text = file_text(exported_tests, self._result.file.absolute())
        if recordings.recorded_calls:
            self._result.recordings = recordings_path(self._result.file)
            recordings.write(self._result.recordings)
        write_atomically(self._result.file, text)
        return self._result

    def stop(self) -> None:
        """Makes `run` end soon. It still writes the tests that are ready."""
        self.was_stopped = True
        if self._trial:
            self._trial.cancel()

    async def _add(self, ref: Ref) -> None:
        history = self._store.history(ref.run)
        tip = await history.load(ref.branch)
        if tip.checkpoint.status != "done":
            self._skip(ref, f"it {describe_outcome(tip.checkpoint)}. Finish it first")
        elif ref not in self.branches:
            self.branches.append(ref)
            launch = (await self._store.run(ref.run)).launch
            if not self._store.is_sealed(launch):
                self.foreign_runs[ref.run] = launch
            events = (event for _, event in await history.events(ref.branch))
            lines = [f"{e.node}: tool {e.name}" for e in events if isinstance(e, ToolEvent)]
            effects = totals_of(tip).effects
            lines += [f"{node}: {effect}" for node in effects for effect in effects[node]]
            self.effects = list(dict.fromkeys([*self.effects, *map(one_line, lines)]))

    async def _try(self, ref: Ref) -> tuple[ExportedTest, list[str]] | None:
        history, launch = self._store.history(ref.run), (await self._store.run(ref.run)).launch
        launch, credentials = _without_credentials(
            launch, self._store.vault.read(ref.run, launch.session)
        )
        try:
            environment = environment_of(launch)
            variables = provider_variables(environment, await history.calls(ref.branch))
            self._trial = asyncio.create_task(
                exported_test_of(history, ref.branch, launch, variables, credentials)
            )
            return await self._trial, variables
        except asyncio.CancelledError:
            if not self.was_stopped:
                raise
            self._result.skipped[ref] = "the export was stopped"
        except StoreError:
            raise
        except UsageError as error:
            self._skip(ref, error.message, error.traceback)
        return None

    def _skip(self, ref: Ref, reason: str, traceback: str = "") -> None:
        if ref in self._named:
            raise UsageError(f"{ref} can't be exported: {reason}", traceback)
        self._result.skipped[ref] = reason

    def _nothing_to_export(self) -> UsageError:
        (ref, reason), *others = self._result.skipped.items()
        rest = f". Nor can {listing(str(other) for other, _ in others[:5])}" if others else ""
        return UsageError(f"{ref} can't be exported: {reason}{rest}")


def _without_credentials(launch: Launch, kept: dict[str, str]) -> tuple[Launch, dict[str, str]]:
    """Masks the credentials in a config or a context that the first release stored in clear."""
    credentials = Credentials(replace(launch, format=FORMAT), kept, notify=lambda text: None)
    return credentials.mask_launch(launch), credentials.kept


def _check_destination(file: Path, overwrite: bool) -> None:
    if file.suffix != ".py" or file.is_dir():
        raise UsageError(f"{file} is not a Python file. Name one such as tests/test_flow.py")
    for path in (file, recordings_path(file)):
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Name another file, or replace it with --force")
