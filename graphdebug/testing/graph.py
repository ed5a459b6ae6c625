"""Starts a graph for a test, and tidies up after it."""

import contextlib
import dataclasses
import fcntl
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, PrintEvent
from graphdebug.core.launch import Mode
from graphdebug.core.text import printable
from graphdebug.core.values import Json, same
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.playback.cassette import Cassette, recorded_call_of
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.playback.providers import provider_variables
from graphdebug.debugger.playback.recordings import Recordings, recordings_path
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.debugger.targets.targets import environment_of
from graphdebug.testing.background import Background
from graphdebug.testing.explanations import RECORD_VARIABLE
from graphdebug.testing.run import Run


class GraphUnderTest:
    def __init__(
        self,
        target: str,
        test_file: str | os.PathLike[str],
        *,
        folder: str = ".",
        python: str = "",
        model: str = "",
        config: Json = None,
        context: Json = None,
        session: str = "",
        mode: Mode | None = None,
        stream: bool = False,
    ) -> None:
        """`target` and the options are as on the command line, when that is given in `folder`.

        Pass `__file__` as `test_file`: `folder` starts from it, and recordings are kept beside it.
        `session` is the session or thread id that the graph sees. By default each run has its own.
        `mode` is "auto", "sync" or "async". Without it, the graph runs as in the first release.
        `stream` records as with `--stream`, and replays each call in the form that was recorded.
        """
        if mode not in (None, *get_args(Mode)):
            raise ValueError(f'mode takes "auto", "sync" or "async", not {mode!r}')
        test_file = Path(test_file).resolve()
        self._target, self._session, self._mode = target, session, mode
        self._stream = stream
        self._folder = (test_file.parent / folder).resolve()
        self._recordings = recordings_path(test_file)
        python = str(self._folder / python) if os.sep in python else python
        self._overrides = Overrides(python, model, config, context)

    @contextlib.contextmanager
    def run(
        self, input: Json = None, *, recording: str = "", steps: int | None = None
    ) -> Iterator[Run]:
        """Starts a run, and takes it to its first question or its end.

        `recording` names the model calls to replay. With no `input`, the graph gets its default.
        """
        __tracebackhide__ = True
        with contextlib.closing(Background()) as background:
            playback, cassette = background.wait_for(self._open(recording))
            try:
                run = Run(playback, cassette, background)
                run.send(input, steps=steps)
                yield run
                run.expect_no_failure()
            except Exception as error:
                if playback.controller.has_started:
                    error.add_note(f"Open this run: {background.wait_for(_saved(playback))}")
                raise
            finally:
                try:
                    if cassette.mode == "record":
                        background.wait_for(self._save_recording(recording, playback, cassette))
                finally:
                    background.wait_for(playback.close())

    async def _open(self, recording: str) -> tuple[Playback, Cassette]:
        recordings = Recordings.read(self._recordings)
        records = bool(recording) and os.environ.get(RECORD_VARIABLE, "") not in ("", "0")
        cassette = Cassette(
            recordings.recorded_calls.get(recording, []), "record" if records else "replay"
        )
        launch = new_launch(self._target, self._overrides, self._folder)
        recorded_model = recordings.model if recording else ""
        model = (launch.model if records else self._overrides.model) or recorded_model
        launch = dataclasses.replace(launch, model=model, session=self._session or launch.session)
        launch = dataclasses.replace(
            launch,
            mode=self._mode or "auto",
            has_streamed=self._stream,
            format=launch.format if self._mode else 1,
        )
        variables = recordings.variables if recording else []
        return await Playback.open(launch, cassette, variables, _Printer()), cassette

    async def _save_recording(self, recording: str, playback: Playback, cassette: Cassette) -> None:
        """Records the calls even if the test failed, as a new reply often breaks an expectation."""
        controller = playback.controller
        if not controller.has_started or controller.head.checkpoint.failure:
            return
        loose = [
            cassette.played[index] for index in cassette.played if cassette.calls[index].is_loose
        ]
        calls, launch = await controller.history.calls(controller.branch), controller.launch
        recorded_calls = [
            recorded_call_of(call, is_loose=any(same(call.request, request) for request in loose))
            for call in calls
        ]
        environment = environment_of(launch)
        variables = provider_variables(environment, calls)
        with _locked(self._recordings.parent):
            recordings = Recordings.read(self._recordings)
            recordings.recorded_calls[recording] = recorded_calls
            recordings.model = launch.model
            recordings.variables = sorted({*recordings.variables, *variables})
            recordings.write(self._recordings)


class _Printer(Listener):
    """Passes on what the graph prints, which pytest shows when a test fails."""

    def on_event(self, event: Event) -> None:
        if isinstance(event, PrintEvent):
            print(printable(event.text))


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Locks a folder, as the tests of one file may be recording in several processes."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


async def _saved(playback: Playback) -> str:
    """Saves a copy of the run, and returns the command that opens it."""
    try:
        path = Path(tempfile.mkdtemp(prefix="graphdebug-"), "runs.db")
        await playback.save_as(path)
    except (OSError, UsageError) as error:
        return f"it could not be saved ({error})"
    return f"graphdebug open {playback.controller.ref} --db {shlex.quote(str(path))}"
