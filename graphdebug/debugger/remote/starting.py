"""Starts a worker's process, if need be before the debugger has imported the rest of itself."""

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import MODEL_VARIABLES, Launch
from graphdebug.core.protocol import Load, encode
from graphdebug.debugger.remote.process import WorkerProcess
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.targets.targets import resolve_target

_early: list["WorkerStart"] = []


class WorkerStart:
    """A worker's process, with what it is started with."""

    def __init__(self, launch: Launch, policy: Policy, *, is_restoring: bool = False) -> None:
        if os.name != "posix":
            raise UsageError("running a graph needs Linux or macOS. On Windows, use WSL")
        self.target = resolve_target(launch.target, Path(launch.folder))
        defaults = self.target.project_variables()
        placeholders = {}
        if policy.offline and launch.shared_variables:
            from graphdebug.debugger.targets.providers import placeholders_for  # Seldom needed.

            placeholders = placeholders_for(launch.shared_variables)
            # As the project's own, they would be taken back from a program that reads an env file.
            defaults = {name: defaults[name] for name in defaults if name not in placeholders}
        chosen = dict.fromkeys(MODEL_VARIABLES if launch.model else (), launch.model)
        self.environment = placeholders | defaults | os.environ | chosen
        own = tuple(name for name in defaults if name not in chosen)
        guard = replace(policy.guard(), is_restoring=is_restoring)
        self.load = Load(launch, self.target.location, policy.offline, guard, own)
        self.process = WorkerProcess()
        self.is_loading = False
        """True if it was started early, and has been sent `load`."""

    async def start(self) -> None:
        python = "" if self.target.is_sample else self.load.launch.python
        await self.process.start(python, self.target.folder, self.environment)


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
