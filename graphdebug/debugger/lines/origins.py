"""The values that each line has assigned, and from those: "where did this come from?"."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from graphdebug.core.lines import CUT_MARK
from graphdebug.core.paths import MISSING, Path, format_path, value_at
from graphdebug.core.values import Json, same, to_bytes
from graphdebug.debugger.lines.model import Line, Lines, Note
from graphdebug.debugger.queries.differences import Parts, differences, parts_by_key
from graphdebug.debugger.queries.search import places_of

_MAX_RESULTS = 20
_MAX_HOPS = 50
_MAX_PATHS = 8
"""If a line has changed more places than this in one variable, their container is shown."""


class Assignment(NamedTuple):
    """A variable, or a place inside one, to which a line has given a value."""

    note: Note
    path: Path
    """Starts with a variable's name, or with `return` or `yield`."""
    value: Json
    before: Json = MISSING

    @property
    def name(self) -> str:
        return format_path(self.path)


def assignments_of(line: Line) -> list[Assignment]:
    written = [_written(note) for note in line.notes if note.kind == "wrote"]
    paths = [tuple(map(str, each.path)) for each in written]
    others = (change for note in line.notes for change in _assignments_in(note))
    return written + [
        each
        for each in others
        if not any(tuple(map(str, each.path[: len(path)])) == path for path in paths)
    ]


def whole_value(note: Note) -> Assignment:
    """Returns all that a note's variable or result holds, as one change."""
    return Assignment(note, (note.name,), note.value)


def _written(note: Note) -> Assignment:
    name, *rest = note.name
    variable = note.line.variable(name, before=True)
    before = value_at(variable.value, rest) if variable else MISSING
    return Assignment(note, tuple(note.name), note.value, MISSING if _is_cut(before) else before)


def _assignments_in(note: Note) -> list[Assignment]:
    if note.kind in ("set", "gave"):
        return [Assignment(note, (note.name,), note.value, note.before)]
    if note.kind != "changed":
        return []
    paths = [each.path for each in differences(note.before, note.value, _parts_in_both)]
    if not paths and not note.line.note_of("wrote"):
        paths = [()]
    while len(paths) > _MAX_PATHS:
        longest = max(map(len, paths))
        paths = list(dict.fromkeys(path[: longest - 1] for path in paths))
    return [
        Assignment(
            note, (note.name, *path), value_at(note.value, path), value_at(note.before, path)
        )
        for path in paths
    ]


def _parts_in_both(old: Json, new: Json) -> Parts | None:
    """Pairs the parts of two copies, without those that were cut from either."""
    if _is_cut(old) or _is_cut(new) or same(old, new):
        return []
    parts = parts_by_key(old, new)
    if parts is None:
        return None
    if _ends_in_cut(old) or _ends_in_cut(new):
        return (part for part in parts if part[1] is not MISSING and part[2] is not MISSING)
    # Removing one item moves all the others, so a shorter list has changed as a whole.
    return None if isinstance(new, list) and len(new) < len(old) else parts


def _ends_in_cut(container: list[Json] | dict[str, Json]) -> bool:
    items = container.values() if isinstance(container, dict) else container
    return _is_cut(next(reversed(items), None))


def _is_cut(value: Json) -> bool:
    return type(value) is str and value.startswith(CUT_MARK)


def last_assignment(note: Note, inside: Path = ()) -> Assignment:
    """Returns the change that gave a variable, or a place inside it, the value in `note`."""
    path, value = (note.name, *inside), value_at(note.value, inside)
    while note.kind != "set" and note.previous and same(value_at(note.before, inside), value):
        note = note.previous
    found = Assignment(note, path, value)
    if note.kind == "seen" and (outer := _in_another_frame(found)):
        return last_assignment(outer, inside)
    return found if note.kind == "set" else _made_meanwhile(found) or found


def sources_of(change: Assignment) -> list[Assignment]:
    """Returns what a change's line has read, each as the change that made it.

    For a parameter, that is what the calling line has read.
    """
    line = change.note.line
    if not line.statement.is_entry or change.note.kind == "gave":
        return [*_read_by(line, before=change.note.time), *_earlier_contents(change)]
    return _read_by(line.caller, line.time) if line.caller and change.note.kind == "set" else []


def only_source(change: Assignment) -> Assignment | None:
    """Returns the one source that holds the very same value, if there is one."""
    holding = []
    for source in sources_of(change):
        if same(source.value, change.value):
            holding.append(source)
        elif same(value_at(source.value, inside := change.path[1:]), change.value):
            holding.append(_narrowed(source, inside))
    return holding[0] if len(holding) == 1 else None


def origin_of(lines: Lines, value: Json, key: str | int = "") -> Assignment | None:
    """Returns the assignment that made a value which the step returned, perhaps under `key`.

    It starts at the last line that passed the value on, and goes back while the value is the same.
    """
    latest = lines.notes("set", "changed", "wrote", "gave", latest_first=True)
    changes = (each for note in latest if _may_outlast(note) for each in _assignments_behind(note))
    found = next(filter(None, (_part_with(each, value, key) for each in changes)), None)
    if not found:
        results = (
            n
            for n in lines.notes("gave", latest_first=True)
            if n.line.lane.node and not n.line.depth
        )
        return next(map(whole_value, results), None)
    for _ in range(_MAX_HOPS):
        source = only_source(found)
        if not source or source.note.kind == "seen" or _is_argument(source):
            break
        found = source
    return found


