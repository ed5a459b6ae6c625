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
from graphdebug.tui.opening import Opening
from graphdebug.tui.run.commands import running
from graphdebug.tui.run.cursor import Workbench
from graphdebug.tui.run.listener import Relay
from graphdebug.tui.run.screen import RunScreen
from graphdebug.tui.run.view import Desk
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
    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    def perform(self, name: str) -> None:
        self.desk.say("")
        module = importlib.import_module(f"{__name__}.{_MODULE_OF[name]}")
        self.desk.start(partial(getattr(module, name), self.desk))

    def select(self, branch: int, step: int) -> None:
        self.desk.say("")
        self.desk.start(partial(self.desk.select, branch, step))

    def is_useful(self, key_id: str | None) -> bool:
        desk, bench = self.desk, self.desk.bench
        status = bench.selection.checkpoint.status if bench.selection else None
        is_idle = not desk.is_busy
        useful: dict[str | None, object] = {
            "run.step": is_idle and status in ("stopped", "failed"),
            "run.go": is_idle and status in ("stopped", "failed"),
            "run.stop": desk.is_busy,
            "run.answer": is_idle and status == "paused" and not desk.question,
            "run.reload": is_idle and (status == "failed" or desk.screen.changed.display),
            "run.replay": is_idle and bench.may_have_decisions,
            "run.compare": len(bench.branches) > 1,
            "run.next_turn": is_idle and status in ("done", None) and not desk.question,
            "run.filter_events": not desk.question,
            **dict.fromkeys(("run.edit", "run.explore", "run.export"), is_idle),
        }
        return bool(useful.get(key_id, True))


async def serve(screen: RunScreen, early_commands: list[str]) -> None:
    """Hold the run open for as long as its screen is."""
    opening, relay = screen.opening, Relay()
    stack = contextlib.AsyncExitStack()
    try:
        launch = None if opening.ref else new_launch(opening.target, opening.overrides)
        store = await Store.open(opening.database, create=not opening.ref)
        await stack.enter_async_context(store)
        session = (
            Session(store, launch, opening.options, relay)
            if launch
            else await _stored_session(store, opening, relay)
        )
        await stack.enter_async_context(session)
        bench = Workbench(session, await Breakpoints.load(store, session.launch))
        desk = relay.desk = Desk(screen, bench, Terminal(screen.app))
        screen.commands = Commands(desk)
        screen.set_interval(_SOURCE_CHECK_SECONDS, desk.painter.check_source)
        desk.start(partial(_begin, desk))
        for name in early_commands:
            screen.commands.perform(name)
        await desk.painter.run()
    except UsageError as error:
        screen.post_message(Failed(error))
    finally:
        # Textual cancels this once for the screen, and once more for the app.
        await asyncio.shield(stack.aclose())


async def _stored_session(store: Store, opening: Opening, relay: Relay) -> Session:
    ref = await store.resolve(opening.ref)
    return await Session.open(store, ref, opening.options, relay, opening.overrides)


async def _begin(desk: Desk) -> None:
    try:
        await running.begin(desk)
    except Stopped:
        desk.say("Stopped. R loads the graph again")
    except UsageError as error:
        desk.screen.post_message(Failed(error))
