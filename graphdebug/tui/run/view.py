"""What every action works with: the run's controller and cursor, and its screen."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from textual.screen import Screen

from graphdebug.core.chat import message_type
from graphdebug.core.errors import ErrorCode, Stopped, UsageError
from graphdebug.core.events import Event
from graphdebug.tui.dialogs import error_viewer
from graphdebug.tui.models.conversation import call_behind
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.layout import RunLayout
from graphdebug.tui.run.panes.question import QuestionPane
from graphdebug.tui.run.updater import PaneUpdater
from graphdebug.tui.terminal import Terminal

if TYPE_CHECKING:
    from graphdebug.debugger.lines.rerun import LineRerunner
    from graphdebug.tui.run.explore_dialog import ExploreSettings

Result = TypeVar("Result")
Work = Callable[[], Awaitable[None]]

_WAYS_OUT: dict[ErrorCode | None, str] = {
    "busy": "Wait for it, or press x to stop it",
    "needs_edit": "Press e to edit the state",
    "no_input_yet": "Press n to give it one",
    "past_differs": "Select the step before that one, and press c to run on from there",
    "running": "Wait for it, or stop it",
    "turn_unfinished": "Press c to finish it first",
}


class RunView:
    def __init__(
        self, screen: RunLayout, cursor: RunCursor, terminal: Terminal, resources: AsyncExitStack
    ) -> None:
        """`resources` is closed with the run."""
        self.resources = resources
        self.screen, self.cursor, self.terminal = screen, cursor, terminal
        self.controller = cursor.controller
        self.updater = PaneUpdater(screen, cursor)
        self.question: QuestionPane | None = None
        self.explore_settings: ExploreSettings | None = None
        self.line_rerunner: LineRerunner | None = None
        self.selecting = asyncio.Lock()
        """Held while the selection changes, so that quick keys each move it from the last."""

    @property
    def is_busy(self) -> bool:
        return self.controller.activity is not None

    def start(self, work: Work) -> None:
        """Runs `work` in the background. If the user quits first, it may never be called."""
        self.screen.do_in_background(partial(self._reporting_errors, work))

    def say(self, text: str) -> None:
        self.screen.note.say(text)

    async def dialog(self, dialog: Screen[Result]) -> Result:
        closed: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        def on_close(result: Result | None) -> None:
            if not self.is_busy:
                self.screen.keyboard.hold()  # The action may open something else.
            if not closed.done():
                closed.set_result(result)

        await self.screen.app.push_screen(dialog, on_close)
        self.screen.keyboard.release()
        return await closed  # type: ignore[no-any-return]

    async def select(self, branch: int, step: int | None = None) -> None:
        async with self.selecting:
            await self.cursor.select(branch, step)
        self.close_question()

    async def pointed_at(self) -> tuple[int | None, Event | None]:
        """Returns the step and the event of the row or the message under the focused cursor."""
        await self.updater.paint()
        panes = self.screen.panes
        if panes.events.has_focus and panes.events.event:
            return panes.events.event
        if not (panes.transcript.has_focus and (entry := panes.transcript.entry)):
            return None, None
        is_from_a_call = message_type(entry.message) in ("ai", "tool")
        events = await self.updater.events_at(entry.step) if is_from_a_call else []
        return entry.step, call_behind(entry, events) if events else None

    def is_useful(self, key: str) -> bool:
        """Returns True if this one of the screen's keys would do something now."""
        cursor, panes, selection = self.cursor, self.screen.panes, self.cursor.selection
        is_loaded = self.updater.graph is not None
        always = {
            "x": self.is_busy,
            "T": is_loaded and panes.events.timeline.has_seen_tasks,
            "escape": self.updater.focus.is_on,
            "d": len(cursor.branches) > 1,
            "slash": not (self.question or panes.is_chat),
        }
        status = selection.checkpoint.status if selection else None
        can_answer = status == "paused" or bool(selection and selection.checkpoint.static_pause)
        is_script = self.controller.launch.is_whole_script
        when_idle = {
            "s": status in ("stopped", "failed"),
            "c": status in ("stopped", "failed"),
            "a": can_answer and not self.question,
            "R": status == "failed" or self.screen.changed.display or not is_loaded,
            "r": cursor.may_have_decisions,
            "n": is_loaded and status in ("done", None) and not (self.question or is_script),
            "E": status is not None,
            "t": status is not None,
            "e": status is not None and not is_script,
            "L": bool(selection and selection.step),
        }
        if key in when_idle:
            return when_idle[key] and not self.is_busy
        return always.get(key, True)

    async def show_question(self, question: QuestionPane) -> None:
        self.screen.keyboard.hold()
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
            self.screen.note.clear_error()
            self.screen.remove_class("asking")
            self.screen.panes.rearrange()
            if question.has_focus_within:
                self.screen.panes.focus_main()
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
