"""Checks the branches to export, runs each again, and writes the files."""

import asyncio
import contextlib
import importlib.util
import itertools
import json
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from graphdebug.core.errors import UsageError
from graphdebug.core.installing import install_command
from graphdebug.core.launch import Launch
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.export.source import file_text, name_for, own_interpreter
from graphdebug.debugger.export.trial import (
    ExportedTest,
    exported_test_of,
    holds_for,
    project_folder,
)
from graphdebug.debugger.options import Options
from graphdebug.debugger.playback.playback import TEST_POLICY
from graphdebug.debugger.playback.recordings import Recordings, recordings_path, write_atomically
from graphdebug.debugger.queries.descriptions import describe_outcome
from graphdebug.debugger.remote.credentials import SECRET_PREFIX, TYPED_PASSWORD, Credentials
from graphdebug.debugger.replay.trace import Segment, Trace, stubbed_failure
from graphdebug.debugger.session.listener import Listener, require_trust
from graphdebug.debugger.targets.environment import environment_of
from graphdebug.debugger.targets.providers import provider_variables
from graphdebug.store.database import StoreError
from graphdebug.store.model import Ref
from graphdebug.store.store import Store


@dataclass(slots=True)
class Exported:
    file: Path
    recordings: Path | None = None
    tests: dict[Ref, str] = field(default_factory=dict)
    """The name of each exported branch's test."""
    skipped: dict[Ref, str] = field(default_factory=dict)
    """Why each of the other branches was not exported."""
    warnings: list[str] = field(default_factory=list)
    requirements: str = ""
    """How to run the tests elsewhere, and what they need there, in a few sentences."""
    servers: list[str] = field(default_factory=list)
    """The servers that the tests still connect to."""

    @property
    def command(self) -> str:
        """The command that runs the tests. The project's own pytest may not have graphdebug."""
        command = shlex.join([sys.executable, "-m", "pytest", str(self.file)])
        if importlib.util.find_spec("pytest"):
            return command
        return f"{install_command('pytest')} && {command}"

    @property
    def needs(self) -> str:
        """All that the tests need, in a sentence or two."""
        if not self.servers:
            return self.requirements
        servers = one_line(listing(self.servers), 600)
        return f"The tests still connect to {servers}. {self.requirements}"

    @property
    def headline(self) -> str:
        beside = f", and their recorded calls to {self.recordings}" if self.recordings else ""
        return f"Wrote {plural(len(self.tests), 'test')} to {self.file}{beside}."


