"""Hands the terminal to the TUI."""

import argparse
import asyncio
import gc
from typing import NoReturn

from graphdebug.cli import options, terminal
from graphdebug.core.errors import UsageError
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.tui.opening import OpenRequest

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def open_screen(
    arguments: argparse.Namespace,
    *,
    target: str = "",
    user_input: UserInput | None = None,
    ref: str = "",
) -> int:
    if user_input and not target:
        raise UsageError("--input needs a graph to go to, as in: graphdebug bank --input Hello")
    opening = OpenRequest(
        options.database_of(arguments),
        options.options_of(arguments),
        options.overrides_of(arguments),
        target,
        user_input,
        ref,
    )
    if not terminal.is_interactive():
        asyncio.run(_refuse(opening))
    # Starting up makes many objects and frees few, so collecting often only delays it.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from graphdebug.tui.app import run_app

    return run_app(opening)


async def _refuse(opening: OpenRequest) -> NoReturn:
    """Say what is wrong with the arguments if anything is, since that will matter next."""
    from graphdebug.debugger.session.session import Session
    from graphdebug.debugger.targets.launches import new_launch
    from graphdebug.store.store import Store

    async with await Store.open(opening.database, create=False) as store:
        if opening.ref:
            await store.resolve(opening.ref)
        if opening.target:
            async with Session(store, new_launch(opening.target, opening.overrides)) as session:
                await session.load()
    instead = f"show {opening.ref}" if opening.ref else f"run {opening.target or 'TARGET'}"
    raise UsageError(f"the TUI needs a terminal. Without one, use: graphdebug {instead}")
