"""What every command works with: the run, its screen, and the turn to move."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TypeVar

from textual.screen import Screen

from graphdebug.core.errors import UsageError
from graphdebug.debugger.session.driver import Stopped
from graphdebug.tui.dialogs.viewer import error_viewer
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.panes.question import Question
from graphdebug.tui.run.screen import RunScreen
from graphdebug.tui.run.updater import PaneUpdater
from graphdebug.tui.terminal import Terminal

Result = TypeVar("Result")
Work = Callable[[], Awaitable[None]]

# A key pressed during one of these waits its turn. During any other it is refused.
_BRIEF = ("loading", "stepping")


class RunView:
    def __init__(self, screen: RunScreen, cursor: RunCursor, terminal: Terminal) -> None:
        self.screen, self.cursor, self.terminal = screen, cursor, terminal
        self.session = cursor.session
        self.updater = PaneUpdater(screen, cursor)
        self.question: Question | None = None
        self.stop_work = self.session.stop
        self._turn = asyncio.Lock()
        self._selecting = asyncio.Lock()
        self._stops = 0

    @property
    def is_busy(self) -> bool:
        return bool(self.updater.activity)

    def start(self, work: Work) -> None:
        """Do `work` without holding up the keys. Quitting may drop it before it is called."""
        self.screen.do_in_background(partial(self._reporting_errors, work))

    def say(self, text: str) -> None:
        self.screen.note.say(text)

    async def dialog(self, dialog: Screen[Result]) -> Result:
        return await self.screen.app.push_screen_wait(dialog)

    async def select(self, branch: int, step: int | None = None) -> None:
        async with self._selecting:
            await self.cursor.select(branch, step)
        self.close_question()

    async def select_by(self, steps: int) -> None:
        async with self._selecting:
            branch, step = self.cursor.selected.branch, self.cursor.selected.step + steps
            if not 0 <= step <= self.cursor.branches[branch].tip:
                self.say(f"This is the {'first' if step < 0 else 'last'} checkpoint")
                return
            await self.cursor.select(branch, step)
        self.close_question()

    async def wait_for_turn(self) -> None:
        """It raises UsageError if the graph is at long work, and Stopped if the user stops it."""
        stops = self._stops
        if self.is_busy and self.updater.activity not in _BRIEF:
            raise UsageError("the graph is still running. Wait for it, or press x to stop it")
        async with self._turn:
            if stops != self._stops:
                raise Stopped

    @contextlib.asynccontextmanager
    async def working(self, activity: str) -> AsyncIterator[None]:
        """Only one command at a time may move the session."""
        async with self._turn:
            self.updater.activity = activity
            self.updater.repaint()
            try:
                yield
            finally:
                self.terminal.take_back()
                self.screen.panes.events.timeline.end_streams()
                self.updater.activity, self.stop_work = "", self.session.stop
                self.updater.repaint()
                self.updater.check_source()

    def stop(self) -> None:
        self._stops += 1
        self.stop_work()

    async def open_question(self, question: Question) -> None:
        self.close_question()
        self.question = question
        self.screen.minimize()
        self.screen.add_class("asking")
        await self.updater.paint()
        await self.screen.mount(question, before=self.screen.note)
        question.form.focus_first()

    def close_question(self) -> None:
        question, self.question = self.question, None
        if question:
            self.screen.remove_class("asking")
            if question.has_focus_within:
                self.screen.set_focus(self.screen.panes.checkpoints)
            question.display = False
            question.remove()
        self.updater.repaint()

    async def _reporting_errors(self, work: Work) -> None:
        try:
            await work()
        except Stopped:
            self.say("Stopped")
        except UsageError as error:
            self.screen.note.say(error.message, is_error=True)
            if error.traceback:
                await self.dialog(error_viewer(error))