class Exporter:
    """Exports branches, dry. Make one with `prepare`, which runs nothing."""

    def __init__(self, store: Store, file: Path, from_step: int | None) -> None:
        self.branches: list[Ref] = []
        self._store, self._result = store, Exported(file)
        self._from_step = from_step
        self._named: set[Ref] = set()
        self._trial: asyncio.Task[ExportedTest] | None = None
        self._copies: dict[int, tuple[Store, Launch, dict[str, str]]] = {}
        self._closing = contextlib.AsyncExitStack()
        self.was_stopped = False

    @classmethod
    async def prepare(
        cls,
        store: Store,
        refs: Sequence[str],
        file: Path,
        *,
        overwrite: bool = False,
        from_step: int | None = None,
    ) -> Self:
        """Picks the branches to export. A run's number stands for its finished branches.

        With `from_step`, each test starts from that checkpoint of its branch.
        Raises UsageError if a branch that was named itself can't be exported.
        """
        _check_destination(file, overwrite=overwrite)
        exporter = cls(store, file, from_step)
        for text in refs:
            ref = await store.resolve(text)
            if text.isdecimal():
                branches = (await store.run(ref.run)).branches
                wanted = [branch.ref for branch in branches if not branch.is_kept_by_check]
            else:
                wanted = [ref]
                exporter._named.add(ref)
            for each in wanted:
                await exporter._add(each)
        if not exporter.branches:
            raise exporter._nothing_to_export()
        return exporter

    async def require_trust(self, listener: Listener) -> None:
        """Asks about each run that someone else has made. Raises UsageError if one is refused."""
        for number in sorted({ref.run for ref in self.branches}):
            await require_trust(self._store, number, listener)

    async def run(
        self, on_progress: Callable[[Ref], None] = lambda ref: None, allowed: tuple[str, ...] = ()
    ) -> Exported:
        """Runs each branch again, and writes the tests. Calls `on_progress` before each branch.

        The tools and nodes in `allowed` really write, now and in the tests.
        """
        await self.require_trust(Listener())
        async with self._closing:
            return await self._run(on_progress, allowed)

    async def _run(self, on_progress: Callable[[Ref], None], allowed: tuple[str, ...]) -> Exported:
        exported_tests: dict[str, ExportedTest] = {}
        recordings = Recordings()
        for ref in self.branches:
            if self.was_stopped:
                self._result.skipped[ref] = "the export was stopped"
                continue
            on_progress(ref)
            if tried := await self._try(ref, allowed):
                test, variables = tried
                name = name_for(test, exported_tests)
                exported_tests[name] = test
                self._result.tests[ref] = f"test_{name}"
                if test.recording.calls or test.recording.start:
                    recordings.by_name[name] = test.recording
                    recordings.variables = sorted({*recordings.variables, *variables})
        if not exported_tests:
            if self.was_stopped:
                return self._result
            raise self._nothing_to_export()
        text = file_text(exported_tests, self._result.file.absolute())
        tests = list(exported_tests.values())
        if recordings.by_name:
            self._result.recordings = recordings_path(self._result.file)
            recordings.write(self._result.recordings, project_folder(tests[0].launch))
        write_atomically(self._result.file, text)
        self._result.requirements = _requirements(tests, self._result.file)
        self._result.servers = sorted({server for test in tests for server in test.servers})
        await self._warn_of_look_alikes(dict(zip(self._result.tests, tests, strict=True)))
        return self._result

    def stop(self) -> None:
        """Makes `run` end soon. It still writes the tests that are ready."""
        self.was_stopped = True
        if self._trial:
            self._trial.cancel()

    async def _add(self, ref: Ref) -> None:
        history = self._store.history(ref.run)
        tip = await history.load(ref.branch)
        if tip.checkpoint.status != "done" and stubbed_failure(tip.checkpoint) is None:
            self._skip(ref, f"it {describe_outcome(tip.checkpoint)}. Finish it first")
        elif self._from_step is not None and self._from_step >= tip.checkpoint.step:
            last = tip.checkpoint.step
            self._skip(ref, f"it ends at step {last}. Give --from-step a step before that")
        elif ref not in self.branches:
            self.branches.append(ref)

    async def _try(
        self, ref: Ref, allowed: tuple[str, ...]
    ) -> tuple[ExportedTest, list[str]] | None:
        try:
            copy, launch, credentials = await self._without_credentials(ref.run)
            environment = environment_of(launch)
            calls = await copy.history(ref.run).calls(ref.branch)
            variables = provider_variables(environment, calls)
            options = Options(replace(TEST_POLICY, allowed=allowed), credentials=credentials)
            self._trial = asyncio.create_task(
                exported_test_of(copy, ref, launch, variables, self._from_step, options)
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

    async def _without_credentials(self, number: int) -> tuple[Store, Launch, dict[str, str]]:
        """Copies a run, and masks the credentials that were stored before they were known."""
        if number not in self._copies:
            launch = (await self._store.run(number)).launch
            credentials = Credentials(launch, self._store.vault.read(number, launch.session))
            credentials.set_environment(environment_of(launch))
            launch = credentials.mask_launch(launch)
            copy = await self._closing.enter_async_context(await self._store.copy_in_memory(number))
            await copy.rewrite(number, credentials.mask_stored)
            self._copies[number] = copy, launch, credentials.kept
        return self._copies[number]

    async def _warn_of_look_alikes(self, tests: dict[Ref, ExportedTest]) -> None:
        """Warns of each test that would also pass for a branch with other answers."""
        others: dict[Ref, list[Segment]] = {}
        for number in {ref.run for ref in tests}:
            history = self._store.history(number)
            for each in (await self._store.run(number)).branches:
                if each.status == "done" and each.tip > (self._from_step or -1):
                    trace = await Trace.read(history, each.ref.branch, self._from_step)
                    others[each.ref] = (await trace.with_details(history, each.ref.branch)).segments
        moves = {ref: _moves(segments) for ref, segments in others.items()}
        for ref, test in tests.items():
            alike = (
                other
                for other, segments in others.items()
                if other.run == ref.run
                and ref in others
                and moves[other] != moves[ref]
                and holds_for(test, segments)
            )
            if other := next(alike, None):
                self._result.warnings.append(
                    f"{self._result.tests[ref]} can't tell {ref} from {other}: all that it expects"
                    " is true of both. Add an assertion, or put the outcome in the state"
                )

    def _skip(self, ref: Ref, reason: str, traceback: str = "") -> None:
        if ref in self._named:
            raise UsageError(f"{ref} can't be exported: {reason}", traceback)
        self._result.skipped[ref] = reason

    def _nothing_to_export(self) -> UsageError:
        (ref, reason), *others = self._result.skipped.items()
        names = listing(str(other) for other, _ in others[:5])
        rest = f". {names} can't be exported either" if others else ""
        return UsageError(f"{ref} can't be exported: {reason}{rest}")


def _moves(segments: list[Segment]) -> list[object]:
    moves = (segment.move for segment in segments if segment.move)
    return [move.given for move in moves]


def _requirements(tests: list[ExportedTest], file: Path) -> str:
    """Installing graphdebug in the project could move its pins, so the advice avoids that."""
    command = shlex.join(["uvx", "--with", _own_origin(), "pytest", str(file)])
    text = (
        f"In CI, `{command}` leaves the project's packages as they are."
        " The graph runs in $VIRTUAL_ENV or .venv."
    )
    names = {name for test in tests for name in test.launch.secret_names if TYPED_PASSWORD in name}
    if variables := sorted(SECRET_PREFIX + name.upper() for name in names):
        text += f" Set {listing(variables)} to what was typed, or the script gets a dummy password."
    for launch, _ in itertools.groupby(test.launch for test in tests):
        python = own_interpreter(launch)
        if python and not Path(python).is_relative_to(project_folder(launch)):
            return f"{text} It ran in {one_line(python)}, which the tests don't name."
    return text


def _own_origin() -> str:
    """Returns what this graphdebug was installed from, since no package index has it."""
    from importlib import metadata  # It is slow to import.

    with contextlib.suppress(metadata.PackageNotFoundError):
        distribution = metadata.distribution("graphdebug")
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        url = urlsplit(str(origin.get("url")))
        if vcs := origin.get("vcs_info"):
            return f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}"
        if url.scheme in ("http", "https"):
            return url.geturl()
        if url.scheme == "file" and Path(unquote(url.path)).exists():
            return unquote(url.path)
    return "PATH_TO_GRAPHDEBUG"


def _check_destination(file: Path, *, overwrite: bool) -> None:
    if file.suffix != ".py" or file.is_dir():
        raise UsageError(f"{file} is not a Python file. Name one such as tests/test_flow.py")
    for path in (file, recordings_path(file)):
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Name another file, or replace it with --force")
