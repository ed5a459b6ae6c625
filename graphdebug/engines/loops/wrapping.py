"""Finds the user's hooks in a framework's objects, and sends their calls through the turn.

Frameworks call the user's functions from too many places to list, so this wraps them where they are
held. Outside a turn, a wrapper only calls its function.
"""

import contextlib
import functools
import inspect
import weakref
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from graphdebug.engines.loops.hooks import HookCall, current_place
from graphdebug.engines.loops.turn import current_turn
from graphdebug.engines.support.contents import is_users_class
from graphdebug.engines.support.sources import is_users, named_by

_wrappers = weakref.WeakSet[FunctionType]()


@dataclass(frozen=True, slots=True)
class HookFinder:
    package: str
    """The framework's top-level module. Only its objects and closures are searched."""
    bases: tuple[type, ...]
    """The classes whose methods the user overrides with hooks."""
    skipped: Collection[str] = ()
    """The attributes that hold a tool's or a model's code, each as `name` or `Class.name`."""
    protected: Collection[str] = ()
    """The methods of `bases` that are hooks although their names start with an underscore."""
    _searched: set[type] = field(default_factory=set)
    """The libraries' subclasses. Each is searched once, as a framework has very many methods."""

    def wrap_hooks(self, *roots: Any) -> None:
        """Wraps the methods of the user's subclasses, and each function that `roots` lead to."""
        found = set()
        for base in self.bases:
            names = [name for name in vars(base) if not name.startswith("_")]
            for kind in _subclasses_of(base) - self._searched:
                for name in (*names, *self.protected):
                    _wrap_method(kind, name)
                found.add(kind)
        self._searched.update(each for each in found if not is_users_class(each))
        self._wrapped(list(roots), "", {})

    def _wrapped(self, value: Any, name: str, seen: dict[int, Any]) -> Any:
        """Wraps the hooks inside `value`, and returns `value` or the wrapper that replaces it."""
        if type(value) in (FunctionType, MethodType):
            # A hook may run an agent. Wrapping that agent's hooks then would look like its doing.
            for each in filter(self._is_frameworks_object, named_by(value)):
                self._wrapped(each, "", seen)
        if type(value) is MethodType:
            function = _wrapper_for(value.__func__, name, is_method=True)
            return value if function is value.__func__ else MethodType(function, value.__self__)
        if (wrapper := _wrapper_for(value, name, is_method=False)) is not value:
            return wrapper
        if type(value) is functools.partial:
            parts = (value.func, value.args, value.keywords)
            new = self._wrapped(parts, name, seen)
            return value if new is parts else functools.partial(new[0], *new[1], **new[2])
        if type(value) is tuple:
            items = tuple(self._wrapped(each, name, seen) for each in value)
            return value if all(a is b for a, b in zip(items, value, strict=True)) else items
        if id(value) not in seen:
            seen[id(value)] = value
            for held, label, put in self._held_by(value, name):
                if (new := self._wrapped(held, label, seen)) is not held:
                    put(new)
        return value

    def _held_by(self, value: Any, name: str) -> Iterator[tuple[Any, str, Callable[[Any], None]]]:
        """Yields each part of `value`, with a name for it and a function that replaces it."""
        kind = type(value)
        if kind is list or kind is dict:
            for key, item in list(value.items() if kind is dict else enumerate(value)):
                yield item, name, functools.partial(value.__setitem__, key)
        elif kind is FunctionType and self._is_frameworks(value.__globals__.get("__name__")):
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            for label, cell in cells:
                put = functools.partial(setattr, cell, "cell_contents")
                with contextlib.suppress(ValueError):  # The cell is empty.
                    yield cell.cell_contents, label, put
        elif self._is_frameworks_object(value):
            if issubclass(kind, self.bases) and not self._is_frameworks(kind.__module__):
                return  # What a hook's own object holds is that hook's business.
            fields = dict(getattr(value, "__dict__", ()))
            owner = next(filter(None, map(fields.get, ("name", "tool_name"))), "")
            for key, item in fields.items():
                names = {key, *(f"{each.__name__}.{key}" for each in kind.__mro__)}
                if names.isdisjoint(self.skipped):
                    yield item, f"{owner}.{key}", functools.partial(object.__setattr__, value, key)
        elif callable(value):
            _wrap_method(kind, "__call__")

    def _is_frameworks_object(self, value: Any) -> bool:
        return any(self._is_frameworks(each.__module__) for each in type(value).__mro__)

    def _is_frameworks(self, module: object) -> bool:
        return str(module).partition(".")[0] == self.package


def watch_methods(kind: type, names: Collection[str], on_call: Any = None) -> None:
    """Watches methods that change a run's private state. A hook that calls one must run again.

    `on_call` gets the method's name, and then its arguments as a tuple and a dict.
    """

    def watch(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(*given: Any, **named: Any) -> Any:
            current_place.get().run_hooks_again()
            if on_call:
                on_call(name, given, named)
            return method(*given, **named)

        return watched

    for name in vars(kind).keys() & names:
        setattr(kind, name, watch(name, getattr(kind, name)))


def _subclasses_of(base: type) -> set[type]:
    children: list[type] = type.__subclasses__(base)
    return set(children).union(*map(_subclasses_of, children))


def _wrap_method(kind: type, name: str) -> None:
    method = next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)
    if (wrapper := _wrapper_for(method, name, is_method=True)) is not method:
        setattr(kind, name, wrapper)


def _wrapper_for(function: Any, name: str, *, is_method: bool) -> Any:
    """Returns `function` itself unless it is one of the user's that has no wrapper yet."""
    if type(function) is not FunctionType or function in _wrappers:
        return function
    source = inspect.unwrap(function)
    if type(source) is not FunctionType or not is_users(source.__code__.co_filename):
        return function
    if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
        return function

    def call(*given: Any, **named: Any) -> Any:
        if not (turn := current_turn()):
            return function(*given, **named)
        arguments: dict[Any, Any] = dict(enumerate(given)) | named
        return turn.hook(HookCall(f"{name} {source.__qualname__}", function, arguments, is_method))

    async def call_and_await(*given: Any, **named: Any) -> Any:
        result = call(*given, **named)
        return await result if inspect.isawaitable(result) else result

    is_async = inspect.iscoroutinefunction(function)
    wrapper: Any = functools.wraps(function)(call_and_await if is_async else call)
    _wrappers.add(wrapper)
    return wrapper
