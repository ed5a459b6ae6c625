"""A field for each kind of shape. A field's value is MISSING until it has been filled in."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from graphdebug.core.checkpoints import CURRENT
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, listing, one_line, printable
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms.checking import wanted
from graphdebug.debugger.forms.offers import SOMETHING_ELSE
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    TRIES,
    WHEN,
    Fixed,
    FreeValue,
    Group,
    Member,
    OneOf,
    Shape,
)
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.tui.form.controls import ChoiceRow, PasswordBox, TextBox

MAX_LABEL = 14
MAX_EDITABLE = 20_000
"""The longest current value that a box shows. A longer one is kept unless it is replaced."""


@dataclass(frozen=True, slots=True)
class FieldPosition:
    """A field's label and position in the form."""

    label: str
    required: bool = True
    indent: int = 0
    in_object: bool = False


class Caption(Static):
    """The left column. The form gives every label the same width."""

    def __init__(self, text: str) -> None:
        super().__init__(Text(text))
        self.length = cell_len(text)


class FormRow(HorizontalGroup):
    """A caption and what it names. The caption shows the focus, with or without colour."""

    def on_descendant_focus(self) -> None:
        self.query_one(Caption).add_class("focused")

    def on_descendant_blur(self) -> None:
        self.query_one(Caption).remove_class("focused")


class Field(VerticalGroup):
    def __init__(self, position: FieldPosition) -> None:
        super().__init__()
        self._position = position

    @property
    def value(self) -> Json:
        """The field's value. Raises UsageError if what was typed can't be parsed."""
        raise NotImplementedError

    def controls(self) -> Iterator[Widget]:
        """Yields the controls that can take the focus now, in order."""
        return iter(())

    def unfilled(self) -> Iterator[Widget]:
        """Yields the required controls that are still empty."""
        return iter(())

    def _row(self, control: Widget | None) -> ComposeResult:
        label = " " * self._position.indent + one_line(self._position.label)
        if control is None or cell_len(label) > MAX_LABEL:
            yield Static(Text(label), classes="heading")
            label = ""
        if control is not None:
            yield FormRow(Caption(label or " "), control)


class FixedField(Field):
    def __init__(self, shape: Fixed, position: FieldPosition) -> None:
        super().__init__(position)
        self._shape = shape

    @property
    def value(self) -> Json:
        return self._shape.value


class FreeValueField(Field):
    def __init__(self, shape: FreeValue, position: FieldPosition) -> None:
        super().__init__(position)
        self._shape = shape
        self._current = shape.schema.get(CURRENT, MISSING)
        # Text with control characters is edited as a JSON string, where they show as escapes.
        is_plain = not isinstance(self._current, str) or printable(self._current) == self._current
        self._is_text = shape.kind == "text" and is_plain
        self._start = self._starting_text()
        box = PasswordBox if shape.schema.get("format") == "password" else TextBox
        self._box = box(self._start, self._placeholder())

    def compose(self) -> ComposeResult:
        yield from self._row(self._box)

    @property
    def value(self) -> Json:
        text = self._box.text
        if text == self._start and self._current is not MISSING:
            return self._current
        if self._is_text and (text or self._shape.schema.get("minLength") == 0):
            return text
        if text.strip():
            return parse_user_input(text).value
        if self._position.in_object and (self._position.required or self._current is not MISSING):
            if self._shape.nullable:
                return None
            if self._is_text:
                return ""
        return MISSING

    def controls(self) -> Iterator[Widget]:
        yield self._box

    def unfilled(self) -> Iterator[Widget]:
        if self._position.required and not self._box.text and self._current is MISSING:
            yield self._box

    def _starting_text(self) -> str:
        if self._current is MISSING:
            return ""
        text = self._current if self._is_text and isinstance(self._current, str) else None
        text = json_text(self._current) if text is None else text
        return text if len(text) <= MAX_EDITABLE else ""

    def _placeholder(self) -> str:
        schema = self._shape.schema
        if self._current is not MISSING:
            return "" if self._start else "unchanged"
        words = str(schema.get("description") or wanted(self._shape))
        items = schema.get("items")
        if isinstance(items, dict) and isinstance(options := items.get("enum"), list) and options:
            words = f"any of {', '.join(map(brief, options))}, as in {brief(options[:1])}"
        elif "format" in schema and "description" in schema:
            words = f"{wanted(self._shape)}: {words}"
        if isinstance(earlier := schema.get("examples"), list) and earlier:
            words += f", as in {brief(earlier[-1], 30)}"
        if schema.get("default") not in (None, ""):
            return f"{brief(schema['default'], 24)} if empty; {words}"
        if WHEN in schema and TRIES in schema:
            [after] = schema[WHEN].values()
            return f"needed after {listing(map(brief, after), 'or')}: {words}"
        return words if self._position.required else f"optional: {words}"


