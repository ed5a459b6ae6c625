"""A step that was run again: its lines, the calls that they made, and how it ended."""

from dataclasses import dataclass
from typing import NamedTuple

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, ToolEvent
from graphdebug.core.lines import HELD
from graphdebug.core.text import one_line, plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.lines.model import Line, Lines
from graphdebug.debugger.queries.calls import ListedCall, as_call
from graphdebug.store.model import Ref

STOPPED = "it was stopped before its end"


class LineCall(NamedTuple):
    """A model call, a tool call or I/O that a line has made."""

    call: ListedCall
    parts: dict[str, Json]
    """Its request, its reply and its error."""


@dataclass(frozen=True, slots=True)
class StepLines:
    ref: Ref
    step: int
    nodes: list[str]
    """The nodes that the stored step finished, or else stopped in."""
    tool: ToolEvent | None
    """Set if these are the lines of one tool call."""
    lines: Lines
    calls: dict[str, LineCall]
    """Each call, by its id."""
    end: Checkpoint
    """The checkpoint at which the step ended this time."""
    has_new_code: bool
    difference: str
    """How it differed from the stored step, or ""."""

    @property
    def title(self) -> str:
        return self.tool.name if self.tool else ", ".join(self.nodes)

    def calls_at(self, line: Line) -> list[LineCall]:
        ids = dict.fromkeys(note.name for note in line.notes if note.kind == "call")
        return [self.calls[each] for each in ids if each in self.calls]

    def line_of(self, stored: Event) -> Line | None:
        """Returns the line that made the same call as a stored event."""
        kind = (as_call(stored) or ())[:2]
        request = getattr(stored, "request", None)
        alike = []
        for note in self.lines.notes("call"):
            made = self.calls.get(note.name)
            if made and (made.call.type, made.call.name) == kind:
                alike.append((note.line, made.call.event))
        equal = (line for line, event in alike if same(getattr(event, "request", None), request))
        return next(equal, alike[0][0] if alike else None)

    def line_that_ended_it(self) -> Line | None:
        """Returns the line that raised, or was held or stopped, unless it has finished."""
        raised = list(self.lines.notes("raised"))
        is_last = bool(raised) and raised[-1].line.end == len(self.lines)
        if raised and self.tool and (is_last or self.tool.error) and not self.end.is_unfinished:
            # The framework has caught it. It was noted at each frame, from the innermost on.
            line = raised.pop().line
            while raised and raised[-1].line.caller is line:
                line = raised.pop().line
            return line
        has_finished = not (self.end.is_unfinished or self.difference == STOPPED)
        if has_finished or not self.lines:
            return None
        if source := self.end.failure and self.end.failure.source:
            found = [each for each in raised if each.line.statement.covers(source.file, source.at)]
        else:
            found = [each for each in raised if each.name == HELD][:1]
        return found[-1].line if found else self.lines.latest()

    def remarks(self) -> list[str]:
        """Returns a sentence on each way in which these lines may not be the stored step's."""
        remarks = []
        if self.has_new_code:
            remarks.append("The code has changed since this step ran. These are today's lines")
        if self.difference == STOPPED:
            remarks.append("It was stopped, and the lines go up to there")
        elif self.difference:
            remarks.append(f"It does not end as the stored one did: {self.difference}")
        elif self.end.held:
            remarks.append(f"It is held, as the stored step was: {self.end.held}")
        for call, _ in self.calls.values():
            if (call.type, call.source) == ("tool", "stub"):
                remarks.append(f"{one_line(call.name)} is stubbed, so it has no lines")
        was_unwound = any(note.name == HELD for note in self.lines.notes("raised"))
        if was_unwound and not self.end.is_unfinished:
            remarks.append("It stops at I/O that has no recording, and its stored result stands in")
        if skipped := self.lines.skipped:
            remarks.append(f"Its loops are cut: {plural(skipped, 'more line')} ran")
        return list(dict.fromkeys(remarks))
