"""The command that sets a value in the state, and its dialog."""

import json

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from graphdebug.core.checkpoints import Change
from graphdebug.core.engine_specs import Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING, format_path, parse_path
from graphdebug.core.text import printable
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.edits import changes_for, value_to_edit
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.session.controller import Activity
from graphdebug.tui.dialogs.dialog import Dialog
from graphdebug.tui.form.controls import TextBox
from graphdebug.tui.form.fields import MAX_EDITABLE, json_text
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.run.commands.running import run_from_selection
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.line_input import LineInput
from graphdebug.tui.widgets.note import Note
from graphdebug.tui.widgets.reader import Reader


async def edit(view: RunView) -> None:
    await view.controller.wait_until_idle()
    if refusal := view.screen.limits.get(Capability.EDIT_STATE):
        raise UsageError(refusal)
    cursor, entry = view.cursor, view.screen.panes.inspector.entry
    origin = cursor.selected
    path = (
        format_path(entry.location.path, entry.location.scope)
        if entry and entry.location.path
        else ""
    )
    due = await reruns(view.controller.history, origin.branch, origin.loaded)
    if await view.dialog(_EditDialog(view, path, rerun_lines(due))):
        view.close_question()
        view.say(f"Edited, as branch {cursor.selected.ref}")
        if origin.checkpoint.status == "paused":
            await run_from_selection(view)


class _EditDialog(Dialog[bool]):
    DEFAULT_CSS = "_EditDialog TextBox { max-height: 35vh; } _EditDialog Reader { margin-top: 1; }"
    BINDINGS = [
        Binding("enter", "set", "Set"),
        Binding("tab", "app.focus_next", "Path or value"),
        Binding("ctrl+e", "use_editor", "Editor", priority=True),
    ]

    def __init__(self, view: RunView, path: str, consequences: list[Text]) -> None:
        super().__init__(f"Edit the state at step {view.cursor.selected.step}, as a new branch")
        self._view, self._loaded = view, view.cursor.selected.loaded
        self._consequences = Reader(consequences)
        self._consequences.can_focus = False
        self._consequences.display = bool(consequences)
        self._path, self._value = LineInput(printable(path)), TextBox()
        self._note = Note()

    def contents(self) -> ComposeResult:
        yield Static(Text("Path", "dim"))
        yield self._path
        yield Static(Text("Value: JSON or text. Ctrl-J starts a new line", "dim"))
        yield self._value
        yield self._note
        yield self._consequences

    def on_mount(self) -> None:
        (self._value if self._path.value else self._path).focus()
        self._show_current_value()

    @on(LineInput.Changed)
    def _show_current_value(self) -> None:
        value = self._current_value()
        text = "" if value is MISSING else json_text(value)
        is_too_long = len(text) > MAX_EDITABLE
        self._note.say("It is too long to show. Ctrl-E opens it in your editor" * is_too_long)
        self._value.text = "" if is_too_long else text
        self._value.select_all()

    def on_input_submitted(self) -> None:
        self._value.focus()

    def action_set(self) -> None:
        if not self._view.is_busy:
            self._set(self._value.text)

    def action_use_editor(self) -> None:
        try:
            value = (
                parse_user_input(self._value.text).value
                if self._value.text
                else self._current_value()
            )
        except UsageError:
            value = self._current_value()
        is_text = isinstance(value, str) and printable(value) == value
        text = "" if value is MISSING else json.dumps(value, indent=2, ensure_ascii=False)
        try:
            text = self._view.terminal.edit(*((value, ".txt") if is_text else (text, ".json")))
        except UsageError as error:
            self._note.say(error.message, is_error=True)
        else:
            self._value.text = json_text(text) if is_text else printable(text)
            self._value.focus()

    def _current_value(self) -> Json:
        try:
            return value_to_edit(self._loaded, *parse_path(self._path.value.strip()))
        except UsageError:
            return MISSING

    def _changes(self, text: str) -> list[Change]:
        if not text:
            raise UsageError('type a value first. Empty text is ""')
        return changes_for(
            self._loaded, *parse_path(self._path.value.strip()), parse_user_input(text)
        )

    @work
    async def _set(self, text: str) -> None:
        try:
            changes = self._changes(text)
            self._note.say("Setting it…")
            async with self._view.controller.operation(Activity.LOADING):
                await self._view.cursor.edit(changes)
        except UsageError as error:
            self._note.say(error.message, is_error=True)
        else:
            self.dismiss(True)
