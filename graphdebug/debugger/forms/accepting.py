"""Turns what the user typed into the value to send."""

from dataclasses import replace

from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms.bare import filled
from graphdebug.debugger.forms.checking import misfits, problem_with, stray_keys
from graphdebug.debugger.forms.hints import hint
from graphdebug.debugger.forms.model import Accepted, Form
from graphdebug.debugger.forms.shapes import (
    ALSO,
    Choice,
    Fixed,
    FreeValue,
    Shape,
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
    value = filled(form.shape, user_input)
    problem = problem_with(form.schema, value)
    if problem and problem.refuses:
        raise UsageError(f"{node} {problem.words}")
    return Accepted(value, f"{node} {problem.words}" if problem else "")


def _as_object(form: Form, user_input: UserInput, node: str) -> UserInput:
    """Puts a bare value under the key that the source reads."""
    value = filled(form.shape, user_input)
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
    meant = filled(shape, user_input)
    if isinstance(shape, Choice) and shape.schema.get("type") == "boolean" and value:
        warning += ", and counts as true"
    elif not any(misfits(shape, meant)) and meant != value:
        warning += f". Did you mean {brief(meant, 80)}?"
    return Accepted(value, warning)


def _wants_text(shape: Shape, value: Json) -> bool:
    if isinstance(shape, Choice) and (option := option_of(shape, value)):
        return not isinstance(option.shape, Fixed) and _wants_text(option.shape, value)
    if isinstance(shape, FreeValue):
        return shape.kind == "text"
    # An object or a list was typed on purpose, and the source may read one where we can't see.
    return shape.schema.get("type") == "string" and not isinstance(value, dict | list)
