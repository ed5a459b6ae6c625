"""What a worker records of the user's lines, when a step is run again to see them."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from graphdebug.core.events import Task
from graphdebug.core.values import Json

NoteKind = Literal["set", "changed", "seen", "unset", "wrote", "gave", "raised", "call"]
"""What is noted of a line.

`set` assigns a variable, `changed` alters it in any other way, and `unset` removes it. `seen` is a
new value that the line is not known to have made. `wrote` has a path for a name, and `gave` has
`return` or `yield`. `raised` has an exception's class and arguments, and `call` a call's id.
"""
Cut = Literal["", "brief", "gap"]
"""`brief`: what is inside its objects was not compared. `gap`: lines before it are missing."""

LINE_FIELDS, NOTE_FIELDS, VALUE_FIELDS = 6, 5, 3
CUT_MARK = "<cut: "
"""Starts the text that stands for what a value leaves out."""
HELD = "HeldByDebugger"
"""The exception that stops the code before a write."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One statement of a function, or the head of a compound one, or the function's own."""

    number: int
    file: str
    function: str
    line: int
    last_line: int
    reads: tuple[Json, ...] = ()
    """Paths that start with a variable. A part that is a list is the path that holds that key."""
    is_entry: bool = False
    """True for a `def` or a `lambda`, which sets the parameters."""
    globals: tuple[str, ...] = ()
    """The globals that are recorded along with its function's variables."""

    def covers(self, file: str, line: int) -> bool:
        return file == self.file and self.line <= line <= self.last_line


@dataclass(frozen=True, slots=True)
class Lane:
    """One thread or asyncio task, while it works for one call of a node or a tool."""

    number: int
    thread: str
    node: str = ""
    task: Task | None = None
    tool: str = ""
    call: str = ""
    """The id of the tool's call."""
    arguments: Json = None


@dataclass(eq=False, repr=False)
class LinesRecorded:
    """A notification with what has been recorded since the last one.

    Lines, notes and values are many, so their fields simply follow one another in a list. One
    counter numbers all three, and so gives their order in time.
    """

    kind: ClassVar = "lines_recorded"
    lines: list[Json] = field(default_factory=list)
    """For each line: its number, its statement, its frame, its caller's line, its lane, its Cut."""
    notes: list[Json] = field(default_factory=list)
    """For each note: its number, its line, its NoteKind, a name, and a scalar or `[a value]`.

    A value is given by its number.
    """
    values: list[Json] = field(default_factory=list)
    """For each value: its number, the name of its class, and its JSON."""
    statements: tuple[Statement, ...] = ()
    lanes: tuple[Lane, ...] = ()
    sources: list[Json] = field(default_factory=list)
    """Each has a file's path and its lines."""
    secrets: dict[str, str] = field(default_factory=dict)
    """The values that a name has marked as credentials, each with that name."""
    skipped: int = 0
    """How many lines ran and were not recorded."""
    is_first: bool = False
    """True if it begins a move."""

    def extend(self, later: "LinesRecorded") -> None:
        self.lines += later.lines
        self.notes += later.notes
        self.values += later.values
        self.statements += later.statements
        self.lanes += later.lanes
        self.sources += later.sources
        self.secrets |= later.secrets
        self.skipped += later.skipped
