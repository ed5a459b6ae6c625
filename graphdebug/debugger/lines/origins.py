"""Answers "where did this come from?" and "which line first set this?"."""

from bisect import bisect_left
from collections.abc import Iterator

from graphdebug.core.paths import MISSING, Path, value_at
from graphdebug.core.values import Json, same
from graphdebug.debugger.lines.model import Change, Line, Lines, Note
from graphdebug.debugger.queries.search import places_of

_MAX_HOPS = 50


def last_change(lines: Lines, note: Note, inside: Path = ()) -> Change:
    """Returns the change that gave a variable, or a place inside it, the value in `note`."""
    path, value = (note.name, *inside), value_at(note.value, inside)
    notes = note.line.frame[note.name]
    for index in range(bisect_left(notes, note.time, key=_time_of), -1, -1):
        note = notes[index]
        if note.kind == "set" or not same(value_at(note.before, inside), value):
            break
    found = Change(note, path, value)
    if note.kind == "seen" and (outer := _in_another_frame(lines, found)):
        return last_change(lines, outer, inside)
    return found if note.kind == "set" else _made_meanwhile(lines, found) or found


def sources_of(lines: Lines, change: Change) -> list[Change]:
    """Returns what a change's line has read, each as the change that made it.

    For a parameter, that is what the calling line has read.
    """
    line = change.note.line
    if line.statement.is_entry and change.note.kind != "gave":
        if not line.caller or change.note.kind == "seen":
            return []
        return _read_by(lines, line.caller, before=line.time)
    return _read_by(lines, line, before=change.note.time)


def only_source(lines: Lines, change: Change) -> Change | None:
    """Returns the one source that holds the very same value, if there is one."""
    holding = []
    for source in sources_of(lines, change):
        for inside in dict.fromkeys([(), change.path[1:]]):
            if same(value_at(source.value, inside), change.value):
                holding.append(_narrowed(lines, source, inside))
                break
    return holding[0] if len(holding) == 1 else None


def origin_of(lines: Lines, value: Json) -> Change | None:
    """Returns the change that made a value which the step has given out.

    It starts at the last line that passed the value on, and follows it while it stays the same.
    """
    outermost = [note for note in reversed(lines.notes) if not note.line.depth]
    results = (note for note in outermost if note.kind == "gave" and note.line.lane.node)
    changes = (each for note in outermost for each in note.line.changes() if each.note is note)
    found = next((part for each in changes if (part := _part_with(each, value))), None)
    if found is None:
        return next((Change(note, (note.name,), note.value) for note in results), None)
    for _ in range(_MAX_HOPS):
        source = only_source(lines, found)
        if not source or source.note.kind == "seen" or _is_argument(source):
            break
        found = source
    return found


def find(lines: Lines, text: str) -> Iterator[Change]:
    """Yields the first change of each line whose new value has `text`, earliest first."""
    seen: set[Line] = set()
    has_text: dict[int, bool] = {}
    for note in lines.notes:
        if note.line in seen or note.kind not in ("set", "changed", "wrote", "gave"):
            continue
        if id(note.value) not in has_text:  # Equal values are one object.
            has_text[id(note.value)] = _has(note.value, text)
        own = (each for each in note.line.changes() if each.note is note)
        if has_text[id(note.value)] and (
            hit := next((c for c in own if _has(c.value, text)), None)
        ):
            seen.add(note.line)
            yield hit


def _has(value: Json, text: str) -> bool:
    return value is not MISSING and any(places_of(text.lower(), value))


def _read_by(lines: Lines, line: Line, *, before: int) -> list[Change]:
    results = (note for inner in lines.called_by(line) for note in inner.notes)
    last_results = {
        note.line.statement.function: Change(note, (note.name,), note.value)
        for note in results
        if note.kind == "gave" and note.time < before
    }
    read: dict[Path, Change] = {}
    is_earlier = not line.statement.is_entry
    for name, *parts in line.statement.reads:
        if note := line.variable(name, before=is_earlier) or _first_seen(line, name):
            inside = _existing(note.value, [_key_for(line, part) for part in parts])
            if (name, *inside) not in read:
                read[name, *inside] = last_change(lines, note, inside)
    return [*last_results.values(), *read.values()]


def _first_seen(line: Line, name: str) -> Note | None:
    """A function that was running already has its variables noted at its first recorded line."""
    return next((note for note in line.notes if (note.kind, note.name) == ("seen", name)), None)


def _key_for(line: Line, part: Json) -> Json:
    if not isinstance(part, list):
        return part
    note = line.variable(part[0], before=not line.statement.is_entry)
    return note.value if note and isinstance(note.value, str | int) else MISSING


def _existing(value: Json, path: list[Json]) -> Path:
    """Returns as much of a path as a value has."""
    while path and value_at(value, path) is MISSING:
        path = path[:-1]
    return tuple(path)


def _in_another_frame(lines: Lines, seen: Change) -> Note | None:
    """Returns where a global, or a closure's variable, was last given that value."""
    name, *inside = seen.path
    for index in range(bisect_left(lines.notes, seen.note.time, key=_time_of) - 1, -1, -1):
        note = lines.notes[index]
        is_other = note.name == name and note.line.frame is not seen.note.line.frame
        if is_other and note.kind in ("set", "changed"):
            return note if same(value_at(note.value, inside), seen.value) else None
    return None


def _made_meanwhile(lines: Lines, found: Change) -> Change | None:
    """Returns the line of a call or of another thread that has made a change seen in this frame."""
    line, end = found.note.line, bisect_left(lines.notes, found.note.time, key=_time_of)
    own = [each for each in line.changes() if each.path[: len(found.path)] == found.path]
    if any(each.note.kind == "wrote" for each in own):
        return None
    wanted = own or [found]
    for note in lines.notes[bisect_left(lines.notes, line.time, key=_time_of) : end]:
        if note.line.frame is line.frame or note.line.statement.is_entry:
            continue
        for change in note.line.changes() if note.kind in ("set", "changed", "wrote") else ():
            for each in wanted:
                if str(change.path[-1]) == str(each.path[-1]) and same(change.value, each.value):
                    return change
    return None


def _narrowed(lines: Lines, source: Change, inside: Path) -> Change:
    if inside and source.note.kind not in ("gave", "wrote"):
        return last_change(lines, source.note, (*source.path[1:], *inside))
    return Change(source.note, (*source.path, *inside), value_at(source.value, inside))


def _part_with(change: Change, value: Json) -> Change | None:
    if _is_argument(change):
        return None
    waiting: list[tuple[Path, Json]] = [(change.path, change.value)]
    for path, part in waiting:
        if same(part, value):
            return Change(change.note, path, value)
        if isinstance(part, dict | list):
            members = part.items() if isinstance(part, dict) else enumerate(part)
            waiting += [((*path, key), item) for key, item in members]
    return None


def _is_argument(change: Change) -> bool:
    """Returns True for what the framework has given to a node or a tool."""
    line = change.note.line
    return line.statement.is_entry and not line.caller and change.note.kind != "gave"


def _time_of(note: Note) -> int:
    return note.time
