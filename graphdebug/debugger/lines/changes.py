"""The variables, and the places in them, that a line has given a value."""

from collections.abc import Iterator
from typing import NamedTuple

from graphdebug.core.lines import CUT_MARK
from graphdebug.core.paths import MISSING, Path, format_path, value_at
from graphdebug.core.values import Json, same
from graphdebug.debugger.lines.model import Line, Note

_MAX_PATHS = 8
"""If a line has changed more places in one variable, what holds them counts as changed."""


class Change(NamedTuple):
    note: Note
    path: Path
    """It starts with a variable's name, or with `return` or `yield`."""
    value: Json
    before: Json = MISSING

    @property
    def name(self) -> str:
        return format_path(self.path)


def changes_of(line: Line) -> list[Change]:
    written = [_written(note) for note in line.notes if note.kind == "wrote"]
    paths = [tuple(map(str, each.path)) for each in written]
    others = (change for note in line.notes for change in _changes_in(note))
    return written + [
        each
        for each in others
        if not any(tuple(map(str, each.path[: len(path)])) == path for path in paths)
    ]


def whole_value(note: Note) -> Change:
    """Returns all that a note's variable or result holds, as one change."""
    return Change(note, (note.name,), note.value)


def _written(note: Note) -> Change:
    name, *rest = note.name
    variable = note.line.variable(name, before=True)
    before = value_at(variable.value, rest) if variable else MISSING
    return Change(note, tuple(note.name), note.value, MISSING if _is_cut(before) else before)


def _changes_in(note: Note) -> list[Change]:
    if note.kind in ("set", "gave"):
        return [Change(note, (note.name,), note.value, note.before)]
    if note.kind != "changed":
        return []
    paths = list(_differing(note.before, note.value, ())) or (
        [] if note.line.note_of("wrote") else [()]
    )
    while len(paths) > _MAX_PATHS:
        longest = max(map(len, paths))
        paths = list(dict.fromkeys(path[: longest - 1] for path in paths))
    return [
        Change(note, (note.name, *path), value_at(note.value, path), value_at(note.before, path))
        for path in paths
    ]


def _differing(old: Json, new: Json, path: Path) -> Iterator[Path]:
    """Yields where two copies differ, in the parts that both have."""
    if _is_cut(old) or _is_cut(new) or same(old, new):
        return
    if type(old) is not type(new) or not isinstance(new, dict | list):
        yield path
        return
    sides = [dict(enumerate(each)) if isinstance(each, list) else each for each in (old, new)]
    is_partial = any(_is_cut(next(reversed(side.values()), None)) for side in sides)
    if isinstance(new, list) and len(new) < len(old) and not is_partial:
        yield path
        return
    for key in sides[0] | sides[1]:
        if not is_partial or all(key in side for side in sides):
            one, other = (side.get(key, MISSING) for side in sides)
            yield from _differing(one, other, (*path, key))


def _is_cut(value: Json) -> bool:
    return type(value) is str and value.startswith(CUT_MARK)
