"""Follows the user's frames from probe to probe, and records each line that they run."""

import builtins
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FrameType, TracebackType
from typing import Any, Protocol

from graphdebug.core.boundary import Io
from graphdebug.core.limits import MAX_LINES
from graphdebug.core.lines import Cut, LinesRecorded
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.contents import attributes_of
from graphdebug.worker.compiling import rewrites
from graphdebug.worker.lines.collecting import BRIEF, FULL, SMALL, LineLog
from graphdebug.worker.lines.copying import identity
from graphdebug.worker.lines.frames import KnownFrame
from graphdebug.worker.lines.probes import Probe, add_probes, hook_name, probes
from graphdebug.worker.watching import callers
from graphdebug.worker.watching.open_calls import open_call

_FIRST_RUNS = 2
"""How often each statement is recorded in full, however long the step is."""
_MAX_WORK = 200_000
"""Once this many values have been copied, a statement's further runs leave large objects alone."""
_SHORT_STEP = 1_500
"""Past this many lines as well, they are brief."""
_BATCH = 2_000
_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class _Host(Protocol):
    is_moving: bool
    is_catching_up: bool

    def locate(self) -> TaskLocation | None: ...


class _Exit:
    """A context manager that reports how its block has ended."""

    def __init__(self, report: Callable[..., None], probe: Probe | None = None) -> None:
        self._report, self._probe = report, probe

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: Any, traceback: TracebackType | None) -> None:
        try:
            self._report(sys._getframe(1), self._probe, error, traceback)
        except RecursionError:
            return  # The program's own next call raises that.


