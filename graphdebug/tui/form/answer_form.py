"""A form's fields, the exact value that they make, and where their shape came from."""

import itertools
from collections.abc import Callable
from pathlib import PurePath

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Accepted, Form
from graphdebug.debugger.forms.shapes import Group
from graphdebug.debugger.parsing.user_input import UserInput, parse_user_input
from graphdebug.tui.form.controls import ChoiceRow, TextBox
from graphdebug.tui.form.fields import (
    MAX_EDITABLE,
    Caption,
    ChoiceField,
    FieldPosition,
    FormRow,
    field_for,
    json_text,
)

_MAX_SHOWN = 600


class AnswerForm(VerticalGroup, can_focus=False):
    """A form. `accept` makes the value for `send`. `previous` is the answer being replayed."""

    DEFAULT_CSS = """
    AnswerForm {
        Caption { color: $text-muted; padding-right: 1; }
        Caption.focused { color: $foreground; text-style: bold underline; }
        FormRow > Static.value, #origin { width: 1fr; }
        .heading, .waiting, #origin { color: $text-muted; }
        #message { color: $text-warning; }
        #message.error { color: $text-error; }
    }
    """
    BINDINGS = [
        Binding("enter", "send", "Send", id="form.send", tooltip="Send the value shown."),
        Binding("escape", "cancel", "Leave", id="form.cancel", tooltip="Send nothing."),
        Binding(
            "ctrl+r",
            "toggle_raw",
            "JSON",
            id="form.raw",
            tooltip="Switch between the fields and raw JSON.",
        ),
        Binding("down", "move(1)", "Next field", show=False),
        Binding("up", "move(-1)", "Previous field", show=False),
    ]

    def __init__(
        self,
        form: Form,
        accept: Callable[[UserInput], Accepted],
        send: Callable[[Json], None],
        leave: Callable[[], None],
        *,
        noun: str = "answer",
        previous: Json = MISSING,
        blank: Accepted | None = None,
    ) -> None:
        """`blank` is sent when nothing is typed. Without it, an empty form can't be sent."""
        super().__init__()
        self._form, self._previous, self._blank = form, previous, blank
        self._accept, self._send, self._leave = accept, send, leave
        shape = form.shape
        self._fields = field_for(shape, FieldPosition("" if isinstance(shape, Group) else noun))
        self._has_fields = form.schema is not None and bool(list(self._fields.controls()))
        self._is_raw = not self._has_fields
        self._raw = TextBox(placeholder="text or JSON")
        self._raw_row = FormRow(Caption("JSON" if self._has_fields else noun), self._raw)
        self._last_chosen: ChoiceRow | None = None
        self._advanced_to: Widget | None = None
        """The control that a choice has moved the focus to. Up goes back from there."""
        self._sends = Static(id="sends", classes="value")
        self._message = Static(id="message")

    def compose(self) -> ComposeResult:
        if self._has_fields:
            yield self._fields
        yield self._raw_row
        yield FormRow(Caption("sends"), self._sends)
        if self._previous is not MISSING:
            old = Text(brief(self._previous, _MAX_SHOWN))
            yield FormRow(Caption("was"), Static(old, id="previous", classes="value"))
        yield self._message
        yield Static(Text(_origin(self._form)), id="origin")
        if self._form.evidence:
            yield Static(_evidence(self._form), id="evidence")

    def on_mount(self) -> None:
        labels = self.query(Caption)
        width = max((label.length for label in labels), default=0) + 1
        for label in labels:
            label.styles.width = width
        if self._form.schema is not None and not self._has_fields:
            self._raw.text = json_text(self._fields.value)
        self._show_mode()

    def focus_first(self) -> None:
        """Focuses the first required field that is empty, or else the first field."""
        if not self.is_mounted:
            self.call_later(self.focus_first)
            return
        controls = self._controls()
        required = [] if self._is_raw else list(self._fields.unfilled())
        # A digit should pick an option, where one has to be picked.
        choices = [each for each in required if isinstance(each, ChoiceRow)]
        if not required and self._form.source == "inferred":
            choices = [each for each in controls if isinstance(each, ChoiceRow)]
        self.screen.set_focus((choices or required or controls)[0])
        self.call_after_refresh(self._keep_in_view)

    @property
    def rows_to_answer(self) -> int:
        """The height of all that is above the lines of source which the form was inferred from."""
        return sum(each.size.height for each in self.displayed_children if each.id != "evidence")

    def hide_evidence(self) -> None:
        self.query("#evidence").set(display=False)

    def show_error(self, text: str) -> None:
        self._say(text, is_error=True)
        self.call_after_refresh(self._message.scroll_visible, animate=False)

    def action_send(self) -> None:
        self.submit(self._send)

    def submit(self, send: Callable[[Json], None]) -> None:
        """Calls `send` with the value shown, or says why there is none."""
        try:
            accepted = self._accepted()
        except UsageError as error:
            self.show_error(error.message)
        else:
            if accepted:
                send(accepted.value)
                return
            self.show_error("Nothing was sent. Choose or type something first")
        self._focus_unfilled()

    def action_cancel(self) -> None:
        self._leave()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_raw" or (self._has_fields and not self._form.is_password)

    def action_toggle_raw(self) -> None:
        if not self._is_raw:
            self._raw.text = self._fields_as_text()
            self._raw.move_cursor(self._raw.document.end)
        self._is_raw = not self._is_raw
        self._show_mode()
        self.focus_first()

    def action_move(self, by: int) -> None:
        controls, focused = self._controls(), self.screen.focused
        if focused not in controls:
            return
        index = controls.index(focused) + by
        if by < 0 and self._last_chosen and focused is self._advanced_to:
            self.screen.set_focus(self._last_chosen)
        elif 0 <= index < len(controls):
            self.screen.set_focus(controls[index])
        elif isinstance(focused, ChoiceRow) and (len(controls) == 1 or (by < 0 and focused.chosen)):
            focused.action_shift(by)
        self._advanced_to = None

    def on_key(self, event: events.Key) -> None:
        """Picks a choice by its digit, and types the letters after it into that choice's note.

        Both are handled here, in order, since keys typed fast were all sent to one control.
        """
        focused, character = self.screen.focused, event.character
        if not (event.is_printable and character):
            return
        if isinstance(focused, ChoiceRow) and character.isdigit():
            if focused.choose_by_digit(character):
                self._advance_from(focused)
        elif box := focused if isinstance(focused, TextBox) else self._box_of_last_choice():
            self.screen.set_focus(box)
            box.insert(character)
        else:
            return
        event.stop()

    @on(ChoiceRow.Changed)
    @on(TextBox.Changed)
    def _changed(self, event: Message) -> None:
        event.stop()
        self._show_value()
        if isinstance(event, ChoiceRow.Changed):
            self._last_chosen = event.options
            if event.was_clicked:
                self._advance_from(event.options)
        self.call_after_refresh(self._keep_in_view)

    def _controls(self) -> list[Widget]:
        return [self._raw] if self._is_raw else list(self._fields.controls())

    def _advance_from(self, options: ChoiceRow) -> None:
        """Focuses the next unfilled control, unless that skips several fields of this choice."""
        self._last_chosen, field = options, options.query_ancestor(ChoiceField)
        if len(list(field.controls())) <= 2 or any(field.unfilled()):
            self._focus_unfilled()
            self._advanced_to = None if self.screen.focused is options else self.screen.focused

    def _box_of_last_choice(self) -> TextBox | None:
        for control, following in itertools.pairwise(self._controls()):
            if control is self._last_chosen and isinstance(following, TextBox):
                return None if following.text else following
        return None

    def _focus_unfilled(self) -> None:
        if not self._is_raw and (control := next(self._fields.unfilled(), None)) is not None:
            self.screen.set_focus(control)

    def _keep_in_view(self) -> None:
        if self.has_focus_within and self.screen.focused:
            self._sends.scroll_visible(animate=False, immediate=True)
            focused = self.screen.focused
            region = focused.chosen_region if isinstance(focused, ChoiceRow) else None
            if region and isinstance(scroll := self.parent, Widget):
                offset = focused.region.offset - scroll.content_region.offset + scroll.scroll_offset
                scroll.scroll_to_region(region.translate(offset), animate=False, immediate=True)
            else:
                focused.scroll_visible(animate=False, immediate=True)

    def _accepted(self) -> Accepted | None:
        """Returns what Enter would send. Raises UsageError if the form refuses it."""
        if self._is_raw:
            text = self._raw.text
            return self._accept(parse_user_input(text)) if text.strip() else self._blank
        value = self._fields.value
        if value is MISSING or any(isinstance(c, ChoiceRow) for c in self._fields.unfilled()):
            return None
        accepted = self._accept(UserInput(value))
        # Whoever picks "anything else" needs no warning that it is not one of the choices.
        return Accepted(accepted.value) if self._form.source == "inferred" else accepted

    def _fields_as_text(self) -> str:
        try:
            value = self._fields.value
        except UsageError:
            return ""
        text = "" if value is MISSING or value == {} else json_text(value)
        return text if len(text) <= MAX_EDITABLE else ""

    def _show_mode(self) -> None:
        self._fields.display = not self._is_raw
        self._raw_row.display = self._is_raw
        self._show_value()

    def _show_value(self) -> None:
        try:
            accepted = self._accepted()
            is_choice = isinstance(self._controls()[0], ChoiceRow)
            shown = f"nothing {'chosen' if is_choice else 'typed'} yet"
        except UsageError as error:
            accepted, shown = None, f"nothing yet: {error.message}"
        if accepted:
            shown = "a password" if self._form.is_password else brief(accepted.value, _MAX_SHOWN)
        self._sends.update(Text(one_line(shown, _MAX_SHOWN)))
        self._sends.set_class(not accepted, "waiting")
        self._say(accepted.warning if accepted else "", is_error=False)

    def _say(self, text: str, *, is_error: bool) -> None:
        self._message.update(Text(f"{'✗' if is_error else '!'} {one_line(text, _MAX_SHOWN)}"))
        self._message.set_class(is_error, "error")
        self._message.display = bool(text)


def _origin(form: Form) -> str:
    if form.source == "none":
        return one_line(form.origin) or "no form: sent as typed"
    return one_line(f"{form.source}: {form.origin}" if form.origin else form.source)


def _evidence(form: Form) -> Text:
    return Text("\n").join(
        Text.assemble(
            (one_line(f"{PurePath(e.file).name}:{e.line} "), "dim"), one_line(e.text, 120)
        )
        for e in form.evidence
    )
