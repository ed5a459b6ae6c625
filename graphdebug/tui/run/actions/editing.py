"""Sets a value in the state, in a dialog."""

import json
from typing import NamedTuple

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
from graphdebug.debugger.parsing.user_input import UserInput, parse_user_input
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.session.controller import Activity
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.dialogs import Dialog, LineInput
from graphdebug.tui.form.controls import TextBox
from graphdebug.tui.form.fields import MAX_EDITABLE, json_text
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.run.actions.running import offer_later_turns, run_from_selection
from graphdebug.tui.run.cursor import Selection
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.reader import Reader
from graphdebug.tui.widgets.status_line import StatusLine


class EditTarget(NamedTuple):
    selection: Selection
    path: str


async def check_can_edit(view: RunView) -> None:
    await view.controller.wait_until_idle()
    if refusal := view.screen.limits.get(Capability.EDIT_STATE):
        raise UsageError(refusal)


async def edit(view: RunView) -> None:
    await check_can_edit(view)
    row = view.screen.panes.inspector.row
    path = format_path(row.location.path, row.location.scope) if row and row.location.path else ""
    await edit_at(view, [EditTarget(view.cursor.selected, path)])


async def edit_at(view: RunView, targets: list[EditTarget], *, runs_on: bool = False) -> None:
    """Opens the edit dialog. With `runs_on`, an edit of the first target also runs the graph."""
    first = targets[0].selection
    due = await reruns(view.controller.history, first.branch, first.loaded)
    dialog = _EditDialog(view, targets, rerun_lines(due))
    if await view.dialog(dialog):
        origin = dialog.target.selection
        await after_edit(view, origin, runs_on=runs_on and origin is first)


async def after_edit(view: RunView, origin: Selection, *, runs_on: bool = False) -> None:
    view.close_question()
    view.say(f"Edited, as branch {view.cursor.selected.ref}")
    sends_turns = await offer_later_turns(view, origin)
    if runs_on or sends_turns or origin.checkpoint.status == "paused":
        await run_from_selection(view)


class _EditDialog(Dialog[bool]):
    DEFAULT_CSS = "_EditDialog TextBox { max-height: 35vh; } _EditDialog Reader { margin-top: 1; }"
    BINDINGS = [
        Binding("enter", "set", "Set"),
        Binding("tab", "app.focus_next", "Path or value"),
        Binding("ctrl+e", "use_editor", "Editor", priority=True),
        Binding("ctrl+t", "other_step", "Other step"),
    ]

    def __init__(self, view: RunView, targets: list[EditTarget], consequences: list[Text]) -> None:
        self._view, self._targets = view, targets
        super().__init__(self._title)
        self._is_text = False
        """True while the box holds a message's text, which is then not read as JSON."""
        self._label = Static()
        self._consequences = Reader(consequences)
        self._consequences.can_focus = False
        self._consequences.display = bool(consequences)
        self._path, self._value = LineInput(printable(self.target.path)), TextBox()
        self._note = StatusLine()

    @property
    def target(self) -> EditTarget:
        return self._targets[0]

    @property
    def _loaded(self) -> LoadedCheckpoint:
        return self.target.selection.loaded

    @property
    def _title(self) -> str:
        return f"Edit the state at step {self.target.selection.step}, as a new branch"

    def contents(self) -> ComposeResult:
        yield Static(Text("Path", "dim"))
        yield self._path
        yield self._label
        yield self._value
        yield self._note
        yield self._consequences

    def on_mount(self) -> None:
        (self._value if self._path.value else self._path).focus()
        self._show_current_value()

    @on(LineInput.Changed)
    def _show_current_value(self) -> None:
        value = self._current_value()
        is_content = self._path.value.endswith("].content") and isinstance(value, str)
        self._is_text = is_content and printable(value) == value
        kind = "Text" if self._is_text else "Value: JSON or text"
        self._label.update(Text(f"{kind}. Ctrl-J starts a new line", "dim"))
        text = ""
        if value is not MISSING:
            text = value if self._is_text else json_text(value)
        is_too_long = len(text) > MAX_EDITABLE
        self._note.say(
            "It is too long to show. Ctrl-E opens it in your editor" if is_too_long else ""
        )
        self._value.text = "" if is_too_long else text
        self._value.select_all()

    def on_text_area_changed(self) -> None:
        self._note.clear_error()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "other_step" or len(self._targets) > 1

    def action_other_step(self) -> None:
        self._targets.reverse()
        self.set_title(self._title)
        self._consequences.display = False
        with self._path.prevent(LineInput.Changed):
            self._path.value = printable(self.target.path)

    def on_input_submitted(self) -> None:
        self._value.focus()

    def action_set(self) -> None:
        if not self._view.is_busy:
            self._set(self._value.text)

    def action_use_editor(self) -> None:
        try:
            value = (
                self._typed(self._value.text).value if self._value.text else self._current_value()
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
            self._value.text = json_text(text) if is_text and not self._is_text else printable(text)
            self._value.focus()

    def _current_value(self) -> Json:
        try:
            return value_to_edit(self._loaded, *parse_path(self._path.value.strip()))
        except UsageError:
            return MISSING

    def _typed(self, text: str) -> UserInput:
        return UserInput(text) if self._is_text else parse_user_input(text)

    def _changes(self, text: str) -> list[Change]:
        if not text:
            raise UsageError('type a value first. Empty text is ""')
        return changes_for(self._loaded, *parse_path(self._path.value.strip()), self._typed(text))

    @work
    async def _set(self, text: str) -> None:
        try:
            changes = self._changes(text)
            self._note.say("Setting it…")
            async with self._view.controller.operation(Activity.LOADING):
                await self._view.cursor.edit(changes, self.target.selection)
        except UsageError as error:
            self._note.say(error.message, is_error=True)
        else:
            self.dismiss(True)
