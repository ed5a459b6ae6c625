"""The recorded lines of one step, in the order in which a person reads them.

The lines of a call come after the line that made it. So do those of a thread or a task after the
line that began it, one after another, however they were interleaved in time.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from graphdebug.core.lines import CUT_MARK, Cut, Lane, LinesRecorded, NoteKind, Statement
from graphdebug.core.paths import MISSING, Path, format_path, value_at
from graphdebug.core.values import Json, same

_MAX_PATHS = 8
"""If a line has changed more places in one variable, they count as one change."""
_OF_A_VARIABLE = ("set", "changed", "seen", "unset")


@dataclass(slots=True, eq=False)
class Note:
    time: int
    line: "Line"
    kind: NoteKind
    name: Json
    value: Json
    class_name: str
    before: Json = MISSING
    """The value that the variable had until then."""


@dataclass(slots=True, eq=False)
class Line:
    """One run of one statement."""

    time: int
    statement: Statement
    frame: dict[str, list[Note]]
    """The values of each variable of its function's call, in order."""
    lane: Lane
    cut: Cut
    notes: list[Note] = field(default_factory=list)
    caller: "Line | None" = None
    previous: "Line | None" = None
    """The line before it with the same caller."""
    index: int = -1
    end: int = 0
    """The index after it and the lines of its calls."""
    depth: int = 0

    def variable(self, name: str, *, before: bool = False) -> Note | None:
        """Returns the note with a variable's value once this line has run, or before it did."""
        notes = self.frame.get(name, [])
        count = bisect_right(notes, self.time - before, key=lambda note: note.line.time)
        return notes[count - 1] if count and notes[count - 1].kind != "unset" else None

    def variables(self) -> list[Note]:
        return [note for name in self.frame if (note := self.variable(name))]

    def stack(self) -> Iterator["Line"]:
        """Yields this line, and then its callers."""
        line: Line | None = self
        while line:
            yield line
            line = line.caller

    def note_of(self, kind: NoteKind) -> Note | None:
        return next((note for note in self.notes if note.kind == kind), None)

    def changes(self) -> list["Change"]:
        """Returns each variable, or place in one, that this line has given a value."""
        written = [_written(note) for note in self.notes if note.kind == "wrote"]
        paths = [tuple(map(str, each.path)) for each in written]
        others = (change for note in self.notes for change in _changes_in(note))
        return written + [
            each
            for each in others
            if not any(tuple(map(str, each.path[: len(path)])) == path for path in paths)
        ]


class Change(NamedTuple):
    note: Note
    path: Path
    """It starts with a variable's name, or is `return` or `yield`."""
    value: Json
    before: Json = MISSING

    @property
    def name(self) -> str:
        return format_path(self.path)


class Lines:
    def __init__(self, recorded: LinesRecorded, is_wanted: Callable[[Lane], bool]) -> None:
        """Keeps the lines of the wanted lanes, and all that those have called or begun."""
        self.sources: dict[str, list[str]] = dict(recorded.sources)
        self.skipped = recorded.skipped
        self.all: list[Line] = []
        self.notes: list[Note] = []
        """In the order of time."""
        self._runs: dict[int, list[Line]] = defaultdict(list)
        lines = _lines_in(recorded)
        self._put_in_order(lines, {each.number for each in recorded.lanes if is_wanted(each)})
        self._add_notes(recorded, lines)

    def text_of(self, line: Line) -> str:
        """Returns the first line of a line's statement, without its indent."""
        source, number = self.sources[line.statement.file], line.statement.line
        return "".join(source[number - 1 : number]).strip()

    def runs_of(self, line: Line) -> tuple[list[Line], int]:
        """Returns every run of a line's statement, and the place of this one among them."""
        runs = self._runs[line.statement.number]
        return runs, bisect_right(runs, line.index, key=lambda each: each.index) - 1

    def nearest_runs(self, line: Line) -> dict[int, list[Line]]:
        """Returns each statement's last run in a line's frame, or else its next, by file line."""
        found: dict[int, list[Line]] = defaultdict(list)
        for runs in self._runs.values():
            if runs[0].statement.function == line.statement.function:
                count = bisect_right(runs, line.index, key=lambda each: each.index)
                near = [
                    run for run in runs[max(count - 1, 0) : count + 1] if run.frame is line.frame
                ]
                found[runs[0].statement.line] += near[:1]
        return found

    def at(self, index: int) -> Line | None:
        return self.all[index] if 0 <= index < len(self.all) else None

    def called_by(self, line: Line) -> Iterator[Line]:
        """Yields the lines whose caller is this line."""
        index = line.index + 1
        while index < line.end:
            yield self.all[index]
            index = self.all[index].end

    def _put_in_order(self, lines: dict[int, Line], wanted: set[int]) -> None:
        inner: dict[Line | None, dict[int, list[Line]]] = {None: {}}
        kept: set[Line | None] = set()
        for line in lines.values():
            if line.caller not in kept:
                if line.lane.number not in wanted:
                    continue
                line.caller = None
            kept.add(line)
            # A router and a reducer have no node, and may run before or after one.
            group = line.lane.number if line.lane.node else id(line.frame)
            inner.setdefault(line.caller, {}).setdefault(group, []).append(line)
        waiting = [line for group in inner[None].values() for line in group][::-1]
        last: dict[Line | None, Line] = {}
        while waiting:
            line = waiting.pop()
            line.index, line.end = len(self.all), len(self.all) + 1
            line.depth = line.caller.depth + 1 if line.caller else 0
            line.previous, last[line.caller] = last.get(line.caller), line
            self.all.append(line)
            self._runs[line.statement.number].append(line)
            if line in inner:
                waiting += [each for group in inner[line].values() for each in group][::-1]
        for line in reversed(self.all):
            if line.caller and line.caller.end < line.end:
                line.caller.end = line.end

    def _add_notes(self, recorded: LinesRecorded, lines: dict[int, Line]) -> None:
        values = {number: (value, name) for number, name, value in recorded.values}
        for time, number, kind, name, value in sorted(recorded.notes):
            if (line := lines.get(number)) is None or line.index < 0:
                continue
            copy, class_name = values[value[0]] if type(value) is list else (value, "")
            note = Note(time, line, kind, name, MISSING if kind == "unset" else copy, class_name)
            if kind in _OF_A_VARIABLE:
                if earlier := line.frame.setdefault(name, []):
                    note.before = earlier[-1].value
                earlier.append(note)
            line.notes.append(note)
            self.notes.append(note)


def _lines_in(recorded: LinesRecorded) -> dict[int, Line]:
    statements = {each.number: each for each in recorded.statements}
    lanes = {each.number: each for each in recorded.lanes}
    frames: dict[int, dict[str, list[Note]]] = defaultdict(dict)
    lines: dict[int, Line] = {}
    for time, statement, frame, caller, lane, cut in sorted(recorded.lines):
        line = lines[time] = Line(time, statements[statement], frames[frame], lanes[lane], cut)
        line.caller = lines.get(caller)
    return lines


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
    paths = changed_paths(note) or ([] if note.line.note_of("wrote") else [()])
    while len(paths) > _MAX_PATHS:
        longest = max(map(len, paths))
        paths = list(dict.fromkeys(path[: longest - 1] for path in paths))
    return [
        Change(note, (note.name, *path), value_at(note.value, path), value_at(note.before, path))
        for path in paths
    ]


def changed_paths(note: Note) -> list[Path]:
    """Returns where a variable differs from before, in the parts that both copies have."""
    return list(_differing(note.before, note.value, ()))


def _differing(old: Json, new: Json, path: Path) -> Iterator[Path]:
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
