"""Stores the outcome of each hook in a turn, and ends the hook with it when catching up.

A hook's record has:

- `at`, the number of entries that the journal had when the hook ended;
- `awaits`, whether it gave an awaitable;
- `parts`, one for each time that it gave control back. A part has its `changes` to what the hook
  was given, and `context` if that changed. It `ends` as the hook `returned`, `raised`, or
  `continued` into the handler that it wraps, with its `outcome`.

A hook that has not ended, or that left behind what can't be stored, has no record and runs again.
"""

import contextlib
import contextvars
import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from graphdebug.core.values import Json, digest_of
from graphdebug.engines.base import Unstorable
from graphdebug.engines.loops.context import SharedContext
from graphdebug.engines.loops.given import Given, GivenAgain
from graphdebug.engines.loops.journal import Journal
from graphdebug.engines.support.contents import is_users_class


@dataclass(frozen=True, slots=True)
class HookCall:
    """One call of a hook: a function of the user's that a framework calls, other than a tool."""

    name: str
    function: Callable[..., Any]
    arguments: dict[int | str, Any]
    """By position, and then by keyword."""
    is_method: bool

    @property
    def label(self) -> list[str]:
        """Names this call apart from the hook's calls for other tools, which begin in any order."""
        label: list[Any] = [self.name]
        for each in self.arguments.values():
            fields = getattr(each, "__dict__", {})
            # A tool's guardrail gets one object, which holds the call's context.
            fields = {**getattr(fields.get("context"), "__dict__", {}), **fields}
            label += [each, fields.get("tool_call_id"), fields.get("name")]
        return [each for each in label if type(each) is str]

    @property
    def handler(self) -> Any:
        """The function that a wrapping hook calls to go on with the run, or else None."""
        last = next(reversed(self.arguments.values()), None)
        return last if isinstance(last, FunctionType | MethodType | functools.partial) else None

    @property
    def reads_a_stream(self) -> bool:
        return any(isinstance(each, AsyncIterator) for each in self.arguments.values())

    @property
    def globals(self) -> dict[str, Any]:
        names: dict[str, Any] = inspect.unwrap(self.function).__globals__
        return names

    def reaches(self, inner: Any) -> tuple[dict[Any, Any], dict[str, Any]]:
        """Returns the objects that the hook can change: its arguments, and its own variables.

        `inner` is the outcome of its handler, and counts as an argument.
        """
        source, names = inspect.unwrap(self.function), self.globals
        arguments = {**self.arguments, "<inner>": inner}
        own = dict(zip(source.__code__.co_freevars, source.__closure__ or (), strict=True))
        # The worker rewinds the user's own globals, but not an agent.
        own |= {
            name: names[name] for name in source.__code__.co_names if _is_agent(names.get(name))
        }
        if self.is_method:
            own["<self>"] = arguments.pop(0)
        return arguments, own

    def run(self, handler: Any = None) -> Any:
        """Calls the hook, with `handler` in place of its own."""
        arguments = dict(self.arguments)
        if handler and self.handler:
            arguments[next(reversed(arguments))] = handler
        named = {key: each for key, each in arguments.items() if isinstance(key, str)}
        return self.function(*(arguments[key] for key in arguments if key not in named), **named)


def _is_agent(value: Any) -> bool:
    """Returns True for a library's dataclass, as an agent and its tools are."""
    kind = type(value)
    return dataclasses.is_dataclass(kind) and not is_users_class(kind)


class Place(NamedTuple):
    """The tool or the hook that some code runs in."""

    id: str = ""
    hooks: tuple["HookRecorder", ...] = ()
    """The hooks around it."""

    def run_hooks_again(self) -> None:
        """Marks the hooks around this place as unrecordable, so that catching up runs them."""
        for each in self.hooks:
            each.can_be_stored = False


_TOP = Place()
current_place = contextvars.ContextVar("graphdebug_place", default=_TOP)


@contextlib.contextmanager
def at_place(place: Place) -> Iterator[None]:
    token = current_place.set(place)
    try:
        yield
    finally:
        current_place.reset(token)


class Hooks:
    """The hooks of one turn. Each is run and recorded, or else ended from its record."""

    def __init__(
        self, journal: Journal, shared: SharedContext, on_skip: Callable[[], None]
    ) -> None:
        self.journal, self.shared, self._on_skip = journal, shared, on_skip
        self.is_catching_up = False
        self.running: set[HookRecorder] = set()
        self.recent: set[str] = set()
        """The ids of the hooks that have really run since the last checkpoint."""
        self._replies = Counter[str]()
        self._calls = Counter[str]()

    def place_for(self, label: Json) -> Place:
        """Returns the place inside a call. It is the same each time that the turn is run."""
        outer = current_place.get()
        # Counting anew after each reply keeps later calls apart from a model's failed attempts.
        name = digest_of([outer.id, self._replies[outer.id], label])[:12]
        self._calls[name] += 1
        return Place(f"{name}.{self._calls[name]}", outer.hooks)

    def note_checkpoint(self) -> None:
        self.recent = {each.id for each in list(self.running)}

    def have_all_returned(self) -> bool:
        """Returns True if each of the recent hooks has a record, and none has raised."""
        records = map(self.journal.hooks.get, self.recent)
        return all(each and each["parts"][-1]["ends"] == "returned" for each in records)

    def note_step(self, *, is_reply: bool) -> None:
        """Notes that a model call or a tool call has ended."""
        place = current_place.get()
        if is_reply:
            self._replies[place.id] += 1
        for each in self.running.difference(place.hooks):
            each.overlaps_a_step = True

    def call(self, call: HookCall) -> Any:
        """Runs a hook, or repeats its record. The result may be an awaitable."""
        place = self.place_for(call.label)
        if record := self.journal.hooks.get(place.id):
            try:
                first = self._redo(call, record["parts"][0], None)
            except Exception:
                pass  # The record does not fit today's code.
            else:
                self.journal.skip_inside(place.id)
                self._on_skip()
                if record["awaits"]:
                    return self._recall(call, record["parts"], first)
                return _end_as(record["parts"][0], first)
        self.recent.add(place.id)
        return HookRecorder(self, call, place).run()

    async def _recall(self, call: HookCall, parts: list[Json], outcome: Any) -> Any:
        for part in parts[1:]:
            try:
                inner = await call.handler(*outcome[0], **outcome[1])
            except Exception as error:
                inner = error
            outcome = self._redo(call, part, inner)
        return _end_as(parts[-1], outcome)

    def _redo(self, call: HookCall, part: Json, inner: Any) -> Any:
        outcome = GivenAgain(*call.reaches(inner)).redo(part["changes"], part["outcome"])
        if "context" in part and self.is_catching_up:
            self.shared.restore(part["context"])
        return outcome


