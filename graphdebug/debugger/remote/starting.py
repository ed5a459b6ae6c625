"""Starts a worker's process, if need be before the debugger has imported the rest of itself."""

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import MODEL_VARIABLES, Launch
from graphdebug.core.protocol import NO_GUARD, Load, encode
from graphdebug.debugger.remote.process import WorkerProcess
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.targets.environment import (
    given_env_files,
    nearby_variables,
    starting_environment,
)
from graphdebug.debugger.targets.targets import resolve_target

_PIPE_FOR_LINES = 2**20
"""Lines come fast, and the program should not wait while the screen is drawn."""

_early: list["WorkerStart"] = []


class WorkerStart:
    """A worker's process, with what it is started with."""

    def __init__(self, launch: Launch, policy: Policy, *, is_restoring: bool = False) -> None:
        if os.name != "posix":
            raise UsageError("running a graph needs Linux or macOS. On Windows, use WSL")
        target = resolve_target(launch.target, Path(launch.folder))
        self.target = target
        given = given_env_files(launch, target)
        # Recordings are made to be replayed in a checkout, which has no env file.
        if policy.writes_unasked or not (policy.offline or policy.recordings == "only"):
            _check_env_files(given)
        placeholders = {}
        if policy.offline and launch.shared_variables:
            from graphdebug.debugger.targets.providers import placeholders_for  # Seldom needed.

            placeholders = placeholders_for(launch.shared_variables)
        chosen = dict.fromkeys(MODEL_VARIABLES, launch.model) if launch.model else {}
        if launch.is_whole_script:  # Going back runs it again, and its sets must keep their order.
            placeholders["PYTHONHASHSEED"] = "0"
        self._variables = placeholders | starting_environment(launch) | chosen
        nearby = nearby_variables(target)
        self.environment = nearby | self._variables
        """The variables that may hold credentials, with a `.env` that the program may load."""
        location = replace(target.location, env_files=(*target.location.env_files, *given))
        guard = replace(policy.guard(), is_restoring=is_restoring)
        unset = tuple(name for name in nearby if nearby[name] and name not in self._variables)
        nearby_env = os.path.relpath(target.nearby_env) if nearby else ""
        self.load = Load(launch, location, policy.offline, guard, nearby_env, unset)
        self.load.records_lines = policy.records_lines
        self.process = WorkerProcess()
        self.is_loading = False
        """True if it was started early, and has been sent `load`."""

    async def start(self) -> None:
        python = "" if self.target.is_sample else self.load.launch.python
        pipe_bytes = _PIPE_FOR_LINES if self.load.records_lines else -1
        variables = _encodable(self._variables)
        await self.process.start(
            python, self.target.folder, variables, pipe_bytes, _for_template(self.load)
        )


def _for_template(load: Load) -> bytes:
    """Returns `load` with only what the libraries' import depends on, so that more can share it."""
    launch = load.launch
    launch = Launch("", launch.folder, "", script=launch.script, context_from=launch.context_from)
    line = encode(replace(load, launch=launch, offline=True, guard=NO_GUARD, records_lines=False))
    return b"" if b"<secret" in line else line  # Only a connection can resolve that.


def _check_env_files(paths: list[str]) -> None:
    for path in paths:
        if os.path.isdir(path) or not os.path.exists(path):
            raise UsageError(f"there is no env file {path}. Name one with --env-file")


def _encodable(variables: dict[str, str]) -> dict[str, str]:
    """Puts the worker in UTF-8 mode if the locale can't spell what an env file has."""
    try:
        os.fsencode("".join([*variables, *variables.values()]))
    except UnicodeEncodeError:

        def as_utf8(text: str) -> str:
            return os.fsdecode(text.encode(errors="surrogateescape"))

        encoded = {as_utf8(name): as_utf8(value) for name, value in variables.items()}
        return encoded | {"PYTHONUTF8": "1"}
    return variables


def worker_start(launch: Launch, policy: Policy, *, is_restoring: bool) -> WorkerStart:
    """Returns the worker that `loading_early` has started for `launch`, or else one to start."""
    if _early and _early[0].load.launch == launch:
        return _early.pop()
    return WorkerStart(launch, policy, is_restoring=is_restoring)


@contextlib.asynccontextmanager
async def loading_early(launch: Launch, policy: Policy) -> AsyncIterator[None]:
    """Has a new run's graph imported during the block, until its controller asks for it."""
    start = WorkerStart(launch, policy)
    # A launch with a credential's reference must wait for a connection to resolve it.
    if b"<secret" not in (line := encode(start.load)):
        await start.start()
        start.process.write_line(line)
        start.is_loading = True
        _early.append(start)
    try:
        yield
    finally:
        if start in _early:
            _early.remove(start)
            await start.process.close(0)