def find(lines: Lines, text: str) -> Iterator[Assignment]:
    """Yields the first change of each line whose new value has `text`, earliest first."""
    seen: set[Line] = set()
    has_text: dict[int, bool] = {}

    def has(value: Json) -> bool:
        if id(value) not in has_text:  # A large value that many lines have is one object.
            has_text[id(value)] = value is not MISSING and any(places_of(text.lower(), value))
        return has_text[id(value)]

    for note in lines.notes("set", "changed", "wrote", "gave", where=lambda _, value: has(value)):
        for change in _assignments_behind(note):
            if note.line not in seen and has(change.value):
                seen.add(note.line)
                yield change


def _assignments_behind(note: Note) -> list[Assignment]:
    return [each for each in assignments_of(note.line) if each.note is note]


def _read_by(line: Line, before: int) -> list[Assignment]:
    read: dict[Path, Assignment] = {}
    for name, *parts in line.statement.reads:
        if note := _as_read(line, name):
            inside = [_key_for(line, part) for part in parts]
            while inside and value_at(note.value, inside) is MISSING:
                inside.pop()  # The rest is a method, or was cut.
            if (name, *inside) not in read:
                read[name, *inside] = last_assignment(note, tuple(inside))
    return [*_results_of_calls(line, before), *read.values()]


def _results_of_calls(line: Line, before: int) -> list[Assignment]:
    """Returns the different values that each function which a line called has returned lately."""
    latest: dict[str, deque[Note]] = defaultdict(lambda: deque(maxlen=_MAX_RESULTS))
    for inner in line.called():
        for note in inner.notes:
            if note.kind == "gave" and note.time < before:
                latest[note.line.statement.function].append(note)
    different = {
        (function, to_bytes(note.value)): note for function in latest for note in latest[function]
    }
    return [whole_value(note) for note in different.values()]


def _earlier_contents(change: Assignment) -> list[Assignment]:
    """Returns the change that filled a container, where this line has only added to it."""
    note, inside = change.note, change.path[1:]
    if note.kind != "changed" or not isinstance(value_at(note.before, inside), dict | list):
        return []
    assert note.previous
    is_read = any(path[0] == note.name for path in note.line.statement.reads)
    return [] if is_read else [last_assignment(note.previous, inside)]


def _as_read(line: Line, name: str) -> Note | None:
    """Returns a variable as a line read it. A parameter is noted at its own line, not before."""
    note = line.variable(name)
    if note and (line.statement.is_entry or (line.cut == "gap" and note.kind == "seen")):
        return note
    return line.variable(name, before=True)


def _key_for(line: Line, part: Json) -> Json:
    if not isinstance(part, list):
        return part
    note = _as_read(line, part[0])
    key = value_at(note.value, [_key_for(line, each) for each in part[1:]]) if note else MISSING
    return key if isinstance(key, str | int) else MISSING


def _in_another_frame(seen: Assignment) -> Note | None:
    """Returns where a global, or a closure's variable, was last given that value."""
    line, (name, *inside) = seen.note.line, seen.path
    earlier = line.lines.notes(
        "set",
        "changed",
        end=seen.note.time,
        latest_first=True,
        where=lambda other, _: other == name,
    )
    for note in earlier:
        is_alike = (name in note.line.statement.globals) == (name in line.statement.globals)
        if note.line.frame != line.frame and is_alike:
            return note if same(value_at(note.value, inside), seen.value) else None
    return None


def _made_meanwhile(found: Assignment) -> Assignment | None:
    """Returns the assignment, in a call or another thread, behind a change seen in this frame."""
    line = found.note.line
    own = [each for each in assignments_of(line) if each.path[: len(found.path)] == found.path]
    if any(each.note.kind == "wrote" for each in own):
        return None
    for note in line.lines.notes("set", "changed", "wrote", start=line.time, end=found.note.time):
        is_elsewhere = note.line.frame != line.frame and not note.line.statement.is_entry
        for change in _assignments_behind(note) if is_elsewhere else ():
            for each in own or [found]:
                if str(change.path[-1]) == str(each.path[-1]) and same(change.value, each.value):
                    return change
    return None


def _narrowed(source: Assignment, inside: Path) -> Assignment:
    if source.note.kind in ("gave", "wrote"):
        return Assignment(source.note, (*source.path, *inside), value_at(source.value, inside))
    return last_assignment(source.note, (*source.path[1:], *inside))


def _part_with(change: Assignment, value: Json, key: str | int) -> Assignment | None:
    parts: list[tuple[Path, Json]] = [] if _is_argument(change) else [(change.path, change.value)]
    for path, part in parts:
        if isinstance(part, dict | list):
            members = part.items() if isinstance(part, dict) else enumerate(part)
            parts += [((*path, name), item) for name, item in members]
    equal = [path for path, part in parts if same(part, value)]
    best = min(equal, key=lambda path: path[-1] != key, default=None)
    return Assignment(change.note, best, value) if best else None


def _may_outlast(note: Note) -> bool:
    """Returns True for a change to a global, or in a function that the framework has called."""
    name = note.name[0] if note.kind == "wrote" else note.name
    return not note.line.depth or name in note.line.statement.globals


def _is_argument(change: Assignment) -> bool:
    """Returns True for what the framework has given to a node or a tool."""
    line = change.note.line
    return line.statement.is_entry and not line.depth and change.note.kind != "gave"