class HookRecorder:
    """Runs a hook, and adds its record to the journal."""

    def __init__(self, hooks: Hooks, call: HookCall, place: Place) -> None:
        self.id = place.id
        self.can_be_stored = not call.reads_a_stream
        self.overlaps_a_step = False
        """True if a step outside the hook has ended meanwhile, and so changed the run's objects."""
        self._hooks, self._call = hooks, call
        self._outer, self._place = current_place.get(), Place(place.id, (*place.hooks, self))
        self._parts: list[Json] = []
        self._is_in_handler = False

    def run(self) -> Any:
        self._begin_part(None)
        with self._running(awaits=False):
            result = self._call.run(self._continue)
        if inspect.isawaitable(result):
            return self._awaited(result)
        self._end("returned", result, awaits=False)
        return result

    async def _awaited(self, pending: Awaitable[Any]) -> Any:
        self._variables = _context_variables()  # This may be another task than the call's.
        with self._running(awaits=True):
            result = await pending
        self._end("returned", result, awaits=True)
        return result

    @contextlib.contextmanager
    def _running(self, *, awaits: bool) -> Iterator[None]:
        self._hooks.running.add(self)
        try:
            with at_place(self._place):
                yield
        except Exception as error:
            self._end("raised", error, awaits=awaits)
            raise
        finally:
            self._hooks.running.discard(self)

    async def _continue(self, *given: Any, **named: Any) -> Any:
        """Stands in for the hook's handler, to keep the handler's changes out of the record."""
        self._end_part("continued", (given, named))
        self._is_in_handler = True
        inner = None
        try:
            with at_place(self._outer):
                inner = await self._call.handler(*given, **named)
            return inner
        except Exception as error:
            inner = error
            raise
        finally:
            self._is_in_handler = False
            self._begin_part(inner)

    def _begin_part(self, inner: Any) -> None:
        shared = self._hooks.shared
        self._inner, self._context, self.overlaps_a_step = inner, None, False
        self._given = Given(*self._call.reaches(inner), shared.value)
        self._variables, self._kept = _context_variables(), self._kept_elsewhere()
        with contextlib.suppress(Unstorable):
            self._context = shared.encode()

    def _end_part(self, ends: str, outcome: Any) -> None:
        # The journal forgets a model's failed attempt, so a second try has nothing to follow.
        is_retry = ends == "continued" and isinstance(self._inner, Exception)
        if is_retry or self._is_in_handler or not _is_same(self._variables, _context_variables()):
            self.can_be_stored = False
        if not self.can_be_stored:
            return
        try:
            part: Json = {
                "ends": ends,
                "changes": self._given.changes(only_own=self.overlaps_a_step),
            }
            part["outcome"] = self._given.encode(outcome)
            if (context := self._hooks.shared.encode()) != self._context:
                part["context"] = context
            for key, value in self._kept_elsewhere().items():
                if value is not self._kept.get(key):
                    Given().encode(value)  # A client that it opened would be missing.
            self._parts.append(part)
        except Unstorable:
            self.can_be_stored = False

    def _end(self, ends: str, outcome: Any, *, awaits: bool) -> None:
        self._end_part(ends, outcome)
        if self.can_be_stored:
            journal = self._hooks.journal
            journal.hooks[self.id] = {
                "at": journal.position,
                "awaits": awaits,
                "parts": self._parts,
            }

    def _kept_elsewhere(self) -> dict[Any, Any]:
        """Returns the globals and the context's fields. A checkpoint has those that are data."""
        context = self._hooks.shared.value
        fields = context if isinstance(context, dict) else getattr(context, "__dict__", {})
        return self._call.globals | {("context", name): each for name, each in fields.items()}


def _end_as(part: Json, outcome: Any) -> Any:
    if part["ends"] == "raised":
        raise outcome
    return outcome


def _context_variables() -> dict[Any, Any]:
    variables = contextvars.copy_context().items()
    return {key: value for key, value in variables if not key.name.startswith("graphdebug")}


def _is_same(before: dict[Any, Any], now: dict[Any, Any]) -> bool:
    return before.keys() == now.keys() and all(now[key] is before[key] for key in now)
