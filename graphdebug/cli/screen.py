"""Hands the terminal to the TUI."""

import argparse
import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from graphdebug.cli import options, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.errors import UsageError
from graphdebug.debugger.options import sharing_imports
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.tui.opening import OpenRequest

_RUN_OPTIONS = ("python", "model", "context_from")


def open_screen(
    arguments: argparse.Namespace,
    *,
    target: str = "",
    turns: Sequence[UserInput] = (),
    ref: str = "",
) -> int:
    if turns and not target:
        raise UsageError("--input needs a graph to go to, as in: graphdebug bank --input Hello")
    opening = OpenRequest(
        options.database_of(arguments),
        options.options_of(arguments),
        options.overrides_of(arguments, turns),
        target,
        tuple(turns),
        ref,
    )
    if not terminal.is_interactive():
        asyncio.run(_refuse(opening, arguments))
    with sharing_imports():
        return asyncio.run(_show(opening))


async def _show(opening: OpenRequest) -> int:
    async with contextlib.AsyncExitStack() as stack:
        if opening.target:
            from graphdebug.debugger.session.head_start import head_start

            loading = head_start(opening.target, opening.overrides, opening.options)
            opening = replace(opening, launch=await stack.enter_async_context(loading))
        from graphdebug.tui.app import run_app

        return await run_app(opening)


async def _refuse(opening: OpenRequest, arguments: argparse.Namespace) -> NoReturn:
    """Raises UsageError: for a bad argument if there is one, else for the missing terminal."""
    from graphdebug.debugger.session.controller import Controller
    from graphdebug.debugger.targets.launches import new_launch
    from graphdebug.store.store import Store

    async with await Store.open(opening.database, create=False) as store:
        if opening.ref:
            await store.resolve(opening.ref)
        launch = new_launch(opening.target, opening.overrides) if opening.target else None
        # A script's start-up is not run for a command that can only be refused.
        if launch and not launch.script:
            async with Controller(store, launch) as controller:
                await controller.load()
    commands = NextCommands(arguments)
    if opening.ref:
        instead = commands.command("show", opening.ref)
    else:
        given = [(f"--{name.replace('_', '-')}", getattr(arguments, name)) for name in _RUN_OPTIONS]
        words = [
            f"--inputs={text}" if isinstance(text, options.InputsFile) else f"--input={text}"
            for text in arguments.turns
        ]
        words += [f"{option}={value}" for option, value in given if value is not None]
        words += [f"--rewind={name}" for name in arguments.rewind]
        words += [f"--env-file={file}" for file in arguments.env_file]
        # These two may hold a credential, so a placeholder stands for the value.
        words += [f"--{name}=V" for name in ("config", "context") if getattr(arguments, name)]
        words += [f"--{name}" for name in ("main", "script") if getattr(arguments, name)]
        if arguments.script_arguments:
            words += ["--", "ARG..."]
        instead = commands.command("run", opening.target or "TARGET", *words)
    raise UsageError(f"the TUI needs a terminal. Without one, use: {instead}")
