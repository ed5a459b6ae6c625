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
from graphdebug.tui.run.cursor import Workbench
from graphdebug.tui.run.panes.question import Question
from graphdebug.tui.run.screen import RunScreen
from graphdebug.tui.run.updater import Painter
from graphdebug.tui.terminal import Terminal

Result = TypeVar("Result")
Work = Callable[[], Awaitable[None]]

# A key pressed during one of these waits its turn. During any other it is refused.
_BRIEF = ("loading", "stepping")


class Desk:
    def __init__(self, screen: RunScreen, bench: Workbench, terminal: Terminal) -> None:
        self.screen, self.bench, self.terminal = screen, bench, terminal
        self.session = bench.session
        self.painter = Painter(screen, bench)
        self.question: Question | None = None
        self.stop_work = self.session.stop
        self._turn = asyncio.Lock()
        self._selecting = asyncio.Lock()
        self._stops = 0

    @property
    def is_busy(self) -> bool:
        return bool(self.painter.activity)

    def start(self, work: Work) -> None:
        """Do `work` without holding up the keys. Quitting may drop it before it is called."""
        self.screen.do_in_background(partial(self._reporting_errors, work))

    def say(self, text: str) -> None:
        self.screen.note.say(text)

    async def dialog(self, dialog: Screen[Result]) -> Result:
        return await self.screen.app.push_screen_wait(dialog)

    async def select(self, branch: int, step: int | None = None) -> None:
        async with self._selecting:
            await self.bench.select(branch, step)
        self.close_question()

    async def select_by(self, steps: int) -> None:
        async with self._selecting:
            branch, step = self.bench.selected.branch, self.bench.selected.step + steps
            if not 0 <= step <= self.bench.branches[branch].tip:
                self.say(f"This is the {'first' if step < 0 else 'last'} checkpoint")
                return
            await self.bench.select(branch, step)
        self.close_question()

    async def wait_for_turn(self) -> None:
        """It raises UsageError if the graph is at long work, and Stopped if the user stops it."""
        stops = self._stops
        if self.is_busy and self.painter.activity not in _BRIEF:
            raise UsageError("the graph is still running. Wait for it, or press x to stop it")
        async with self._turn:
            if stops != self._stops:
                raise Stopped

    @contextlib.asynccontextmanager
    async def working(self, activity: str) -> AsyncIterator[None]:
        """Only one command at a time may move the session."""
        async with self._turn:
            self.painter.activity = activity
            self.painter.repaint()
            try:
                yield
            finally:
                self.terminal.take_back()
                self.screen.panes.events.timeline.end_streams()
                self.painter.activity, self.stop_work = "", self.session.stop
                self.painter.repaint()
                self.painter.check_source()

    def stop(self) -> None:
        self._stops += 1
        self.stop_work()

    async def open_question(self, question: Question) -> None:
        self.close_question()
        self.question = question
        self.screen.minimize()
        self.screen.add_class("asking")
        await self.painter.paint()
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
        self.painter.repaint()

    async def _reporting_errors(self, work: Work) -> None:
        try:
            await work()
        except Stopped:
            self.say("Stopped")
        except UsageError as error:
            self.screen.note.say(error.message, is_error=True)
            if error.traceback:
                await self.dialog(error_viewer(error))
