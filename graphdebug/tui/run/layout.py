"""The widgets of a run's screen. The first frame waits for this module, so it imports little."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Static

from graphdebug.core.text import one_line
from graphdebug.tui.keyboard import Keyboard
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.status_line import StatusLine

if TYPE_CHECKING:
    from graphdebug.tui.run.panes import Panes
    from graphdebug.tui.widgets.searchable import Searchable


class RunLayout(Screen[None]):
    DEFAULT_CSS = """
    RunLayout {
        #heading, #changed { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #heading { background: $panel; }
        #changed { display: none; }
        KeyBar { dock: bottom; }
        .-maximized { width: 1fr; height: 1fr; max-height: 100%; }
    }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    ALLOW_IN_MAXIMIZED_VIEW = "#heading, StatusLine, KeyBar"
    panes: "Panes"

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__(classes="panes")
        self.opening = opening
        name = one_line(opening.target or opening.ref)
        self.heading = Static(Text.assemble((name, "bold"), " · loading…"), id="heading")
        self.changed = Static(id="changed")
        self.note = StatusLine()
        self.limits: dict[str, str] = {}
        """What the engine can't do, for the help."""

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.changed
        yield self.note
        yield KeyBar(self.is_useful)

    def is_useful(self, binding: Binding) -> bool:
        """Returns True if the key bar should show this key now."""
        return True

    async def mount_panes(self) -> None:
        from graphdebug.tui.run.panes import Panes

        self.panes = Panes()
        await self.mount(self.panes, before=self.note)
        self.panes.focus_main()

    def on_searchable_said(self, event: "Searchable.Said") -> None:
        self.note.say(event.text)

    def do_in_background(self, job: Callable[[], Awaitable[None]]) -> None:
        """Runs an action. Keys wait until it ends, runs the graph or has opened a dialog."""
        self.keyboard.hold()
        self._do(job)

    @property
    def keyboard(self) -> Keyboard:
        return self.app.keyboard  # type: ignore[attr-defined, no-any-return]

    @work(description="an action")
    async def _do(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        finally:
            self.keyboard.release()
