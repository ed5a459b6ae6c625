"""Starts a graph for a test, and tidies up after it."""

import contextlib
import dataclasses
import os
import shlex
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import get_args

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, PrintEvent
from graphdebug.core.launch import Mode, Script
from graphdebug.core.text import printable
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.playback.playback import TEST_POLICY, Playback
from graphdebug.debugger.playback.recordings import Recordings, needed_calls, recordings_path
from graphdebug.debugger.queries.descriptions import describe_stub
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.replay.trace import Trace
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.environment import environment_of
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.debugger.targets.providers import provider_variables
from graphdebug.store import upgrades
from graphdebug.store.locks import locked_folder
from graphdebug.testing.background import Background
from graphdebug.testing.explanations import RECORD_VARIABLE
from graphdebug.testing.run import Run

_ONLY_RESULTS = (
    "the recording {!r} has its tools' results, and not their writes. Those are pretended, and not"
    " compared. Export the test again to pin them"
)


class GraphUnderTest:
    def __init__(
        self,
        target: str,
        test_file: str | os.PathLike[str],
        *,
        folder: str = ".",
        python: str = "",
        model: str = "",
        default_model: str = "",
        config: Json = None,
        context: Json = None,
        rewind: Iterable[str] = (),
        session: str = "",
        mode: Mode = "auto",
        stream: bool = False,
        context_from: str = "",
        main: Sequence[str] | None = None,
        script_input: str | None = None,
        script: Sequence[str] | None = None,
        env_file: str | Sequence[str] = (),
    ) -> None:
        """`target` and the options are as on the command line, when that is given in `folder`.

        Pass `__file__` as `test_file`: `folder` starts from it, and recordings are kept beside it.
        `default_model` sets the model's variables as `model` does, but changes no request.
        `session` is the session or thread id that the graph sees. By default each run has its own.
        `mode` is "auto", "sync" or "async".
        `stream` records as with `--stream`, and replays each call in the form that was recorded.
        `main` holds the arguments for `--main`. The script's `input()` reads `script_input`.
        `script` holds the arguments for `--script`. Without it, no file is run as a whole script.
        `env_file` is one path or several. A replay does without a file that is missing.
        """
        if mode not in get_args(Mode):
            raise ValueError(f'mode takes "auto", "sync" or "async", not {mode!r}')
        test_file = Path(test_file).resolve()
        self._target, self._session, self._mode = target, session, mode
        self._stream, self._default_model = stream, default_model
        self._folder = (test_file.parent / folder).resolve()
        self._recordings = recordings_path(test_file)
        python = str(self._folder / python) if os.sep in python else python
        env_files = [env_file] if isinstance(env_file, str) else env_file
        words = main if script is None else script
        self._overrides = Overrides(
            python,
            model,
            config,
            context,
            rewound=(*rewind,),
            context_from=context_from,
            env_files=tuple(str(self._folder / os.path.expanduser(file)) for file in env_files),
            script=None if words is None else Script(tuple(words), is_whole=script is not None),
            typed_input=script_input,
        )

    def run(
        self,
        input: Json = None,
        *,
        recording: str = "",
        steps: int | None = None,
        dry_run: bool | None = None,
        pretend: bool = False,
        allow: Iterable[str] = (),
        stubs: Mapping[str, Json] | None = None,
        fails: Mapping[str, str] | None = None,
    ) -> AbstractContextManager[Run]:
        """Starts a run, and takes it to its first question or its end.

        `recording` names the calls to replay. With no `input`, the graph gets its default.
        `allow`, `stubs` and `fails` are `--allow`, `--stub` and `--fail`.

        A run is dry, and a write that has no recording fails the test. With `dry_run=True` that
        only stops the run. With `pretend=True` it goes on unsent, for `expect_writes` to judge.
        With `dry_run=False`, tools and nodes really write.
        """
        options = _options(dry_run, pretend, allow, stubs, fails)
        return self._running(input, recording, steps, options, is_from_checkpoint=False)

    def run_from(
        self,
        recording: str,
        *,
        steps: int | None = None,
        dry_run: bool | None = None,
        pretend: bool = False,
        allow: Iterable[str] = (),
        stubs: Mapping[str, Json] | None = None,
        fails: Mapping[str, str] | None = None,
    ) -> AbstractContextManager[Run]:
        """Does what `run` does, from the checkpoint that `export --from-step` has recorded."""
        options = _options(dry_run, pretend, allow, stubs, fails)
        return self._running(None, recording, steps, options, is_from_checkpoint=True)

    @contextlib.contextmanager
    def _running(
        self,
        input: Json,
        recording: str,
        steps: int | None,
        options: Options,
        *,
        is_from_checkpoint: bool,
    ) -> Iterator[Run]:
        __tracebackhide__ = True
        with contextlib.closing(Background()) as background:
            playback, cassette = background.wait_for(self._open(recording, options))
            try:
                run = Run(playback, cassette, background)
                if not is_from_checkpoint:
                    run.send(input, steps=steps)
                elif start := cassette.trace.start:
                    run._start_from(start, steps)
                else:
                    raise AssertionError(
                        f"{self._recordings.name} has no checkpoint for {recording!r}."
                        " Restore that file, or export again with --from-step"
                    )
                yield run
                run.expect_no_failure()
                for stub in playback.controller.session.stubs.current:
                    if not stub.used_at:
                        warnings.warn(f"a stub was never used: {describe_stub(stub)}", stacklevel=3)
            except Exception as error:
                if playback.controller.has_started:
                    error.add_note(f"Open this run: {background.wait_for(_saved(playback))}")
                raise
            finally:
                try:
                    if playback.controller.policy.recordings == "renew":
                        background.wait_for(self._save_recording(recording, playback, cassette))
                finally:
                    background.wait_for(playback.close())

    async def _open(self, recording: str, options: Options) -> tuple[Playback, TraceCassette]:
        recordings = Recordings.read(self._recordings, self._folder)
        records = bool(recording) and os.environ.get(RECORD_VARIABLE, "") not in ("", "0")
        if records:
            policy = dataclasses.replace(options.policy, recordings="renew")
            options = dataclasses.replace(options, policy=policy)
        cassette = TraceCassette(recordings.by_name.get(recording, Trace()))
        if upgrades.has_only_results(cassette.trace.calls):
            warnings.warn(_ONLY_RESULTS.format(recording), stacklevel=1)
            policy = dataclasses.replace(options.policy, pretend=True)
            options = dataclasses.replace(options, policy=policy)
        launch = new_launch(self._target, self._overrides, self._folder, may_be_script=False)
        recorded_model = recordings.model if recording else ""
        model = self._overrides.model or self._default_model
        model = model or (launch.model if records else "") or recorded_model
        launch = dataclasses.replace(launch, model=model, session=self._session or launch.session)
        launch = dataclasses.replace(launch, mode=self._mode, has_streamed=self._stream)
        variables = recordings.variables if recording else []
        return await Playback.open(launch, cassette, variables, options, _Printer()), cassette

    async def _save_recording(
        self, recording: str, playback: Playback, cassette: TraceCassette
    ) -> None:
        """Records the calls even if the test failed, as a new reply often breaks an expectation."""
        controller = playback.controller
        if not controller.has_started or controller.head.checkpoint.is_unfinished:
            return
        history, launch, options = controller.history, controller.launch, controller.options
        trace = await Trace.read(history, controller.branch)
        made = await history.start_up_calls()
        made += await history.calls(controller.branch, models_only=False)
        loose = {
            c.id for index, c in cassette.played.items() if cassette.trace.calls[index].is_loose
        }
        calls = [
            dataclasses.replace(call, is_loose=call.id in loose)
            for call in needed_calls(
                made, made, {*options.stubs, *options.fails}, cassette.io.files_read
            )
        ]
        variables = provider_variables(
            environment_of(launch), [c for c in made if c.type == "model"]
        )
        with locked_folder(self._recordings.parent):
            recordings = Recordings.read(self._recordings, self._folder)
            start = cassette.trace.start
            recordings.by_name[recording] = Trace(period=trace.period, start=start, calls=calls)
            recordings.model = launch.model
            recordings.variables = sorted({*recordings.variables, *variables})
            recordings.write(self._recordings, self._folder)


def _options(
    dry_run: bool | None,
    pretend: bool,
    allow: Iterable[str],
    stubs: Mapping[str, Json] | None,
    fails: Mapping[str, str] | None,
) -> Options:
    policy = dataclasses.replace(
        TEST_POLICY, dry_run=dry_run, yes=dry_run is False, pretend=pretend, allowed=(*allow,)
    )
    return Options(policy, stubs=stubs or {}, fails=fails or {})


class _Printer(Listener):
    """Passes on what the graph prints, which pytest shows when a test fails."""

    def on_event(self, event: Event) -> None:
        if isinstance(event, PrintEvent):
            print(printable(event.text))


async def _saved(playback: Playback) -> str:
    """Saves a copy of the run, and returns the command that opens it."""
    try:
        path = Path(tempfile.mkdtemp(prefix="graphdebug-"), "runs.db")
        await playback.save_as(path)
    except (OSError, UsageError) as error:
        return f"it could not be saved ({error})"
    return f"graphdebug open {playback.controller.ref} --db {shlex.quote(str(path))}"
