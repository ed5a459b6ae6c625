"""Says in words what a form takes: in a hint, and when a value does not fit.

The JSON Schema validator gives the verdict. Its messages quote whole schemas, so the words come
from the form's shape where they can.
"""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.paths import MISSING, Path, format_path, value_at
from graphdebug.core.text import brief, listing, one_line, plural, short_listing
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms.formats import FORMATS
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import (
    ANYTHING_ELSE,
    TRIES,
    Fixed,
    FreeValue,
    Group,
    OneOf,
    Shape,
    bare_members,
    is_kind,
    list_at,
    option_of,
    shape_of,
)

_MAX_LISTED = 12
_NOUNS = {"text": "text", "integer": "a whole number", "number": "a number", "json": "text or JSON"}
_CONTAINERS = {"array": "a list", "object": "an object"}
_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "over {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "under {}",
    "multipleOf": "a multiple of {}",
    "minLength": "of length {} or more",
    "maxLength": "of length {} or less",
    "minItems": "of length {} or more",
    "maxItems": "of length {} or less",
    "pattern": "matching {}",
}


@dataclass(frozen=True, slots=True)
class Problem:
    words: str
    refuses: bool = True


def problem_with(schema: Json, value: Json) -> Problem | None:
    """Returns the most serious problem with `value`, or None if it fits."""
    shape = shape_of(schema)
    strays = list(stray_keys(shape, value))
    misspelt = next((stray for stray in strays if stray.refuses), None)
    try:
        complaint = _validator_complaint(schema, value)
    except Exception as error:  # The schema is the graph's, and can be broken in any way.
        cause = one_line(str(error).partition("\n")[0], 80)
        unchecked = f"has a schema that can't be checked in full ({cause})"
        return misspelt or next(misfits(shape, value), Problem(unchecked, refuses=False))
    if complaint:
        return misspelt or next(misfits(shape, value), Problem(complaint))
    return misspelt or next(iter(strays), None)


def _validator_complaint(schema: Json, value: Json) -> str:
    from graphdebug.debugger.forms.validation import main_error

    error = main_error(schema, value)
    if error is None:
        return ""
    path, shape = tuple(error.absolute_path), shape_of(error.schema, schema)
    if "propertyNames" in error.absolute_schema_path and "format" in shape.schema:
        key = wanted(FreeValue("text", shape.schema))
        return _takes(path, f"an object (each key {key})", error.instance).words
    is_union = error.validator == "anyOf" and isinstance(shape, FreeValue)
    if is_union or error.validator in (*_LIMITS, "type", "format", "enum"):
        return _takes(path, wanted(shape), error.instance).words
    return f"refuses {format_path(path) or 'that'}: {one_line(error.message, 120)}"


def misfits(shape: Shape, value: Json, path: Path = ()) -> Iterator[Problem]:
    """Yields the wrong types, wrong choices and missing keys in `value`."""
    match shape:
        case Fixed() if not same(shape.value, value):
            yield _takes(path, wanted(shape), value)
        case FreeValue() if not is_kind(shape, value):
            yield _takes(path, wanted(shape), value)
        case OneOf() if option := option_of(shape, value):
            yield from misfits(option.shape, value, path)
        case OneOf() if shape.tag and isinstance(value, dict):
            yield _takes((*path, shape.tag), wanted(shape), value.get(shape.tag, MISSING))
        case OneOf():
            yield _takes(path, wanted(shape), value)
        case Group() if not _is_group(shape, value):
            yield _takes(path, wanted(shape), value)
        case Group():
            for member in shape.members:
                inner = value_at(value, [member.key])
                if inner is not MISSING:
                    yield from misfits(member.shape, inner, (*path, member.key))
                elif member.required:
                    yield _takes((*path, member.key), wanted(member.shape), MISSING)


def _is_group(group: Group, value: Json) -> bool:
    if group.is_list:
        return isinstance(value, list) and len(value) == len(group.members)
    return isinstance(value, dict)


