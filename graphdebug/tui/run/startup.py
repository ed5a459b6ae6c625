"""Opens the database and the controller behind a run's screen, and closes them again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.layout import RunLayout
from graphdebug.tui.run.listener import ScreenListener
from graphdebug.tui.run.view import RunView
from graphdebug.tui.terminal import Terminal

_SOURCE_CHECK_SECONDS = 0.5


@contextlib.asynccontextmanager
async def open_view(screen: RunLayout) -> AsyncIterator[RunView]:
    opening, listener = screen.opening, ScreenListener()
    stack = contextlib.AsyncExitStack()
    try:
        launch = opening.launch
        if not (launch or opening.ref):
            launch = new_launch(opening.target, opening.overrides)
        store = await Store.open(opening.database, create=not opening.ref)
        await stack.enter_async_context(store)
        if launch:
            controller = Controller(store, launch, opening.options, listener)
        else:
            ref = await store.resolve(opening.ref)
            controller = await Controller.open(
                store, ref, opening.options, listener, opening.overrides
            )
        await stack.enter_async_context(controller)
        controller.breakpoints = breakpoints = await Breakpoints.load(store, controller.launch)
        view = listener.view = RunView(
            screen, RunCursor(controller, breakpoints), Terminal(screen.app), stack
        )
        screen.set_interval(_SOURCE_CHECK_SECONDS, view.updater.check_source)
        yield view
    finally:
        # Textual cancels this once for the screen, and once more for the app.
        await asyncio.shield(stack.aclose())
