"""Turns what the user typed into the value to send.

A bare value, such as `rejected` or `yes`, is put into the shape that the form wants.
"""

from dataclasses import replace

from graphdebug.core.checkpoints import CURRENT
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms.checking import hint, misfits, problem_with, stray_keys
from graphdebug.debugger.forms.model import Accepted, Form
from graphdebug.debugger.forms.shapes import (
    ALSO,
    IMPLIED,
    OPEN,
    Fixed,
    FreeValue,
    Group,
    Member,
    OneOf,
    Shape,
    bare_members,
    is_kind,
    list_at,
    option_of,
    shape_of,
)
from graphdebug.debugger.parsing.user_input import UserInput


def accept(form: Form, user_input: UserInput, node: str) -> Accepted:
    """Returns the value to send. Raises UsageError if a declared or known form refuses it."""
    if form.takes_line and user_input.text is not None:
        return Accepted(user_input.text)  # The script itself says what it does not take.
    if form.schema is None:
        return Accepted(user_input.value)
    node = one_line(node, 80)
    if form.source == "inferred":
        if form.takes_object and not isinstance(user_input.value, dict):
            user_input = _as_object(form, user_input, node)
        return _as_typed(form.shape, user_input, node)
    value = _filled(form.shape, user_input)
    problem = problem_with(form.schema, value)
    if problem and problem.refuses:
        raise UsageError(f"{node} {problem.words}")
    return Accepted(value, f"{node} {problem.words}" if problem else "")


def _as_object(form: Form, user_input: UserInput, node: str) -> UserInput:
    """Puts a bare value under the key that the source reads."""
    value = _filled(form.shape, user_input)
    if not isinstance(value, dict):
        raise UsageError(
            f"{node} takes only an object as an answer, not {brief(value, 40)}."
            f" Give one like {hint(form)}"
        )
    return replace(user_input, value=value)


def _as_typed(shape: Shape, user_input: UserInput, node: str) -> Accepted:
    """Returns the answer as typed, and warns of a mismatch. An inferred form is only a guess."""
    value = user_input.value
    if user_input.text is None:  # Data, or a choice that was picked in the form.
        return Accepted(value)
    if _wants_text(shape, value):
        value = user_input.text
    doubts = [*stray_keys(shape, value), *misfits(shape, value)]
    if not doubts or (
        ALSO in shape.schema and not any(misfits(shape_of(shape.schema[ALSO]), value))
    ):
        return Accepted(value)
    warning = f"it looks as if {node} {doubts[0].words}; it is sent as typed"
    meant = _filled(shape, user_input)
    if isinstance(shape, OneOf) and shape.schema.get("type") == "boolean" and value:
        warning += ", and counts as true"
    elif not any(misfits(shape, meant)) and meant != value:
        warning += f". Did you mean {brief(meant, 80)}?"
    return Accepted(value, warning)


def _wants_text(shape: Shape, value: Json) -> bool:
    if isinstance(shape, OneOf) and (option := option_of(shape, value)):
        return not isinstance(option.shape, Fixed) and _wants_text(option.shape, value)
    if isinstance(shape, FreeValue):
        return shape.kind == "text"
    # An object or a list was typed on purpose, and the source may read one where we can't see.
    return shape.schema.get("type") == "string" and not isinstance(value, dict | list)


def _filled(shape: Shape, user_input: UserInput) -> Json:
    """Returns a value with `user_input` in the one field that can take it. It may be invalid."""
    if isinstance(user_input.value, dict | list):
        return user_input.value
    match shape:
        case FreeValue():
            return _as_free_value(shape, user_input)
        case OneOf():
            return _chosen(shape, user_input)
        case Group():
            return _in_group(shape, user_input)
        case Fixed():
            is_spelt_out = user_input.text and user_input.text == shape.value
            return shape.value if is_spelt_out else user_input.value


def _as_free_value(shape: FreeValue, user_input: UserInput) -> Json:
    """Returns what was typed. Where the field wants text, `1234` is text and not a number."""
    wants_text = shape.kind == "text" and not is_kind(shape, user_input.value)
    return user_input.text if wants_text and user_input.text is not None else user_input.value


def _chosen(choice: OneOf, user_input: UserInput) -> Json:
    word = user_input.value if isinstance(user_input.value, str) else user_input.text
    for option in choice.options:
        if isinstance(option.shape, Fixed) and same(option.shape.value, user_input.value):
            return user_input.value
    for option in choice.options:
        spoken = option.aliases and word and word.lower() in (option.label, *option.aliases)
        if (word == option.label or spoken) and not isinstance(option.shape, FreeValue):
            return _skeleton(option.shape)
    if choice.tag:
        guessed = (o.shape for o in choice.options if _is_guessed_choice(o.shape, user_input.value))
        inside = next(guessed, None)
        return _filled(inside, user_input) if inside else {choice.tag: user_input.value}
    for option in choice.options:
        if isinstance(option.shape, FreeValue) and is_kind(option.shape, user_input.value):
            return user_input.value
    inner = [option.shape for option in choice.options if _takes_anything(option.shape)]
    return _filled(inner[0], user_input) if len(inner) == 1 else user_input.value


def _is_guessed_choice(shape: Shape, value: Json) -> bool:
    """Returns True if the field that takes a bare value has `value` among its inferred choices."""
    if isinstance(shape, Group):
        return any(_is_guessed_choice(member.shape, value) for member in bare_members(shape))
    return bool(shape.schema.get(OPEN)) and value in list_at(shape.schema, "enum")


def _takes_anything(shape: Shape) -> bool:
    if isinstance(shape, Group):
        return any(_takes_anything(member.shape) for member in shape.members)
    return not isinstance(shape, Fixed)


def _in_group(group: Group, user_input: UserInput) -> Json:
    targets = bare_members(group)
    if not targets:
        return user_input.value
    values = {}
    for member in group.members:
        value = _filled(member.shape, user_input) if member in targets else _preset_value(member)
        if value is not MISSING:
            values[member.key] = value
    return group.build(values)


def _skeleton(shape: Shape) -> Json:
    """Returns the part of a value that is known before the user gives any, or MISSING."""
    if isinstance(shape, Fixed):
        return shape.value
    if isinstance(shape, Group):
        values = {member.key: _preset_value(member) for member in shape.members}
        return shape.build({key: value for key, value in values.items() if value is not MISSING})
    return shape.schema.get(CURRENT, MISSING)


def _preset_value(member: Member) -> Json:
    """Returns the value that a member has when the user gives it none, or MISSING."""
    if IMPLIED in member.shape.schema:
        return member.shape.schema[IMPLIED]
    # A union's tag is often optional in the schema, for it has a default, yet it must be sent.
    needed = member.required or isinstance(member.shape, Fixed) or CURRENT in member.shape.schema
    return _skeleton(member.shape) if needed else MISSING