def stray_keys(shape: Shape, value: Json, path: Path = ()) -> Iterator[Problem]:
    """Yields the keys that the form lacks. Most schemas allow them, and the graph drops them."""
    if isinstance(shape, OneOf) and (option := option_of(shape, value)):
        yield from stray_keys(option.shape, value, path)
    if not isinstance(shape, Group) or not _is_group(shape, value):
        return
    for member in shape.members:
        yield from stray_keys(member.shape, value_at(value, [member.key]), (*path, member.key))
    if shape.is_list or {"patternProperties", "allOf", "anyOf", "oneOf"} & shape.schema.keys():
        return
    keys = [str(member.key) for member in shape.members]
    extras = shape.schema.get("additionalProperties")
    for key in (key for key in value if key not in keys):
        name = one_line(format_path((*path, key)), 60)
        unused = {known.lower(): known for known in keys if known not in value}
        if close := difflib.get_close_matches(key.lower(), unused, 1, 0.7):
            yield Problem(f"takes {unused[close[0]]}, not {name}", refuses=not extras)
        elif not extras:
            yield Problem(f"takes {_listed(keys, 'and')}, not {name}", refuses=extras is False)


def _takes(path: Path, what: str, value: Json) -> Problem:
    name = one_line(format_path(path), 60)
    if value is MISSING:
        return Problem(f"needs {name}: {what}")
    joint = " " if what.startswith('"') else " as "
    return Problem(f"takes {name}{joint if name else ''}{what}, not {brief(value, 60)}")


def wanted(shape: Shape) -> str:
    """Describes what fits, as in `"approved" or "rejected"` or `a whole number, at least 1`."""
    match shape:
        case Fixed():
            return brief(shape.value, 40)
        case OneOf():
            words = (
                brief(option.label, 40) if shape.tag else wanted(option.shape)
                for option in shape.options
            )
            return _listed(list(words), "or")
        case Group() if shape.is_list:
            return f"a list of {plural(len(shape.members), 'item')}"
        case Group():
            return f"an object with {_listed([str(m.key) for m in shape.members], 'and')}"
        case FreeValue():
            # A union within a union is not spelt out, since it may contain itself.
            alternatives = [each for each in shape.alternatives if not _is_union(each)]
            if alternatives and len(alternatives) == len(shape.alternatives):
                return _listed(list(dict.fromkeys(map(wanted, alternatives))), "or")
            return _wanted_value(shape)


def _is_union(shape: Shape) -> bool:
    return isinstance(shape, OneOf) or bool(shape.schema.keys() & {"anyOf", "oneOf"})


def _wanted_value(shape: FreeValue) -> str:
    schema = shape.schema
    if shape.kind == "text" and (known := FORMATS.get(str(schema.get("format")))):
        length = f" (of length {schema['maxLength']} or less)" if "maxLength" in schema else ""
        return one_line(f"{known.noun} like {brief(known.example)}{length}", 120)
    if schema.get("pattern") == r"\S":
        return "text that is not blank"
    if schema.get("minLength") == 1 and len(schema.keys() & _LIMITS) == 1:
        return "some text"
    if schema.get("minLength") == 0 and len(schema.keys() & _LIMITS) == 1:
        return "a password" if schema.get("format") == "password" else "any text, or none"
    noun = _CONTAINERS.get(str(schema.get("type")), _NOUNS[shape.kind])
    limits = [words.format(schema[key]) for key, words in _LIMITS.items() if key in schema]
    item = shape.item
    is_formatted = isinstance(item, FreeValue) and item.kind == "text" and "format" in item.schema
    if is_formatted or list_at(item.schema, "enum"):
        limits.append(f"each item {wanted(item)}")
    return one_line(f"{noun} ({', '.join(limits)})" if limits else noun, 120)


def _listed(words: list[str], conjunction: str) -> str:
    return one_line(short_listing(words, _MAX_LISTED, conjunction), 400)


def hint(form: Form) -> str:
    """Returns one line that tells someone at a prompt what to type."""
    shape = form.shape
    if form.schema is None:
        return "text or JSON"
    if form.source == "inferred":
        return f"{_sketch(shape)} (a guess)"
    words = _bare_words(shape)
    if not words:
        return _sketch(shape)
    is_whole = isinstance(shape, FreeValue | Fixed) or (isinstance(shape, OneOf) and not shape.tag)
    return words if is_whole else one_line(f"{words}, or {_sketch(shape)}", 240)


def _bare_words(shape: Shape) -> str:
    if isinstance(shape, Group):
        return next((_bare_words(member.shape) for member in bare_members(shape)), "")
    if isinstance(shape, OneOf):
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
    elif isinstance(shape, OneOf) and shape.tag:
        text = f"{{{brief(shape.tag)}: …}}"
    elif isinstance(shape, OneOf):
        rest = [ANYTHING_ELSE] if TRIES in shape.schema else []
        text = " | ".join([*(_sketch(option.shape) for option in shape.options), *rest])
    else:
        text = wanted(shape)
    return one_line(text, 200)
