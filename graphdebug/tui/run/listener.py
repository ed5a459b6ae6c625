"""Passes the controller's notifications to the screen."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent, PrintEvent
from graphdebug.core.launch import Launch
from graphdebug.debugger.queries.descriptions import describe_foreign_run
from graphdebug.debugger.session.listener import Choice, Listener, Repeat
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.run.view import RunView


class ScreenListener(Listener):
    view: RunView

    def on_event(self, event: Event) -> None:
        view = self.view
        view.screen.panes.events.timeline.note(event)
        view.updater.repaint(events_only=True)
        if isinstance(event, PrintEvent) and view.terminal.is_lent:
            view.terminal.say(event.text)
        elif isinstance(event, NoticeEvent) and (
            event.is_progress or not view.controller.has_started
        ):
            view.say(event.text)

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        cursor = self.view.cursor
        cursor.note(loaded)
        timeline = self.view.screen.panes.events.timeline
        timeline.shows_running = cursor.is_following
        timeline.commit(loaded, cursor.selection.before if cursor.selection else None, events)
        self.view.terminal.take_back()
        self.view.updater.repaint()

    def on_activity(self) -> None:
        view = self.view
        view.screen.note.clear_error()
        if view.is_busy:
            view.screen.keyboard.release()
            # Otherwise `n` would still mean the next match, when the next turn is due.
            view.screen.panes.transcript.wanted = view.screen.panes.inspector.wanted = ""
        else:
            view.terminal.take_back()
            view.screen.panes.events.timeline.end_streams()
            view.updater.progress = ""
            view.updater.check_source()
        view.updater.repaint()

    async def on_foreign_run(self, launch: Launch) -> None:
        from graphdebug.tui.dialogs.confirm import Confirm

        if not await self.view.dialog(
            Confirm("Run its code?", [Text(describe_foreign_run(launch))])
        ):
            raise UsageError("nothing was run. You can still browse this run")

    async def on_repeat(self, repeat: Repeat) -> Choice:
        from graphdebug.tui.run.repeats import ask_about

        return await ask_about(self.view, repeat)

    async def on_console(self, text: str) -> str | None:
        terminal = self.view.terminal
        if not terminal.is_lent:
            if not terminal.lend():
                return None
            terminal.say("A node called breakpoint(). c continues, and returns to graphdebug.")
        return terminal.ask(text)

    def on_console_closed(self, text: str) -> None:
        self.view.terminal.take_back()
