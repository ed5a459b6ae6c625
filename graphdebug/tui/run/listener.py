"""Passes the controller's notifications to the screen."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent, PrintEvent
from graphdebug.core.launch import Launch
from graphdebug.core.text import one_line
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.queries.descriptions import describe_foreign_run
from graphdebug.debugger.session.listener import Listener, PendingWrite, WriteChoice
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.dialogs import Choose, Prompt
from graphdebug.tui.render.values import value_lines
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
        from graphdebug.tui.dialogs import Confirm

        if not await self.view.dialog(
            Confirm("Run its code?", [Text(describe_foreign_run(launch))])
        ):
            raise UsageError("nothing was run. You can still browse this run")

    async def on_pending_write(self, pending: PendingWrite) -> WriteChoice:

        return await _ask_about(self.view, pending)

    async def on_console(self, text: str) -> str | None:
        terminal = self.view.terminal
        if not terminal.is_lent:
            if not terminal.lend():
                return None
            terminal.say("A node called breakpoint(). c continues, and returns to graphdebug.")
        return terminal.ask(text)

    def on_console_closed(self, text: str) -> None:
        self.view.terminal.take_back()


_MAX_LINES = 200
_CAPITALS = "A capital letter holds for the rest of this run. Esc stops here."


async def _ask_about(view: RunView, pending: PendingWrite) -> WriteChoice:
    """Returns the user's choice about a call. Closing the dialog holds it."""
    choices, reason = pending.choices(), one_line(pending.reason, 600)
    lines = [Text(f"{reason[0].upper()}{reason[1:]}.", "yellow")]
    lines += [Text(line, "bold") for line in pending.write]
    lines += value_lines(pending.arguments)[:_MAX_LINES] if pending.arguments else []
    title, words = f"Run the {pending.type} {pending.name}?", {k: v[1] for k, v in choices.items()}
    title = title if pending.has_result else f"Let {pending} write?"
    while key := await view.dialog(Choose(title, lines, words, capitals=_CAPITALS)):
        choice = WriteChoice(choices[key.lower()][0], is_lasting=key.isupper())
        if choice.action not in ("return", "fail"):
            return choice
        if typed := await _typed(view, pending, choice):
            return typed
    return WriteChoice("hold")


async def _typed(view: RunView, pending: PendingWrite, choice: WriteChoice) -> WriteChoice | None:
    made: list[WriteChoice] = []

    async def take(text: str) -> None:
        if not text.strip():
            raise UsageError("type something first")
        value = text if choice.action == "fail" else parse_user_input(text).value
        made.append(pending.checked(choice._replace(value=value)))

    if choice.action == "fail":
        await view.dialog(Prompt(f"{pending.name} raises", "The error's text", take=take))
    else:
        await view.dialog(Prompt(f"{pending.name} returns", "JSON, or text", take=take))
    return made[0] if made else None
