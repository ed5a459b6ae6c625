"""One-line descriptions of lines, which both the command and the screen show."""

import os

from graphdebug.core.lines import HELD, Cut, Lane
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.debugger.lines.model import Line, Note
from graphdebug.debugger.lines.origins import Assignment
from graphdebug.debugger.lines.step import LineCall
from graphdebug.debugger.queries.descriptions import describe_event, describe_place

CUTS: dict[Cut, str] = {
    "brief": "cut: in this long loop, a change inside an object shows only where it is assigned",
    "gap": "cut: the lines before this one were not recorded",
}
_PLAIN_CLASSES = ("", "str", "list", "dict", "_Members")


def describe_note(note: Note, width: int) -> str:
    """Returns a note's whole value, after its class where the JSON does not show that."""
    text = brief(note.value, width)
    if isinstance(note.value, str) and note.value.startswith("<"):
        return one_line(note.value, width)
    return text if note.class_name in _PLAIN_CLASSES else f"{one_line(note.class_name)} {text}"


def describe_new_value(change: Assignment, width: int) -> str:
    if change.value is MISSING:
        return "(removed)"
    is_whole = change.value is change.note.value
    return describe_note(change.note, width) if is_whole else brief(change.value, width)


def describe_assignment(change: Assignment, width: int) -> str:
    sign = " " if change.note.kind == "gave" and not change.path[1:] else " = "
    return f"{one_line(change.name, width)}{sign}{describe_new_value(change, width)}"


def describe_raised(note: Note, width: int) -> str:
    if note.name == HELD:
        return "held here, before a write"
    words = ", ".join(each if isinstance(each, str) else brief(each) for each in note.value or ())
    return one_line(f"raised {note.name}: {words}".removesuffix(": "), width)


def describe_call(made: LineCall, width: int) -> str:
    kind = "" if made.call.type not in ("model", "tool") else f"{made.call.type} "
    return kind + describe_event(made.call.event, width)


def describe_lane(line: Line) -> str:
    """Names the node or the tool that a line works for, and its thread if a line began that."""
    lane = line.lane
    words = [_work_of(lane) or "outside any node"]
    caller = next((each for each in line.stack() if each.lane is not lane), None)
    if caller and _work_of(caller.lane) == _work_of(lane):
        words.append(one_line(lane.thread, 40))
    return " › ".join(words)


def describe_position(line: Line) -> str:
    return one_line(f"{os.path.basename(line.statement.file)}:{line.statement.line}")


def _work_of(lane: Lane) -> str:
    names = [describe_place(lane.node, lane.task), one_line(lane.tool)]
    return " › ".join(dict.fromkeys(filter(None, names)))
