"""Opens the stored run that a command's REF names."""

import argparse
import contextlib
from collections.abc import AsyncIterator

from graphdebug.cli import options
from graphdebug.cli.progress import Progress
from graphdebug.debugger.session.controller import Controller
from graphdebug.store.store import Store


@contextlib.asynccontextmanager
async def open_stored_run(arguments: argparse.Namespace) -> AsyncIterator[Controller]:
    """Yields a controller whose head is the branch's tip."""
    overrides = options.overrides_of(arguments)
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        progress = Progress(quiet=arguments.json)
        async with await Controller.open(
            store, ref, options.options_of(arguments), progress, overrides
        ) as controller:
            yield controller
