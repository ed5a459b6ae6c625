"""Passes what a session does to the screen."""

from graphdebug.core.events import Event
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.run.view import RunView


class ScreenListener(Listener):
    view: RunView

    def on_event(self, event: Event) -> None:
        view = self.view
        view.screen.panes.events.timeline.note(event)
        view.updater.repaint(events_only=True)
        if event.kind == "print" and view.terminal.is_lent:
            view.terminal.say(event.data["text"])
        elif event.kind == "notice" and not view.session.has_started:
            view.say(event.data["text"])

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        cursor = self.view.cursor
        cursor.note(loaded)
        timeline = self.view.screen.panes.events.timeline
        timeline.shows_running = cursor.is_following
        timeline.commit(loaded, cursor.selection.before if cursor.selection else None, events)
        self.view.terminal.take_back()
        self.view.updater.repaint()

    async def on_console(self, text: str) -> str | None:
        terminal = self.view.terminal
        if not terminal.is_lent:
            if not terminal.lend():
                return None
            terminal.say("A node called breakpoint(). c goes on, and brings graphdebug back.")
        return terminal.ask(text)

    def on_console_closed(self, text: str) -> None:
        self.view.terminal.take_back()
