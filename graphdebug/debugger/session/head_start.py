"""Lets a graph's import overlap the debugger's own. It imports little, so that it can go first."""

import contextlib
from collections.abc import AsyncIterator

from graphdebug.core.launch import Launch
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.remote.starting import loading_early
from graphdebug.debugger.targets.launches import new_launch


@contextlib.asynccontextmanager
async def head_start(target: str, overrides: Overrides, options: Options) -> AsyncIterator[Launch]:
    """Yields a new run's launch, whose graph is already loading."""
    launch = new_launch(target, overrides)
    async with loading_early(launch, options.policy):
        yield launch