class ChoiceField(Field):
    """The options, and under them the fields of the chosen one."""

    def __init__(self, shape: OneOf, position: FieldPosition) -> None:
        super().__init__(position)
        inner = FieldPosition("", indent=position.indent + 1)
        options = [(option.label, option.shape) for option in shape.options]
        if shape.otherwise:
            options.append((f"{ANYTHING_ELSE}…", shape.otherwise))
        self._has_otherwise = shape.otherwise is not None
        self._options = ChoiceRow([label for label, _ in options])
        self._details = [field_for(option, inner) for _, option in options]
        self._current = shape.schema.get(CURRENT, MISSING)
        for index, details in enumerate(self._details):
            details.display = False
            if isinstance(details, FixedField) and same(details.value, self._current):
                self._options.chosen = index

    def compose(self) -> ComposeResult:
        yield from self._row(self._options)
        yield from (details for details in self._details if list(details.controls()))

    def on_choice_row_changed(self) -> None:
        for details in self._details:
            details.display = details is self._chosen

    @property
    def _chosen(self) -> Field | None:
        return None if self._options.chosen is None else self._details[self._options.chosen]

    @property
    def value(self) -> Json:
        if self._chosen is None:
            return self._current
        value = self._chosen.value
        is_otherwise = self._has_otherwise and self._chosen is self._details[-1]
        return SOMETHING_ELSE if value is MISSING and is_otherwise else value

    def controls(self) -> Iterator[Widget]:
        yield self._options
        if self._chosen is not None:
            yield from self._chosen.controls()

    def unfilled(self) -> Iterator[Widget]:
        if self._chosen is not None:
            yield from self._chosen.unfilled()
        elif self._position.required and self._current is MISSING:
            yield self._options


class GroupField(Field):
    def __init__(self, shape: Group, position: FieldPosition) -> None:
        super().__init__(position)
        self._shape = shape
        indent = position.indent + bool(position.label)
        shown = [member for member in shape.members if not _is_hidden(member.shape)]
        self._fields = {}
        for member in shape.members:
            # A group with nothing beside it needs no heading.
            is_only_group = len(shown) == 1 and isinstance(member.shape, Group)
            label = "" if is_only_group else _label(member)
            inner = FieldPosition(
                label, member.required and position.required, indent, in_object=True
            )
            self._fields[member.key] = field_for(member.shape, inner)

    def compose(self) -> ComposeResult:
        if self._position.label:
            yield from self._row(None)
        yield from (field for field in self._fields.values() if list(field.controls()))

    @property
    def value(self) -> Json:
        values = {key: field.value for key, field in self._fields.items()}
        given = {key: value for key, value in values.items() if value is not MISSING}
        is_untouched = all(isinstance(self._fields[key], FixedField) for key in given)
        has_gaps = self._shape.is_list and len(given) < len(values)
        if has_gaps or (is_untouched and not self._position.required):
            return MISSING
        return self._shape.build(given)

    def controls(self) -> Iterator[Widget]:
        for field in self._fields.values():
            yield from field.controls()

    def unfilled(self) -> Iterator[Widget]:
        for field in self._fields.values():
            yield from field.unfilled()


def field_for(shape: Shape, position: FieldPosition) -> Field:
    match shape:
        case Fixed():
            return FixedField(shape, position)
        case FreeValue() if _is_hidden(shape):
            return FixedField(Fixed(shape.schema[CURRENT]), position)
        case FreeValue():
            return FreeValueField(shape, position)
        case OneOf():
            return ChoiceField(shape, replace(position, label=position.label or shape.tag))
        case Group():
            return GroupField(shape, position)


def json_text(value: Json) -> str:
    """Returns JSON that is safe to show, and that parses back to the same value."""
    text = json.dumps(value, ensure_ascii=False)
    return text if printable(text) == text else json.dumps(value)


def _is_hidden(shape: Shape) -> bool:
    return isinstance(shape, Fixed) or (CURRENT in shape.schema and "readOnly" in shape.schema)


def _label(member: Member) -> str:
    if isinstance(member.key, str):
        return member.key
    return str(member.shape.schema.get("title", member.key + 1))
