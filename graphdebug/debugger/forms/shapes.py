"""A JSON Schema as the four things that a form is made of.

Filling in a bare value, wording a refusal, listing the choices and drawing the form all walk a
shape, so only this file knows the many ways in which a schema can say one thing.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias
from urllib.parse import unquote

from graphdebug.core.checkpoints import ALIASES
from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.text import brief
from graphdebug.core.values import Json, same

# graphdebug's own keywords, which a validator ignores.
OPEN = "x-open"
"""True where the choices are a guess, so that "anything else" is offered beside them."""
TRIES = "x-tries"
"""Made-up values that reach what no listed choice does, such as a gate's `else`."""
WHEN = "x-when"
"""`{key: values}`: this field is read only when that one, beside it, has one of the values."""
ALSO = "x-also"
"""Another schema that the source accepts, and that needs no fields of its own."""
GUESS = "x-guess"
"""An inferred schema for a part of a declared form. It is drawn and offered, but never refuses."""
IMPLIED = "x-implied"
"""The value that a field gets when a bare word, such as `approve`, picks the field's option."""

ANYTHING_ELSE = "anything else"
_NAMING_KEYS = ("label", "title", "name", "id")
_MAX_FIELDS = 300
_MAX_NESTING = 12

Schema: TypeAlias = dict[str, Json]
FreeValueKind = Literal["text", "integer", "number", "json"]
_KINDS: dict[str, FreeValueKind] = {"string": "text", "integer": "integer", "number": "number"}


@dataclass(frozen=True, slots=True)
class Fixed:
    value: Json
    schema: Schema = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class FreeValue:
    """A value that the user types in."""

    kind: FreeValueKind
    schema: Schema
    nullable: bool = False
    root: Json = field(default=None, compare=False, repr=False)
    """The whole form's schema, which a `$ref` inside this one points into."""

    @property
    def item(self) -> Shape:
        """The shape of each item, if this is a list."""
        return shape_of(self.schema.get("items"), self.root)

    @property
    def alternatives(self) -> list[Shape]:
        """The shape of each branch, if this is a union."""
        branches = list_at(self.schema, "anyOf") or list_at(self.schema, "oneOf")
        return [shape_of(branch, self.root) for branch in branches]


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    shape: Shape
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class OneOf:
    """A choice between options, as from an enum, a boolean or a union."""

    options: tuple[Option, ...]
    schema: Schema
    otherwise: FreeValue | None = None
    """What may be typed in place of the options."""
    tag: str = ""
    """The key that tells the options apart, where they are objects."""


@dataclass(frozen=True, slots=True)
class Member:
    key: str | int
    shape: Shape
    required: bool


@dataclass(frozen=True, slots=True)
class Group:
    """An object with known keys, or a list of a known length."""

    members: tuple[Member, ...]
    schema: Schema
    is_list: bool = False

    def build(self, values: dict[str | int, Json]) -> Json:
        return list(values.values()) if self.is_list else values


Shape: TypeAlias = Fixed | FreeValue | OneOf | Group


def shape_of(schema: Json, root: Json = None) -> Shape:
    """Returns the shape of `schema`, which may be a part of the schema `root`.

    What a form can't draw, such as a list of any length, is a free value of the kind "json".
    """
    return _Reader(root or schema).read(schema, ())


