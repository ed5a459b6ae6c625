"""Puts a bare value, such as `rejected` or `yes`, into the shape that a form wants."""

from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms.shapes import (
    CURRENT,
    IMPLIED,
    OPEN,
    Choice,
    Fixed,
    FreeValue,
    Group,
    Member,
    Shape,
    is_kind,
    list_at,
)
from graphdebug.debugger.parsing.user_input import UserInput


def filled(shape: Shape, user_input: UserInput) -> Json:
    """Returns a value with `user_input` in the one field that can take it. It may be invalid."""
    if isinstance(user_input.value, dict | list):
        return user_input.value
    match shape:
        case FreeValue():
            return _as_free_value(shape, user_input)
        case Choice():
            return _chosen(shape, user_input)
        case Group():
            return _in_group(shape, user_input)
        case Fixed():
            return (
                shape.value
                if user_input.text and user_input.text == shape.value
                else user_input.value
            )


def _as_free_value(shape: FreeValue, user_input: UserInput) -> Json:
    """Returns what was typed. Where the field wants text, `1234` is text and not a number."""
    wants_text = shape.kind == "text" and not is_kind(shape, user_input.value)
    return user_input.text if wants_text and user_input.text is not None else user_input.value


def _chosen(choice: Choice, user_input: UserInput) -> Json:
    word = user_input.value if isinstance(user_input.value, str) else user_input.text
    for option in choice.options:
        if isinstance(option.shape, Fixed) and same(option.shape.value, user_input.value):
            return user_input.value
    for option in choice.options:
        spoken = option.aliases and word and word.lower() in (option.label, *option.aliases)
        if (word == option.label or spoken) and not isinstance(option.shape, FreeValue):
            return skeleton(option.shape)
    if choice.tag:
        guessed = (o.shape for o in choice.options if _is_guessed_choice(o.shape, user_input.value))
        inside = next(guessed, None)
        return filled(inside, user_input) if inside else {choice.tag: user_input.value}
    for option in choice.options:
        if isinstance(option.shape, FreeValue) and is_kind(option.shape, user_input.value):
            return user_input.value
    inner = [option.shape for option in choice.options if _takes_anything(option.shape)]
    return filled(inner[0], user_input) if len(inner) == 1 else user_input.value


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
        value = filled(member.shape, user_input) if member in targets else _known(member)
        if value is not MISSING:
            values[member.key] = value
    return group.build(values)


def bare_members(group: Group) -> list[Member]:
    """Returns the members that take a bare value: the one choice or field, or a list's choices."""
    free = [member for member in group.members if not isinstance(member.shape, Fixed)]
    if not free:
        return list(group.members[:1])
    if group.is_list and all(has_choice(member.shape) for member in free):
        return free
    required = [member for member in free if member.required]
    for members in (required, free):
        for found in ([member for member in members if has_choice(member.shape)], members):
            if len(found) == 1:
                return found
    return []


def has_choice(shape: Shape) -> bool:
    if isinstance(shape, Group):
        return any(has_choice(member.shape) for member in shape.members)
    return isinstance(shape, Choice)


def skeleton(shape: Shape) -> Json:
    """Returns the part of a value that is known before the user gives any, or MISSING."""
    if isinstance(shape, Fixed):
        return shape.value
    if isinstance(shape, Group):
        values = {member.key: _known(member) for member in shape.members}
        return shape.build({key: value for key, value in values.items() if value is not MISSING})
    return shape.schema.get(CURRENT, MISSING)


def _known(member: Member) -> Json:
    if IMPLIED in member.shape.schema:
        return member.shape.schema[IMPLIED]
    # A union's tag is often optional in the schema, for it has a default, yet it must be sent.
    needed = member.required or isinstance(member.shape, Fixed) or CURRENT in member.shape.schema
    return skeleton(member.shape) if needed else MISSING
