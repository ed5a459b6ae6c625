"""The recorded lines of one step, in the order in which a person reads them.

The lines of a call come after the line that made it. So do those of a thread or a task after the
line that began it, one after another, however they were interleaved in time.

A step may have 100,000 lines. They stay in columns, and become objects only when they are read.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count

from graphdebug.core.lines import (
    LINE_FIELDS,
    NOTE_FIELDS,
    VALUE_FIELDS,
    Cut,
    Lane,
    LinesRecorded,
    NoteKind,
    Statement,
)
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json

_OF_A_VARIABLE = ("set", "changed", "seen", "unset")


@dataclass(eq=False)
class Note:
    """What was seen at a line: a variable's value, a result, a call or an exception."""

    time: int
    line: "Line"
    kind: NoteKind
    name: Json
    value: Json
    class_name: str

    @cached_property
    def previous(self) -> "Note | None":
        """The same variable's note before this one."""
        if self.kind not in _OF_A_VARIABLE:
            return None
        return self.line.lines.value_before(self.line.frame, self.name, self.time)

    @property
    def before(self) -> Json:
        return self.previous.value if self.previous else MISSING


@dataclass(eq=False)
class Line:
    """One run of one statement."""

    lines: "Lines"
    index: int
    depth: int
    time: int
    statement: Statement
    frame: int
    """A number that the lines of one call of a function share."""
    lane: Lane
    cut: Cut

    @cached_property
    def notes(self) -> list[Note]:
        return self.lines.notes_of(self)

    def note_of(self, kind: NoteKind) -> Note | None:
        return next((note for note in self.notes if note.kind == kind), None)

    def variable(self, name: str, *, before: bool = False) -> Note | None:
        """Returns the note with a variable's value once this line has run, or before it did."""
        time = self.notes[-1].time + 1 if self.notes and not before else self.time
        note = self.lines.value_before(self.frame, name, time)
        return note if note and note.kind != "unset" else None

    def variables(self) -> list[Note]:
        names = self.lines.variables_of(self.frame)
        return [note for name in names if (note := self.variable(name))]

    @property
    def caller(self) -> "Line | None":
        return self.lines.caller_of(self)

    @property
    def end(self) -> int:
        """The index after this line and the lines that it has called."""
        return self.lines.ends.get(self.index, self.index + 1)

    @property
    def previous(self) -> "Line | None":
        """The line before this one that has the same caller, or else that caller."""
        stack = self.lines[self.index - 1].stack() if self.index else ()
        return next((each for each in stack if each.depth <= self.depth), None)

    def stack(self) -> Iterator["Line"]:
        """Yields this line, and then its callers."""
        line: Line | None = self
        while line:
            yield line
            line = line.caller

    def called(self) -> Iterator["Line"]:
        """Yields the lines whose caller is this line."""
        index = self.index + 1
        while index < self.end:
            yield self.lines[index]
            index = self.lines[index].end

    def runs(self) -> tuple[list[int], int]:
        """Returns the index of each run of its statement, and the place of this one among them."""
        runs = self.lines.runs[self.statement.number]
        return runs, bisect_left(runs, self.index)

    @property
    def text(self) -> str:
        """The first line of its statement, without the indent."""
        source, number = self.lines.sources[self.statement.file], self.statement.line
        return "".join(source[number - 1 : number]).strip()


class _Groups:
    """An index of a column: `groups[n]` lists the positions at which the column has `n`."""

    def __init__(self, column: list[int]) -> None:
        self._positions = sorted(range(len(column)), key=column.__getitem__)
        self._numbers = sorted(column)

    def __getitem__(self, number: int) -> list[int]:
        return self._positions[
            bisect_left(self._numbers, number) : bisect_right(self._numbers, number)
        ]