class _Reader:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._room = _MAX_FIELDS

    def read(self, schema: Json, around: tuple[int, ...]) -> Shape:
        """Returns the shape. `around` has the enclosing schemas' ids, to detect recursion."""
        self._room -= 1
        if id(schema) in around or len(around) > _MAX_NESTING or self._room < 0:
            return FreeValue("json", {})
        around = (*around, id(schema))
        schema = self._flattened(schema)
        kinds = list_at(schema, "type") or [schema.get("type")]
        nullable = "null" in kinds
        kinds = [kind for kind in kinds if kind != "null"]
        kind = kinds[0] if len(kinds) == 1 and isinstance(kinds[0], str) else ""

        if "const" in schema:
            return Fixed(schema["const"], schema)
        if values := list_at(schema, "enum") or ([True, False] if kind == "boolean" else []):
            return _one_of([*values, None] if nullable and None not in values else values, schema)
        if isinstance(schema.get("properties"), dict) and schema["properties"]:
            required = list_at(schema, "required")
            members = (
                Member(key, self.read(inner, around), key in required)
                for key, inner in schema["properties"].items()
            )
            return Group(tuple(members), schema)
        if branches := list_at(schema, "anyOf") or list_at(schema, "oneOf"):
            return self._union(schema, branches, around)
        if items := list_at(schema, "prefixItems"):
            shapes = (self.read(item, around) for item in items)
            return Group(
                tuple(Member(i, s, required=True) for i, s in enumerate(shapes)),
                schema,
                is_list=True,
            )
        if nullable and not kinds:
            return Fixed(None, schema)
        return FreeValue(_KINDS.get(kind, "json"), schema, nullable, self._root)

    def _union(self, schema: Schema, branches: list[Json], around: tuple[int, ...]) -> Shape:
        outer = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        others = [branch for branch in map(self._flattened, branches) if not _is_null(branch)]
        if len(others) == 1 and len(branches) == 2:
            shape = self.read(others[0] | outer, around)
            if isinstance(shape, FreeValue):
                return replace(shape, nullable=True)
        shapes = [self.read(branch, around) for branch in branches]
        if all(isinstance(shape, FreeValue) or _is_null(shape.schema) for shape in shapes):
            return FreeValue("json", schema, len(others) < len(branches), self._root)
        tag = _tag_of(shapes)
        options = [option for shape in shapes for option in _options_of(shape, tag)]
        if any(_is_text(option.shape) for option in options):
            # "yes" and "no" would be answers of their own.
            options = [_without_yes_and_no(option) for option in options]
        return OneOf(tuple(options), outer, _otherwise(outer), tag)

    def _flattened(self, schema: Json) -> Schema:
        """Returns `schema` with its references merged in. A remote one is never fetched."""
        merged: Schema = dict(schema) if isinstance(schema, dict) else {}
        for _ in range(_MAX_NESTING):
            if isinstance(reference := merged.pop("$ref", None), str):
                inner = self._pointed_at(reference)
            elif GUESS in merged:
                inner = merged.pop(GUESS)
            elif len(list_at(merged, "allOf")) == 1:
                inner = merged.pop("allOf")[0]
            else:
                break
            merged = inner | merged if isinstance(inner, dict) else merged
        return merged

    def _pointed_at(self, reference: str) -> Json:
        """Follows a local `$ref`. `referencing` could, but it is too slow to import for a hint."""
        start, *parts = unquote(reference).split("/")
        keys = [part.replace("~1", "/").replace("~0", "~") for part in parts]
        path = [int(key) if key.isdecimal() else key for key in keys]
        return value_at(self._root, path) if start == "#" else MISSING


def list_at(schema: Schema, keyword: str) -> list[Json]:
    """Returns a keyword's list, or an empty one if the schema has anything else there."""
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def _is_null(schema: Schema) -> bool:
    return schema.get("type") == "null"


def _is_text(shape: Shape) -> bool:
    if isinstance(shape, Fixed):
        return isinstance(shape.value, str)
    return isinstance(shape, FreeValue) and shape.kind == "text"


def _without_yes_and_no(option: Option) -> Option:
    if isinstance(option.shape, Fixed) and isinstance(option.shape.value, bool):
        return Option(brief(option.shape.value), option.shape)
    return option


def _one_of(values: list[Json], schema: Schema) -> Shape:
    if len(values) == 1 and not schema.get(OPEN):
        return Fixed(values[0], schema)
    return OneOf(tuple(_option_for(v, values) for v in values), schema, _otherwise(schema))


def _otherwise(schema: Schema) -> FreeValue | None:
    kind: FreeValueKind = "text" if schema.get("type") == "string" else "json"
    return FreeValue(kind, {}) if schema.get(OPEN) else None