class LineRecorder:
    """Gets the calls of the probes. Make it before any of the user's code is compiled."""

    def __init__(
        self, host: _Host, send: Callable[[LinesRecorded], None], script: str = ""
    ) -> None:
        """`script` is the file whose lines outside any function are recorded too."""
        self._host, self._send = host, send
        self._log = LineLog(send)
        self._frames: dict[int, KnownFrame] = {}
        """What is known of each running frame, by the frame's identity."""
        self._count = 0
        hooks: dict[str, Callable[..., Any]] = {
            "line": self._hook(self._next_line),
            "round": self._hook(self._next_round),
            "enter": self._hook(self._enter, gives=_Exit(self._leave_function)),
            "block": self._block,
            "lambda": self._hook(self._enter),
            "result": self._hook(self._leave_lambda, passes_on=True),
            "return": self._hook(self._giving("return"), passes_on=True),
            "yield": self._hook(self._giving("yield"), passes_on=True),
        }
        vars(builtins).update({hook_name(name): hook for name, hook in hooks.items()})
        callers.recorded_line = self._line_in
        rewrites.append(lambda tree, file: add_probes(tree, file, is_script=file == script))

    def begin_move(self) -> None:
        self._log.close()
        self._log = LineLog(self._send)
        self._frames = {}
        self._count = 0
        for probe in list(probes.values()):
            probe.runs = 0

    def flush(self) -> None:
        self._log.flush(waits=True)

    def enter_running_lines(self, stack: Sequence[FrameType]) -> None:
        """Begins the lines that a script is in when it has caught up. They come innermost first."""
        for frame in reversed(stack):
            file, name = frame.f_code.co_filename, frame.f_code.co_name
            running = (
                each.statement.number
                for each in probes.values()
                if each.statement.function == name and each.statement.covers(file, frame.f_lineno)
            )
            if (number := max(running, default=None)) is not None:
                self._next_line(frame, number)

    def note_call(self, call: str, io: Io | None) -> None:
        """Notes a call at the line that makes it. A file is decided on after its line."""
        if not call:
            return
        if line := (io and io.recorded_line) or callers.users_line().recorded:
            self._log.add_note(line, "call", call)

    def _hook(
        self,
        record: Callable[[FrameType, Any], object],
        *,
        gives: _Exit | None = None,
        passes_on: bool = False,
    ) -> Callable[[Any], Any]:
        """Returns a function for the probes to call, which records only during a move.

        That function returns its own argument with `passes_on`, and otherwise `gives`.
        """
        host = self._host

        def hook(given: Any) -> Any:
            # A tool that runs while the engine catches up is one that the step is still inside.
            if host.is_moving and (not host.is_catching_up or open_call()):
                try:  # noqa: SIM105 (a context manager would be slow, and need the stack too)
                    record(sys._getframe(1), given)
                except RecursionError:
                    pass  # The program's own next call raises that.
            return given if passes_on else gives

        return hook

    def _block(self, leaving: int = -1) -> _Exit:
        """Returns the manager around a block. `leaving` is a statement that runs at its end."""
        return _Exit(self._leave_block, probes.get(leaving))

    def _enter(self, frame: FrameType, number: int) -> None:
        self._frames.pop(identity(frame), None)  # That of a lambda which raised may be left.
        self._next_line(frame, number).finish(frame)

    def _next_line(
        self, frame: FrameType, number: int, ignored: tuple[str, ...] = ()
    ) -> KnownFrame:
        probe, known = probes[number], self._frames.get(identity(frame))
        if known is None or known.function is not probe.function:
            known = self._frames[identity(frame)] = KnownFrame(frame, probe, self._log)
        elif known.probe:
            known.finish(frame, has_stored=not known.probe.is_loop, ignored=ignored)
        if probe.runs < _FIRST_RUNS:
            self._begin(frame, known, probe, FULL)
        elif self._count >= MAX_LINES:
            known.probe = probe
            known.is_skipping = True
            self._log.skipped += 1
        elif self._log.work <= _MAX_WORK:
            self._begin(frame, known, probe, FULL)
        else:
            self._begin(frame, known, probe, SMALL if self._count < _SHORT_STEP else BRIEF)
        return known

    def _next_round(self, frame: FrameType, number: int) -> None:
        loop, known = probes[number], self._frames.get(identity(frame))
        if not (known and known.probe is loop):
            # A `continue` has come through a `finally`, and the loop's target is set already.
            known = self._next_line(frame, number, ignored=loop.stores)
        known.finish(frame)

    def _begin(self, frame: FrameType, known: KnownFrame, probe: Probe, budget: int) -> None:
        log, statement = self._log, probe.statement
        is_first = not known.line
        follows_gap = known.is_skipping
        if budget > known.budget and not follows_gap:
            known.catch_up(frame)
        if not probe.runs:
            log.add_statement(replace(statement, globals=known.globals))
        if is_first or known.code.co_flags & _GENERATOR:
            known.caller, known.lane = self._place_of(frame)
        known.probe = probe
        known.budget = budget
        known.is_skipping = False
        known.line = line = next(log.numbers)
        probe.runs += 1
        self._count += 1
        is_brief = budget == BRIEF or (budget == SMALL and known.large)
        cut: Cut = "brief" if is_brief else ""
        if follows_gap:
            cut = "gap"
        log.lines.extend((line, statement.number, known.number, known.caller, known.lane, cut))
        if follows_gap or (is_first and not statement.is_entry):
            known.catch_up(frame)
        # The debugger may kill the worker in this line, and then needs the lines up to it.
        if (probe.has_effects and probe.runs <= _FIRST_RUNS) or not self._count % _BATCH:
            log.flush(waits=False)

    def _leave_block(
        self, frame: FrameType, leaving: Probe | None, error: Any, traceback: TracebackType | None
    ) -> None:
        known = self._frames.get(identity(frame))
        if not (known and self._host.is_moving):
            return
        if (probe := known.probe) and traceback and type(error) is not GeneratorExit:
            is_here = probe.statement.covers(probe.statement.file, traceback.tb_lineno)
            if is_here or probe.is_raise:
                if known.is_skipping:
                    self._begin(frame, known, probe, FULL)
                known.finish(frame, has_stored=False)
                if known.budget < FULL:
                    known.catch_up(frame)
                arguments = self._log.add_value(attributes_of(error).get("args"), "", SMALL)
                self._log.add_note(known.line, "raised", type(error).__name__, arguments)
        if leaving:
            self._next_line(frame, leaving.statement.number)

    def _leave_function(
        self, frame: FrameType, _: None, error: Any, traceback: TracebackType | None
    ) -> None:
        try:
            if traceback:
                self._leave_block(frame, None, error, traceback)
        finally:
            known = self._frames.pop(identity(frame), None)
        if known and known.probe and self._host.is_moving:
            known.finish(frame, has_stored=not (traceback or known.probe.is_loop))

    def _leave_lambda(self, frame: FrameType, value: Any) -> None:
        self._giving("return")(frame, value)
        self._frames.pop(identity(frame), None)

    def _giving(self, how: str) -> Callable[[FrameType, Any], None]:
        def note(frame: FrameType, value: Any) -> None:
            if (known := self._frames.get(identity(frame))) and not known.is_skipping:
                copy = self._log.add_value(value, "", known.budget)
                self._log.add_note(known.line, "gave", how, copy)

        return note

    def _place_of(self, frame: FrameType) -> tuple[int, int]:
        """Returns the line that has called or begun a frame, and its lane."""
        caller = self._frames.get(identity(frame.f_back))
        if caller and caller.line and frame.f_back and caller.code is frame.f_back.f_code:
            return caller.line, caller.lane
        line = self._line_in(frame.f_back) or callers.starting_line().recorded
        return line, self._log.lane_here(self._host.locate())

    def _line_in(self, frame: FrameType | None) -> int:
        """Returns the innermost recorded line in a stack, or 0."""
        while frame:
            known = self._frames.get(identity(frame))
            if known and known.line and known.code is frame.f_code:
                return known.line
            frame = frame.f_back
        return 0
