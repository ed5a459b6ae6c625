"""Notes what a line has done to the variables of its function.

It keeps no frame and no object of the user's, only their identities and copies.
"""

import builtins
import sys
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from graphdebug.core.paths import MISSING
from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.support.contents import is_users_class, is_users_module, namespace_of
from graphdebug.worker.lines.collecting import BRIEF, FULL, LineLog
from graphdebug.worker.lines.copying import identity, is_code, is_data, look_up
from graphdebug.worker.lines.probes import Probe, ProbedFunction

_UNKNOWN = (MISSING, MISSING)


class _Members(dict[str, Any]):
    """Stands for a module or a class of the user's: the data in it that a function names."""


class KnownFrame:
    """What is known of one running call of a function."""

    probe: Probe | None = None
    """The statement that has begun, and has not been finished yet."""
    line = caller = lane = 0
    """`line` is the number of the last line that was recorded."""
    budget = FULL
    """The budget of its line. SMALL compares no large object, and BRIEF no object at all."""
    is_skipping = False
    """True while its lines are left out."""

    def __init__(self, frame: FrameType, probe: Probe, log: LineLog) -> None:
        self.code = code = frame.f_code
        self.function = function = probe.function
        self.number = next(log.numbers)
        self._log = log
        self._is_module = code.co_name == "<module>"
        if function.globals is None:
            function.globals = () if self._is_module else _globals_in(frame, function)
        self.globals = function.globals
        self._shared = code.co_cellvars + code.co_freevars + self.globals
        self._known: dict[str, tuple[Any, Json]] = {}
        """For each variable: its scalar value or its identity, and the copy that was last noted."""
        self.large: set[str] = set()
        # Before Python 3.13, reading `f_locals` fills the one dict that `locals()` returns.
        self._locals = frame.f_locals if sys.version_info < (3, 13) and not self._is_module else {}
        if probe.statement.is_entry or "locals" not in function.names:
            self._locals.clear()

    def finish(
        self, frame: FrameType, *, has_stored: bool = True, ignored: tuple[str, ...] = ()
    ) -> None:
        """Notes what the running line has done to the variables, apart from the `ignored`.

        `has_stored` is False if the line ended before its assignments, as when it raised.
        """
        probe, self.probe = self.probe, None
        is_brief = self.budget == BRIEF
        if probe is None or self.is_skipping:
            return
        stores = probe.stores if has_stored else ()
        if is_brief and not (probe.binds or probe.writes or self._shared):
            return
        variables = self._variables(frame)
        for name in ignored:
            variables.pop(name, None)
            self._known.pop(name, None)
        if has_stored:
            for path in probe.writes:
                self._note_write(variables, path)
        names = probe.binds + self._shared if is_brief else self._known | variables
        self._compare(names, variables, stores, self.budget, is_cause=probe.has_effects)

    def catch_up(self, frame: FrameType) -> None:
        """Notes what has changed in lines that were brief, or were not recorded."""
        variables = self._variables(frame)
        self._compare(self._known | variables, variables, (), FULL, is_cause=False)

    def _variables(self, frame: FrameType) -> dict[str, Any]:
        """Returns the frame's variables and the globals that it names, and leaves no trace."""
        if self._is_module:
            return {name: value for name, value in frame.f_globals.items() if not is_code(value)}
        before = self._locals.copy() if self._locals else None
        found = dict(frame.f_locals)
        self._locals.clear()
        if before:
            self._locals.update(before)
        for name in self.globals:
            found[name] = _as_global(frame.f_globals.get(name, MISSING), self.function.names[name])
        return found

    def _compare(
        self,
        names: Iterable[str],
        variables: Mapping[str, Any],
        stores: tuple[str, ...],
        budget: int,
        *,
        is_cause: bool,
    ) -> None:
        """Notes each of `names` that the line has assigned, or whose value is not the known one.

        `is_cause` is True if the line may have changed more than its `stores`.
        """
        log, known = self._log, self._known
        for name in names:
            if (value := variables.get(name, MISSING)) is MISSING:
                if known.pop(name, None):
                    log.add_note(self.line, "unset", name)
                continue
            is_atom = type(value) in ATOMS
            mark = value if is_atom else (type(value) is _Members or identity(value),)
            is_stored = name in stores
            if not is_stored:
                old, noted = known.get(name, _UNKNOWN)
                is_same = old is value if is_atom else type(old) is tuple and old == mark
                is_spared = budget == BRIEF or (budget < FULL and name in self.large)
                if (is_same and (is_atom or is_spared)) or name.startswith("__"):
                    continue
            copy = log.add_value(value, name, budget, self.large)
            known[name] = (mark, copy)
            if is_stored:
                log.add_note(self.line, "set", name, copy)
            elif not is_same or copy is not noted:
                log.add_note(self.line, "changed" if is_cause else "seen", name, copy)

    def _note_write(self, variables: Mapping[str, Any], path: Json) -> None:
        """Reads back the path that a line has assigned, which a bounded copy may leave out."""
        keys, value = _read_path(variables, path)
        if value is not MISSING:
            copy = self._log.add_value(value, str(keys[-1]), self.budget)
            self._log.add_note(self.line, "wrote", keys, copy)


def _globals_in(frame: FrameType, function: ProbedFunction) -> tuple[str, ...]:
    """Names the globals that a function uses as data. Code and clients are left out."""
    code = frame.f_code
    own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    found = []
    for name, attributes in function.names.items():
        value = _as_global(frame.f_globals.get(name, vars(builtins).get(name)), attributes)
        if name not in own and (value if type(value) is _Members else is_data(value)):
            found.append(name)
    return tuple(found)


def _as_global(value: Any, attributes: Iterable[str]) -> Any:
    """Returns a value as it is, or for a module or a class of the user's, its named data."""
    if not (is_users_class(value) if issubclass(type(value), type) else is_users_module(value)):
        return value
    members = namespace_of(value)
    return _Members({n: members[n] for n in attributes if n in members and is_data(members[n])})


def _read_path(variables: Mapping[str, Any], path: Json) -> tuple[list[Json], Any]:
    """Returns the keys that a statement's path stands for, and the value there or MISSING."""
    keys, value = [path[0]], variables.get(path[0], MISSING)
    for part in path[1:]:
        key, value = look_up(value, _read_path(variables, part)[1] if type(part) is list else part)
        keys.append(key)
    return keys, value
