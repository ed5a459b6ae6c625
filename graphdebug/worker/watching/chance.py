"""Records the ids, the random numbers and the clock readings that the user's code is given.

A module such as `time` gives a watched function only when the user's code looks it up, so libraries
keep the real one. That also covers `default_factory=uuid4`, which a library calls.
"""

import datetime
import functools
import gc
import sys
import time
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from graphdebug.core.boundary import FRESH_CLOCK, Io
from graphdebug.core.values import Json
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.open_calls import pending_here

_COUNTERS = ("time", "monotonic", "perf_counter", "time_ns", "monotonic_ns", "perf_counter_ns")
# With more arguments than this, each is given a time and reads none.
_CALENDARS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_NUMBERS = ("random", "uniform", "randint", "randrange", "getrandbits", "gauss", "normalvariate")
_PICKS = ("choice", "choices", "sample", "shuffle")
_MAX_PICKED = 10_000
# These write the time into a file, where it can't be told from the data.
_STAMPERS = ("/gzip.py", "/zipfile.py", "/zipfile/__init__.py")

_Draw = Callable[..., Any]
"""Records or replays one draw. It takes the function's name, the real function and its arguments.
"""


class _Watched:
    """What the user's code gets in place of a function."""

    def __init__(self, draw: _Draw, name: str, real: Callable[..., Any]) -> None:
        self._draw, self._name, self._real = draw, name, real
        self.__name__ = self.__qualname__ = real.__name__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._draw(self._name, self._real, *arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_real"), name)

    def __eq__(self, other: object) -> bool:
        return bool(self._real == getattr(other, "_real", other))

    def __hash__(self) -> int:
        return hash(self._real)

    def __reduce__(self) -> Any:
        return functools.partial, (self._real,)


class _ModuleMember:
    """A descriptor for a module's function, which gives the user's code a `_Watched` one."""

    def __init__(self, draw: _Draw, module: ModuleType, name: str) -> None:
        self._draw = draw
        self._name = name
        self._real = getattr(module, name)

    def __get__(self, module: ModuleType, _: object = None) -> Any:
        value, file = vars(module)[self._name], sys._getframe(1).f_code.co_filename
        if value is self._real and (is_users(file) or file.endswith(_STAMPERS)):
            return _Watched(self._draw, f"{module.__name__}.{self._name}", value)
        return value

    def __set__(self, module: ModuleType, value: Any) -> None:
        vars(module)[self._name] = value


class _ClassMethod:
    """The same for a class method, such as `datetime.now`."""

    def __init__(self, draw: _Draw, real: Any) -> None:
        self._draw, self._real = draw, real

    def __get__(self, _: object, owner: type) -> Any:
        method = self._real.__get__(None, owner)
        if is_users(sys._getframe(1).f_code.co_filename):
            return _Watched(self._draw, f"{owner.__name__}.{method.__name__}", method)
        return method


class Chance:
    """Watches `time`, `datetime`, `random`, `secrets` and `uuid`. Each draw is one `Io`."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._seed: Json = None
        self._unrecorded: dict[str, float] = {}
        """Each counter's last reading outside any step, as at import."""

    def watch(self) -> None:
        clocks: dict[str, _Draw] = {
            **dict.fromkeys(_COUNTERS, self._count),
            **dict.fromkeys(_CALENDARS, self._calendar),
        }
        randoms: dict[str, _Draw] = {
            **dict.fromkeys(_NUMBERS, self._number),
            **dict.fromkeys(_PICKS, self._pick),
            "seed": self._reseed,
        }
        tokens: dict[str, _Draw] = {
            **dict.fromkeys(("token_hex", "token_urlsafe", "randbelow"), self._number),
            "choice": self._pick,
        }
        _watch_module(time, clocks)
        for kind, names in ((datetime.date, ["today"]), (datetime.datetime, ["now", "utcnow"])):
            [members] = gc.get_referents(vars(kind))  # A built-in class takes no assignment.
            members |= {name: _ClassMethod(self._date, members[name]) for name in names}
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        when_imported("random", functools.partial(_watch_module, draws=randoms))
        when_imported("secrets", functools.partial(_watch_module, draws=tokens))
        when_imported("uuid", self._watch_uuid)

    def _watch_uuid(self, module: ModuleType) -> None:
        make = module.uuid4

        @functools.wraps(make)
        def uuid4() -> Any:
            # A script's variables are made again by catching up, and must have the same ids.
            if self._boundary.sink.script and sys._getframe(1).f_globals is not globals():
                return self._uuid("uuid.uuid4 of a library", make)
            made = make()
            self._boundary.note_generated(str(made))
            return made

        vars(module)["uuid4"] = uuid4
        names = vars(module).keys() & {"uuid1", "uuid4", "uuid6", "uuid7"}
        _watch_module(module, dict.fromkeys(names, self._uuid))

    def _value(self, name: str, given: Json, fresh: Json) -> Json:
        """Returns the recorded value if there is one to use, and else records the fresh one."""
        call = self._boundary.begin(Io("chance", name, given))
        self._boundary.finish(call, {"value": fresh})
        if name.startswith(("time", "date")):
            if not call.is_served and (not call.id or self._boundary.sink.guard.is_dry):
                self._note_fresh_clock(name)
        elif not call.id and isinstance(fresh, str):
            self._boundary.note_generated(fresh)
        return call.response["value"] if call.is_served else fresh

    def _note_fresh_clock(self, name: str) -> None:
        if not name.startswith(("time.monotonic", "time.perf_counter")):
            self._boundary.note_generated(FRESH_CLOCK)

    def _uuid(self, name: str, real: Any, *arguments: Any, **options: Any) -> Any:
        fresh = real(*arguments, **options)
        value = self._value(name, None, str(fresh))
        return fresh if value == str(fresh) else type(fresh)(value)

    def _number(self, name: str, real: Any, *arguments: Any, **options: Any) -> Any:
        fresh = real(*arguments, **options)
        if plain(fresh) is not fresh:
            return fresh
        return self._value(name, plain([self._seed, *arguments, *options.items()]), fresh)

    def _reseed(self, name: str, real: Any, *arguments: Any, **options: Any) -> None:
        self._seed = plain([*arguments, *options.values()])
        real(*arguments, **options)

    def _pick(self, name: str, real: Any, *arguments: Any, **options: Any) -> Any:
        """Records a choice, a sample or a shuffle by the positions that it picks.

        Picking positions takes the same numbers from the generator as picking the items would.
        """
        items = arguments[0] if arguments else None
        shuffles = name.endswith("shuffle")
        is_small = isinstance(items, list if shuffles else Sequence) and len(items) <= _MAX_PICKED
        if not (is_small and items and options.get("k", 0) <= _MAX_PICKED):
            return real(*arguments, **options)
        positions = list(range(len(items)))
        fresh = real(positions, *arguments[1:], **options)
        given = plain([self._seed, len(items), *arguments[1:], *options.items()])
        picked = self._value(name, given, positions if shuffles else fresh)
        chosen = items[picked] if isinstance(picked, int) else [items[each] for each in picked]
        if shuffles:
            items[:] = chosen
            return None
        return chosen

    def _count(self, name: str, real: Any) -> Any:
        fresh = real()
        if not self._boundary.location():
            self._unrecorded[name] = fresh
            self._note_fresh_clock(name)
            return fresh
        # A clock must not jump: not past its last recording, nor to before the import's reading.
        offsets = pending_here().clock_offsets
        value = self._value(name, None, fresh + offsets.get(name, 0))
        if value < self._unrecorded.get(name, value):
            return fresh
        if value != fresh:
            offsets[name] = value - fresh
        return value

    def _calendar(self, name: str, real: Any, *arguments: Any) -> Any:
        fresh = real(*arguments)
        if len(arguments) > _CALENDARS[real.__name__]:
            return fresh
        shown = plain(fresh)
        value = self._value(name, list(arguments), shown)
        return fresh if value == shown else type(fresh)(value)

    def _date(self, name: str, real: Any, *arguments: Any, **options: Any) -> Any:
        fresh = real(*arguments, **options)
        zone = getattr(fresh, "tzinfo", None)
        value = self._value(name, zone and str(zone), fresh.isoformat())
        if value == fresh.isoformat():
            return fresh
        recorded = type(fresh).fromisoformat(value)
        return recorded.astimezone(zone) if zone else recorded


def _watch_module(module: ModuleType, draws: dict[str, _Draw]) -> None:
    members = {name: _ModuleMember(draw, module, name) for name, draw in draws.items()}
    module.__class__ = type("module", (ModuleType,), members)
