"""Shows the start screen or a run, and ends with an exit status."""

import asyncio
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from rich.segment import Segment
from textual import events, work
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen
from textual.worker import WorkerFailed

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import BACKGROUND_SECONDS
from graphdebug.core.text import UNPRINTABLE
from graphdebug.tui.colours import ON_DARK, ON_LIGHT, save_theme, saved_theme
from graphdebug.tui.keyboard import Input, Keyboard
from graphdebug.tui.navigation import Chosen, Failed
from graphdebug.tui.opening import OpenRequest

_INTERRUPTED = 130


class _OnlyText(LineFilter):
    """Drops control characters, in case a widget forgets to escape a graph's text."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        # A control character takes no cell, so nothing may take its place.
        return [
            each if each.text.isprintable() else Segment(UNPRINTABLE.sub("", each.text), each.style)
            for each in segments
        ]


_ONLY_TEXT = _OnlyText()


class DebuggerApp(App[UsageError]):
    CSS = """
    .panes > * LineView, .panes > LineView {
        border: round $foreground 30%;
        border-title-color: $foreground;
        border-subtitle-color: $text-muted;
        &:focus { border: heavy $primary; border-title-style: bold; }
    }
    .panes QuestionPane LineView, .panes QuestionPane LineView:focus { border: none; }
    """
    TITLE = "graphdebug"
    BINDINGS = [
        Binding("question_mark", "help", "Help", tooltip="List the keys."),
        Binding("q", "quit", "Quit", tooltip="Quit. The run is stored as it goes."),
        Binding("ctrl+p", "command_palette", "Palette", show=False, tooltip="Search the commands."),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+c", "interrupt", show=False, priority=True),
    ]

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__()
        self.ansi_theme_dark, self.ansi_theme_light = ON_DARK, ON_LIGHT
        self.animation_level = "none"
        self._opening = opening
        self._has_chosen = False
        self.crash: BaseException | None = None
        self.keyboard = Keyboard(self, super().on_event)

    async def on_event(self, event: events.Event) -> None:
        is_urgent = isinstance(event, events.Key) and event.key == "ctrl+c"
        if isinstance(event, Input) and not (event.is_forwarded or is_urgent):
            self.keyboard.add(event)
        else:
            await super().on_event(event)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), _ONLY_TEXT]

    def on_mount(self) -> None:
        if "TEXTUAL_THEME" not in os.environ and (theme := saved_theme()) in self.available_themes:
            self.theme = theme
        self.watch(self, "theme", save_theme, init=False)
        self.run_worker(self.keyboard.run, description="deliver keys")
        self.push_screen(_screen_for(self._opening))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from graphdebug.tui.help import explained_keys

        for node in (screen, self):
            for key in explained_keys(node):
                if key.action != "command_palette":
                    run = partial(self.run_action, key.action, node)
                    yield SystemCommand(key.description, key.tooltip, run)
        yield SystemCommand("Theme", "Pick a light or a dark theme.", self.action_change_theme)

    def action_help(self) -> None:
        from graphdebug.tui.dialogs import Viewer
        from graphdebug.tui.help import help_lines

        self.push_screen(Viewer("Help", help_lines(self.screen)))

    def action_interrupt(self) -> None:
        self.exit(return_code=_INTERRUPTED)

    def action_home(self) -> None:
        self._has_chosen = True
        self.switch_screen(_screen_for(self._opening.blank()))

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Prints nothing: Textual's traceback shows local variables, which may hold credentials."""

    def on_chosen(self, event: Chosen) -> None:
        self._has_chosen = True
        self.switch_screen(_screen_for(event.opening))

    @work
    async def on_failed(self, event: Failed) -> None:
        """Exits if the command line's target or the database failed, or else shows a dialog."""
        from graphdebug.store.database import StoreError
        from graphdebug.tui.dialogs import error_viewer

        if not self._has_chosen or isinstance(event.error, StoreError):
            self.exit(event.error)
            return
        await self.push_screen_wait(error_viewer(event.error))
        self.action_home()


async def run_app(opening: OpenRequest) -> int:
    """Runs the TUI and returns its exit status. Raises UsageError if `opening` can't be opened."""
    app = DebuggerApp(opening)
    refusal = await app.run_async()
    # The run's worker and database close as its tasks end.
    others = asyncio.all_tasks() - {asyncio.current_task()}
    if others and (await asyncio.wait(others, timeout=3))[1]:
        waiting = f"waiting up to {BACKGROUND_SECONDS} s for the graph's background work"
        print(f"graphdebug: {waiting}. Ctrl-C ends it", file=sys.stderr)
        await asyncio.wait(others, timeout=BACKGROUND_SECONDS)
    if error := refusal or app.crash:
        raise error
    return app.return_code or 0


def _screen_for(opening: OpenRequest) -> Screen[None]:
    """Returns the screen to show. Only that one is imported, to keep the first frame fast."""
    if opening.target or opening.ref:
        from graphdebug.tui.run.screen import RunScreen

        return RunScreen(opening)
    from graphdebug.tui.start import StartScreen

    return StartScreen(opening)
