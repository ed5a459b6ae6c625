"""What every command works with: the run's controller and cursor, and its screen."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from textual.screen import Screen

from graphdebug.core.errors import ErrorCode, Stopped, UsageError
from graphdebug.tui.dialogs.viewer import error_viewer
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.layout import RunLayout
from graphdebug.tui.run.panes.question import Question
from graphdebug.tui.run.updater import PaneUpdater
from graphdebug.tui.terminal import Terminal

Result = TypeVar("Result")
Work = Callable[[], Awaitable[None]]

_WAYS_OUT: dict[ErrorCode | None, str] = {
    "busy": "Wait for it, or press x to stop it",
    "needs_edit": "Press e to edit the state",
    "no_input_yet": "Press n to give it one",
    "turn_unfinished": "Press c to finish it first",
}


class RunView:
    def __init__(self, screen: RunLayout, cursor: RunCursor, terminal: Terminal) -> None:
        self.screen, self.cursor, self.terminal = screen, cursor, terminal
        self.controller = cursor.controller
        self.updater = PaneUpdater(screen, cursor)
        self.question: Question | None = None
        self._selecting = asyncio.Lock()

    @property
    def is_busy(self) -> bool:
        return self.controller.activity is not None

    def start(self, work: Work) -> None:
        """Runs `work` in the background. If the user quits first, it may never be called."""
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

    def is_useful(self, action: str) -> bool:
        """Returns True if the screen's action of this name would do something now."""
        cursor, is_idle = self.cursor, not self.is_busy
        status = cursor.selection.checkpoint.status if cursor.selection else None
        is_loaded = self.updater.graph is not None
        useful = {
            "step": is_idle and status in ("stopped", "failed"),
            "continue": is_idle and status in ("stopped", "failed"),
            "stop": self.is_busy,
            "answer": is_idle and status == "paused" and not self.question,
            "reload": is_idle
            and (status == "failed" or self.screen.changed.display or not is_loaded),
            "replay": is_idle and cursor.may_have_decisions,
            "compare": len(cursor.branches) > 1,
            "next_turn": is_idle and is_loaded and status in ("done", None) and not self.question,
            "filter_events": not self.question,
            **dict.fromkeys(("edit", "explore", "export"), is_idle and status is not None),
        }
        return useful.get(action, True)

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
            is_asked = error.code == "no_input_yet" and self.question
            way_out = "Fill in the form first" if is_asked else _WAYS_OUT.get(error.code)
            message = ". ".join(filter(None, [error.message, way_out]))
            self.screen.note.say(message, is_error=True)
            if error.traceback:
                await self.dialog(error_viewer(error))
