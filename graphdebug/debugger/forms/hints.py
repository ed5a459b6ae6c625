"""One line that tells someone at a prompt what to type."""

from graphdebug.core.text import brief, listing, one_line
from graphdebug.debugger.forms.bare import bare_members
from graphdebug.debugger.forms.checking import wanted
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    TRIES,
    Choice,
    Fixed,
    FreeValue,
    Group,
    Shape,
)


def hint(form: Form) -> str:
    shape = form.shape
    if form.schema is None:
        return "text or JSON"
    if form.source == "inferred":
        return f"{_sketch(shape)} (a guess)"
    words = _bare_words(shape)
    if not words:
        return _sketch(shape)
    is_whole = isinstance(shape, FreeValue | Fixed) or (isinstance(shape, Choice) and not shape.tag)
    return words if is_whole else one_line(f"{words}, or {_sketch(shape)}", 240)


def _bare_words(shape: Shape) -> str:
    if isinstance(shape, Group):
        return next((_bare_words(member.shape) for member in bare_members(shape)), "")
    if isinstance(shape, Choice):
        return one_line(listing((option.label for option in shape.options), "or"), 120)
    return wanted(shape)


def _sketch(shape: Shape) -> str:
    """Returns a template, as in `{"action": "ship"|"hold", "note"?: text}`."""
    if isinstance(shape, Group) and shape.is_list:
        text = f"[{', '.join(_sketch(member.shape) for member in shape.members)}]"
    elif isinstance(shape, Group):
        members = (
            f"{brief(member.key)}{'' if member.required else '?'}: {_sketch(member.shape)}"
            for member in shape.members
        )
        text = f"{{{', '.join(members)}}}"
    elif isinstance(shape, Choice) and shape.tag:
        text = f"{{{brief(shape.tag)}: …}}"
    elif isinstance(shape, Choice):
        rest = [ANYTHING_ELSE] if TRIES in shape.schema else []
        text = " | ".join([*(_sketch(option.shape) for option in shape.options), *rest])
    else:
        text = wanted(shape)
    return one_line(text, 200)