def _option_for(value: Json, among: list[Json]) -> Option:
    if isinstance(value, bool) and not any(isinstance(other, str) for other in among):
        word = "yes" if value else "no"
        return Option(word, Fixed(value), (word[0], str(value).lower()))
    if isinstance(value, dict) and (key := _naming_key(among)):
        return Option(value[key], Fixed(value))
    return Option(value if isinstance(value, str) and value.strip() else brief(value), Fixed(value))


def _naming_key(options: list[Json]) -> str:
    """Returns a key whose text tells these objects apart, or "" if there is none."""
    if not options or not all(isinstance(each, dict) for each in options):
        return ""
    for key in (*_NAMING_KEYS, *options[0]):
        names = {each[key].strip() for each in options if isinstance(each.get(key), str)}
        if len(names - {""}) == len(options):
            return key
    return ""


def _tag_of(shapes: list[Shape]) -> str:
    """Returns the key that has a different fixed value in each object of a union."""
    objects = [_fixed_members(shape) for shape in shapes if isinstance(shape, Group)]
    for key in objects[0] if objects else ():
        values = [members[key] for members in objects if key in members]
        distinct = not any(same(a, b) for i, a in enumerate(values) for b in values[:i])
        if isinstance(key, str) and len(values) == len(objects) and distinct:
            return key
    return ""


def _fixed_members(group: Group) -> dict[str | int, Json]:
    return {m.key: m.shape.value for m in group.members if isinstance(m.shape, Fixed)}


def _options_of(shape: Shape, tag: str) -> tuple[Option, ...]:
    aliases = tuple(map(str, list_at(shape.schema, ALIASES)))
    match shape:
        case OneOf():
            return shape.options
        case Fixed():
            return (_option_for(shape.value, []),)
        case FreeValue():
            return (Option("JSON" if shape.kind == "json" else shape.kind, shape),)
        case Group() if tag:
            return (Option(_option_for(_fixed_members(shape)[tag], []).label, shape, aliases),)
        case Group():
            title = shape.schema.get("title") or ("list" if shape.is_list else "object")
            return (Option(str(title), shape, aliases),)


def option_of(choice: OneOf, value: Json) -> Option | None:
    """Returns the option that `value` is meant to be, whether or not it is a valid one."""
    fitting = [option for option in choice.options if _is_meant(option.shape, value, choice.tag)]
    return max(fitting, key=lambda option: _likeness(option.shape, value), default=None)


def _is_meant(shape: Shape, value: Json, tag: str) -> bool:
    match shape:
        case Fixed():
            return same(shape.value, value)
        case Group() if tag:
            return same(value_at(value, [tag]), _fixed_members(shape)[tag])
        case Group():
            return isinstance(value, list if shape.is_list else dict)
        case FreeValue():
            return is_kind(shape, value)
        case OneOf():
            return option_of(shape, value) is not None


def _likeness(shape: Shape, value: Json) -> int:
    if isinstance(shape, Group):
        return sum(value_at(value, [member.key]) is not MISSING for member in shape.members)
    return isinstance(shape, Fixed)


def is_kind(shape: FreeValue, value: Json) -> bool:
    if shape.kind == "json" or (value is None and shape.nullable):
        return True
    if shape.kind == "integer" and type(value) is float:
        return value.is_integer()
    return type(value) in ((str,) if shape.kind == "text" else (int, float))


def bare_members(group: Group) -> list[Member]:
    """Returns the members that take a bare value: the one choice or field, or a list's choices."""
    free = [member for member in group.members if not isinstance(member.shape, Fixed)]
    if not free:
        return list(group.members[:1])
    if group.is_list and all(_has_choice(member.shape) for member in free):
        return free
    required = [member for member in free if member.required]
    for members in (required, free):
        for found in ([member for member in members if _has_choice(member.shape)], members):
            if len(found) == 1:
                return found
    return []


def _has_choice(shape: Shape) -> bool:
    if isinstance(shape, Group):
        return any(_has_choice(member.shape) for member in shape.members)
    return isinstance(shape, OneOf)
