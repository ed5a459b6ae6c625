"""Follows the user's frames from probe to probe, and notes what each line has changed.

It holds no frame and no object of the user's, only their ids and copies.
"""

import builtins
import inspect
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from types import FrameType, TracebackType
from typing import Any, Protocol

from graphdebug.core.boundary import Io
from graphdebug.core.limits import MAX_LINES
from graphdebug.core.lines import Cut, LinesRecorded
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.contents import ATOMS, attributes_of
from graphdebug.worker.compiling import rewrites
from graphdebug.worker.lines.log import LineLog
from graphdebug.worker.lines.probes import Probe, add_probes, hook_name, probes
from graphdebug.worker.lines.values import is_data, look_up
from graphdebug.worker.watching import callers
from graphdebug.worker.watching.open_calls import open_call

_FIRST_RUNS = 2
"""How often each statement is recorded in full, however long the step is."""
_MAX_WORK = 400_000
"""Once this many values have been copied, the further runs of a statement are recorded briefly."""
_BATCH = 2_000
_UNKNOWN = (MISSING, MISSING)
_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class _Host(Protocol):
    is_moving: bool
    is_catching_up: bool

    def locate(self) -> TaskLocation | None: ...


class _Frame:
    """What is known of one running call of a function."""

    def __init__(self, frame: FrameType, probe: Probe, number: int) -> None:
        self.code, self.number = frame.f_code, number
        self.probe: Probe | None = None
        """The statement that has begun, and has not been finished yet."""
        self.line = self.caller = self.lane = 0
        """`line` is the number of the last line that was recorded."""
        self.cut: Cut = ""
        """`gap` while its lines are left out."""
        self.known: dict[str, tuple[Any, Json]] = {}
        """Each variable's scalar or else its id, and what was last noted as its value."""
        own = {*self.code.co_varnames, *self.code.co_cellvars, *self.code.co_freevars}
        module = frame.f_globals
        self.globals = [n for n in probe.names if n not in own and is_data(module.get(n))]
        # Before Python 3.13, reading `f_locals` fills the one dict that `locals()` returns.
        self._shared = frame.f_locals if sys.version_info < (3, 13) else {}
        if probe.statement.is_entry or "locals" not in probe.names:
            self._shared.clear()

    def variables(self, frame: FrameType) -> dict[str, Any]:
        """Returns the frame's variables and the globals that it names, and leaves no trace."""
        before, found = self._shared.copy(), dict(frame.f_locals)
        self._shared.clear()
        self._shared.update(before)
        for name in self.globals:
            if name in frame.f_globals:
                found[name] = frame.f_globals[name]
        return found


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
    """Make it before any of the user's code is compiled."""

    def __init__(self, host: _Host, send: Callable[[LinesRecorded], None]) -> None:
        self._host, self._send = host, send
        self._log = LineLog(send)
        self._frames: dict[int, _Frame] = {}
        self._runs: Counter[Probe] = Counter()
        self._last_lines: dict[tuple[str, int], int] = {}
        self._count = 0
        leaving = _Exit(self._leave_function)
        hooks: dict[str, Callable[..., Any]] = {
            "line": self._hook(self._next_line, lambda _: None),
            "round": self._hook(self._next_round, lambda _: None),
            "enter": self._hook(self._enter, lambda _: leaving),
            "lambda": self._hook(self._enter, lambda _: None),
            "return": self._hook(self._giving("return"), lambda value: value),
            "yield": self._hook(self._giving("yield"), lambda value: value),
            "result": self._hook(self._leave_lambda, lambda value: value),
            "block": self._block,
        }
        vars(builtins).update({hook_name(name): hook for name, hook in hooks.items()})
        callers.recorded_line = self._line_in
        rewrites.append(add_probes)

    def begin_move(self) -> None:
        self._log.close()
        self._log = LineLog(self._send)
        self._frames, self._runs, self._last_lines, self._count = {}, Counter(), {}, 0

    def flush(self) -> None:
        self._log.flush(waits=True)

    def note_call(self, call: str, io: Io | None) -> None:
        """Notes a call at the line that makes it. A file is decided on after its line."""
        line = self._last_lines.get((io.file, io.line)) if io and io.type == "file" else None
        if call and (line := line or callers.users_line().recorded):
            self._log.add_note(line, "call", call)

    def _hook(
        self, record: Callable[[FrameType, Any], object], result: Callable[[Any], Any]
    ) -> Callable[[Any], Any]:
        host = self._host

        def hook(given: Any) -> Any:
            # A tool that runs while the engine catches up is one that the step is still inside.
            if host.is_moving and (not host.is_catching_up or open_call()):
                try:  # noqa: SIM105 (a context manager would be slow, and need the stack too)
                    record(sys._getframe(1), given)
                except RecursionError:
                    pass  # The program's own next call raises that.
            return result(given)

        return hook

    def _block(self, leaving: int = -1) -> _Exit:
        """`leaving` is the statement that runs after the block, as a `with` does."""
        return _Exit(self._leave_block, probes.get(leaving))

    # Where a frame has got to.

    def _enter(self, frame: FrameType, number: int) -> None:
        self._frames.pop(id(frame), None)  # That of a lambda which raised may be left.
        self._finish(frame, self._next_line(frame, number))

    def _next_line(self, frame: FrameType, number: int, ignored: tuple[str, ...] = ()) -> _Frame:
        probe, known = probes[number], self._frames.get(id(frame))
        if known is None or known.code is not frame.f_code:
            known = self._frames[id(frame)] = _Frame(frame, probe, next(self._log.numbers))
        elif known.probe:
            self._finish(frame, known, has_stored=not known.probe.is_loop, ignored=ignored)
        self._begin(frame, known, probe, self._cut_for(probe))
        return known

    def _next_round(self, frame: FrameType, number: int) -> None:
        loop, known = probes[number], self._frames.get(id(frame))
        if not (known and known.probe is loop):
            # A `continue` has come through a `finally`, and the loop's target is set already.
            known = self._next_line(frame, number, ignored=loop.stores)
        self._finish(frame, known)

    def _leave_block(
        self, frame: FrameType, leaving: Probe | None, error: Any, traceback: TracebackType | None
    ) -> None:
        known = self._frames.get(id(frame))
        if not (known and self._host.is_moving):
            return
        if (probe := known.probe) and traceback and type(error) is not GeneratorExit:
            is_here = probe.statement.covers(probe.statement.file, traceback.tb_lineno)
            if is_here or probe.is_raise:
                if known.cut == "gap":
                    self._begin(frame, known, probe, "")
                self._finish(frame, known, has_stored=False)
                if known.cut:
                    self._catch_up(frame, known)
                arguments = attributes_of(error).get("args")
                value = self._log.add_value(arguments, "", is_brief=True)
                self._log.add_note(known.line, "raised", type(error).__name__, value)
        if leaving:
            self._next_line(frame, leaving.statement.number)

    def _leave_function(
        self, frame: FrameType, _: None, error: Any, traceback: TracebackType | None
    ) -> None:
        try:
            self._leave_block(frame, None, error, traceback)
            if (known := self._frames.get(id(frame))) and known.probe and self._host.is_moving:
                self._finish(frame, known, has_stored=not (error or known.probe.is_loop))
        finally:
            self._frames.pop(id(frame), None)

    def _leave_lambda(self, frame: FrameType, value: Any) -> None:
        self._giving("return")(frame, value)
        self._frames.pop(id(frame), None)

    def _giving(self, how: str) -> Callable[[FrameType, Any], None]:
        def note(frame: FrameType, value: Any) -> None:
            if (known := self._frames.get(id(frame))) and known.cut != "gap":
                copy = self._log.add_value(value, "", is_brief=bool(known.cut))
                self._log.add_note(known.line, "gave", how, copy)

        return note

    def _line_in(self, frame: FrameType | None) -> int:
        """Returns the innermost recorded line in a stack, or 0."""
        while frame:
            known = self._frames.get(id(frame))
            if known and known.line and known.code is frame.f_code:
                return known.line
            frame = frame.f_back
        return 0

    # One line.

    def _cut_for(self, probe: Probe) -> Cut:
        if self._runs[probe] < _FIRST_RUNS:
            return ""
        return "gap" if self._count >= MAX_LINES else "brief" if self._log.work > _MAX_WORK else ""

    def _begin(self, frame: FrameType, known: _Frame, probe: Probe, cut: Cut) -> None:
        log, statement, follows_gap = self._log, probe.statement, known.cut == "gap"
        if known.cut == "brief" and not cut:
            self._catch_up(frame, known)
        known.probe, known.cut = probe, cut
        if cut == "gap":
            log.skipped += 1
            return
        if not (runs := self._runs[probe]):
            log.add_statement(replace(statement, globals=tuple(known.globals)))
        self._runs[probe], self._count = runs + 1, self._count + 1
        is_first = not known.line
        if is_first or known.code.co_flags & _GENERATOR:
            known.caller = self._line_in(frame.f_back) or callers.starting_line().recorded
            known.lane = log.lane_here(self._host.locate())
        known.line = self._last_lines[statement.file, statement.line] = next(log.numbers)
        place = (known.line, statement.number, known.number, known.caller, known.lane)
        log.lines.append((*place, "gap" if follows_gap else cut))
        if follows_gap or (is_first and not statement.is_entry):
            self._catch_up(frame, known)
        # The debugger may kill the worker in this line, and then needs the lines up to it.
        if (probe.has_effects and runs < _FIRST_RUNS) or len(log.lines) >= _BATCH:
            log.flush(waits=False)

    def _finish(
        self,
        frame: FrameType,
        known: _Frame,
        *,
        has_stored: bool = True,
        ignored: tuple[str, ...] = (),
    ) -> None:
        """Notes what a frame's line has done."""
        probe, known.probe = known.probe, None
        if probe is None or known.cut == "gap":
            return
        variables = known.variables(frame)
        for name in ignored:
            variables.pop(name, None)
            known.known.pop(name, None)
        is_cause = probe.has_effects and not probe.statement.is_entry
        for path in probe.writes if has_stored else ():
            self._note_write(known, variables, path)
        stores = probe.stores if has_stored else ()
        self._compare(known, variables, stores, is_cause=is_cause, is_brief=bool(known.cut))

    def _catch_up(self, frame: FrameType, known: _Frame) -> None:
        """Notes what has changed in lines that were brief, or were not recorded."""
        self._compare(known, known.variables(frame), (), is_cause=False, is_brief=False)

    def _compare(
        self,
        known: _Frame,
        variables: dict[str, Any],
        stores: tuple[str, ...],
        *,
        is_cause: bool,
        is_brief: bool,
    ) -> None:
        """`is_cause` says that the line may have changed more than its `stores`."""
        log, earlier = self._log, known.known
        for name, value in variables.items():
            is_atom, (old, noted) = type(value) in ATOMS, earlier.get(name, _UNKNOWN)
            mark = value if is_atom else (id(value),)
            is_same = old is value if is_atom else type(old) is tuple and old == mark
            is_stored = name in stores
            if (is_same and not is_stored and (is_atom or is_brief)) or name.startswith("__"):
                continue
            copy = log.add_value(value, name, is_brief=is_brief)
            earlier[name] = (mark, copy)
            if is_stored:
                log.add_note(known.line, "set", name, copy)
            elif not is_same or copy is not noted:
                log.add_note(known.line, "changed" if is_cause else "seen", name, copy)
        if not earlier.keys() <= variables.keys():
            for name in earlier.keys() - variables.keys():
                del earlier[name]
                log.add_note(known.line, "unset", name)

    def _note_write(self, known: _Frame, variables: dict[str, Any], path: Json) -> None:
        """Reads back the path that a line has assigned, which a bounded copy may leave out."""
        keys, value = [path[0]], variables.get(path[0], MISSING)
        for part in path[1:]:
            key, value = look_up(value, variables.get(part[0]) if type(part) is list else part)
            keys.append(key)
            if value is MISSING:
                return
        copy = self._log.add_value(value, str(keys[-1]), is_brief=bool(known.cut))
        self._log.add_note(known.line, "wrote", keys, copy)