class Lines:
    def __init__(self, recorded: LinesRecorded, is_wanted: Callable[[Lane], bool]) -> None:
        """Keeps the lines of the wanted lanes, and all that those have called or begun."""
        self.sources: dict[str, list[str]] = dict(recorded.sources)
        self.skipped = recorded.skipped
        self.ends: dict[int, int] = {}
        self._statements = {each.number: each for each in recorded.statements}
        self._lanes = {each.number: each for each in recorded.lanes}
        self._depths: list[int] = []
        columns = _columns(recorded.lines, LINE_FIELDS)
        order = self._order(columns, {each.number for each in recorded.lanes if is_wanted(each)})
        self._columns = [list(map(column.__getitem__, order)) for column in columns]
        times, statements, frames, *_ = self._columns
        self._indexes = dict(zip(times, count(), strict=False))
        self.runs = _Groups(statements)
        columns = _columns(recorded.notes, NOTE_FIELDS)
        is_kept = list(map(self._indexes.__contains__, columns[1]))
        self._notes = [list(compress(column, is_kept)) for column in columns]
        indexes = list(map(self._indexes.__getitem__, self._notes[1]))
        self._notes_by_line = _Groups(indexes)
        self._notes_by_frame = _Groups(list(map(frames.__getitem__, indexes)))
        numbers, self._class_names, self._values = _columns(recorded.values, VALUE_FIELDS)
        self._value_positions = dict(zip(numbers, count(), strict=False))
        self._variables: dict[int, dict[str, list[int]]] = {}
        self._made_lines: dict[int, Line] = {}
        self._made_notes: dict[int, Note] = {}

    def __len__(self) -> int:
        return len(self._depths)

    def __iter__(self) -> Iterator[Line]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Line:
        index = range(len(self))[index]
        if index not in self._made_lines:
            time, statement, frame, _, lane, cut = (column[index] for column in self._columns)
            place = (self._statements[statement], frame, self._lanes[lane])
            self._made_lines[index] = Line(self, index, self._depths[index], time, *place, cut)
        return self._made_lines[index]

    def caller_of(self, line: Line) -> Line | None:
        return self[self._indexes[self._columns[3][line.index]]] if line.depth else None

    def latest(self) -> Line:
        return self[self._indexes[max(self._indexes)]]

    def first_of_each_lane(self) -> list[Line]:
        lanes = self._columns[4]
        firsts = dict(zip(reversed(lanes), reversed(range(len(lanes))), strict=True))
        return [self[index] for index in sorted(firsts.values())]

    def nearest_runs(self, line: Line) -> dict[int, list[Line]]:
        """Returns each statement's last run in a line's frame, or else its next, by file line."""
        found: dict[int, list[Line]] = defaultdict(list)
        for statement in self._statements.values():
            if statement.function == line.statement.function:
                runs = self.runs[statement.number]
                later = bisect_right(runs, line.index)
                near = (self[index] for index in runs[max(later - 1, 0) : later + 1])
                found[statement.line] += [run for run in near if run.frame == line.frame][:1]
        return found

    def notes(
        self,
        *kinds: NoteKind,
        start: int = 0,
        end: int = 2**62,
        latest_first: bool = False,
        where: Callable[[Json, Json], bool] = lambda name, value: True,
    ) -> Iterator[Note]:
        """Yields the notes of these kinds between two times."""
        times, _, all_kinds, names, _ = self._notes
        positions = range(bisect_left(times, start), bisect_left(times, end))
        for each in reversed(positions) if latest_first else positions:
            if all_kinds[each] in kinds and where(names[each], self._value(each)[0]):
                yield self._note(each)

    def notes_of(self, line: Line) -> list[Note]:
        return list(map(self._note, self._notes_by_line[line.index]))

    def variables_of(self, frame: int) -> dict[str, list[int]]:
        """Returns the positions of the notes on each variable of a frame."""
        if frame not in self._variables:
            _, _, kinds, names, _ = self._notes
            variables = self._variables[frame] = defaultdict(list)
            for position in self._notes_by_frame[frame]:
                if kinds[position] in _OF_A_VARIABLE:
                    variables[names[position]].append(position)
        return self._variables[frame]

    def value_before(self, frame: int, name: str, time: int) -> Note | None:
        positions = self.variables_of(frame).get(name, [])
        earlier = bisect_left(positions, time, key=self._notes[0].__getitem__)
        return self._note(positions[earlier - 1]) if earlier else None

    def _note(self, position: int) -> Note:
        if position not in self._made_notes:
            time, line, kind, name, _ = (column[position] for column in self._notes)
            line = self[self._indexes[line]]
            self._made_notes[position] = Note(time, line, kind, name, *self._value(position))
        return self._made_notes[position]

    def _value(self, position: int) -> tuple[Json, str]:
        """Returns a note's value, and the name of its class."""
        if type(value := self._notes[4][position]) is not list:
            return MISSING if self._notes[2][position] == "unset" else value, ""
        at = self._value_positions[value[0]]
        return self._values[at], self._class_names[at]

    def _order(self, columns: list[list[Json]], wanted: set[int]) -> list[int]:
        """Returns the positions of the lines to keep, in order, and sets their depths and ends."""
        times, _, frames, callers, lanes, _ = columns
        by_caller, calling = _Groups(callers), set(callers)

        def called_by(time: int) -> Iterator[int]:
            positions = by_caller[time]
            if len(set(map(lanes.__getitem__, positions))) < 2:
                return iter(positions)
            groups = defaultdict(list)
            for each in positions:
                # A router and a reducer have no node, and may run before or after one.
                groups[lanes[each] if self._lanes[lanes[each]].node else frames[each]].append(each)
            return (each for group in groups.values() for each in group)

        order: list[int] = []
        waiting = [(called_by(0), 0, -1)]
        while waiting:
            positions, depth, caller = waiting[-1]
            for position in positions:
                is_kept = depth > 0 or lanes[position] in wanted
                if is_kept:
                    order.append(position)
                    self._depths.append(depth)
                if times[position] in calling:
                    index = len(order) - 1 if is_kept else -1
                    waiting.append((called_by(times[position]), depth + int(is_kept), index))
                    break
            else:
                self.ends[caller] = len(order)
                waiting.pop()
        return order


def _columns(fields: list[Json], size: int) -> list[list[Json]]:
    return [fields[start::size] for start in range(size)]
