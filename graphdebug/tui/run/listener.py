"""Passes what a session does to the screen."""

from graphdebug.core.events import Event
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import Moment
from graphdebug.tui.run.view import Desk


class Relay(Listener):
    desk: Desk

    def on_event(self, event: Event) -> None:
        desk = self.desk
        desk.screen.panes.events.timeline.note(event)
        desk.painter.repaint(events_only=True)
        if event.kind == "print" and desk.terminal.is_lent:
            desk.terminal.say(event.data["text"])
        elif event.kind == "notice" and not desk.session.has_started:
            desk.say(event.data["text"])

    def on_checkpoint(self, moment: Moment, events: list[Event]) -> None:
        bench = self.desk.bench
        bench.note(moment)
        timeline = self.desk.screen.panes.events.timeline
        timeline.shows_running = bench.is_following
        timeline.commit(moment, bench.selection.before if bench.selection else None, events)
        self.desk.terminal.take_back()
        self.desk.painter.repaint()

    async def on_console(self, text: str) -> str | None:
        terminal = self.desk.terminal
        if not terminal.is_lent:
            if not terminal.lend():
                return None
            terminal.say("A node called breakpoint(). c goes on, and brings graphdebug back.")
        return terminal.ask(text)

    def on_console_closed(self, text: str) -> None:
        self.desk.terminal.take_back()
