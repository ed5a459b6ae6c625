"""What the keys do. A command is an async function of the desk, named in `keys` and below."""

import asyncio
import contextlib
import importlib
from functools import partial

from graphdebug.core.errors import UsageError
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.driver import Stopped
from graphdebug.debugger.session.session import Session
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store
from graphdebug.tui.messages import Failed
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.run.commands import running
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.listener import ScreenListener
from graphdebug.tui.run.screen import RunScreen
from graphdebug.tui.run.view import RunView
from graphdebug.tui.terminal import Terminal

_MODULES = {
    "running": "step go stop answer replay next_turn reload",
    "browsing": "back forward find_node filter_events who_wrote name_branch",
    "viewing": "view_value copy_value view_event view_node view_outcome",
    "breakpoints": "toggle_breakpoint list_breakpoints",
    "editing": "edit",
    "comparing": "compare",
    "exploring": "explore",
    "exporting": "export",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}
_SOURCE_CHECK_SECONDS = 0.5


class Commands:
    def __init__(self, view: RunView) -> None:
        self.view = view

    def perform(self, name: str) -> None:
        self.view.say("")
        module = importlib.import_module(f"{__name__}.{_MODULE_OF[name]}")
        self.view.start(partial(getattr(module, name), self.view))

    def select(self, branch: int, step: int) -> None:
        self.view.say("")
        self.view.start(partial(self.view.select, branch, step))

    def is_useful(self, key_id: str | None) -> bool:
        view, cursor = self.view, self.view.cursor
        status = cursor.selection.checkpoint.status if cursor.selection else None
        is_idle = not view.is_busy
        useful: dict[str | None, object] = {
            "run.step": is_idle and status in ("stopped", "failed"),
            "run.go": is_idle and status in ("stopped", "failed"),
            "run.stop": view.is_busy,
            "run.answer": is_idle and status == "paused" and not view.question,
            "run.reload": is_idle and (status == "failed" or view.screen.changed.display),
            "run.replay": is_idle and cursor.may_have_decisions,
            "run.compare": len(cursor.branches) > 1,
            "run.next_turn": is_idle and status in ("done", None) and not view.question,
            "run.filter_events": not view.question,
            **dict.fromkeys(("run.edit", "run.explore", "run.export"), is_idle),
        }
        return bool(useful.get(key_id, True))


async def serve(screen: RunScreen, early_commands: list[str]) -> None:
    """Hold the run open for as long as its screen is."""
    opening, listener = screen.opening, ScreenListener()
    stack = contextlib.AsyncExitStack()
    try:
        launch = None if opening.ref else new_launch(opening.target, opening.overrides)
        store = await Store.open(opening.database, create=not opening.ref)
        await stack.enter_async_context(store)
        session = (
            Session(store, launch, opening.options, listener)
            if launch
            else await _stored_session(store, opening, listener)
        )
        await stack.enter_async_context(session)
        cursor = RunCursor(session, await Breakpoints.load(store, session.launch))
        view = listener.view = RunView(screen, cursor, Terminal(screen.app))
        screen.commands = Commands(view)
        screen.set_interval(_SOURCE_CHECK_SECONDS, view.updater.check_source)
        view.start(partial(_begin, view))
        for name in early_commands:
            screen.commands.perform(name)
        await view.updater.run()
    except UsageError as error:
        screen.post_message(Failed(error))
    finally:
        # Textual cancels this once for the screen, and once more for the app.
        await asyncio.shield(stack.aclose())


async def _stored_session(store: Store, opening: OpenRequest, listener: ScreenListener) -> Session:
    ref = await store.resolve(opening.ref)
    return await Session.open(store, ref, opening.options, listener, opening.overrides)


async def _begin(view: RunView) -> None:
    try:
        await running.begin(view)
    except Stopped:
        view.say("Stopped. R loads the graph again")
    except UsageError as error:
        view.screen.post_message(Failed(error))
