"""Finds what a graph's steps can reach, from the names in the user's code that the graph holds."""

import gc
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
)
from typing import Any

from graphdebug.core.values import ATOMS
from graphdebug.engines.support.contents import (
    container_base,
    contents_of,
    is_users_class,
    is_users_module,
    namespace_of,
)
from graphdebug.engines.support.imports import possible_users_modules
from graphdebug.engines.support.sources import is_users

# Each of these leads to a whole module's globals. A set's order differs between processes.
_NOT_ENTERED = frozenset({FrameType, GeneratorType, CoroutineType, AsyncGeneratorType, CodeType})
_WORKER = __name__.rpartition(".rewinding")[0]


class Reach:
    """Walks from the engine to the user's functions, and on to the values that they name."""

    def __init__(self, root: object) -> None:
        self.names: set[str] = set()
        """The names and the texts in the code that was reached."""
        self.names_by_function: list[frozenset[str]] = []
        self.named: set[int] = set()
        """The ids of the values that such code names."""
        self.reached: dict[int, Any] = {}
        self.own: list[Any] = []
        """The user's functions, classes and instances that were reached, in a stable order."""
        self._waiting: deque[Any] = deque([root])
        self._by_name: defaultdict[str, list[Any]] = defaultdict(list)
        """The attributes and the modules that no code has named yet."""
        self.add_modules(filter(is_users_module, possible_users_modules()))

    def add_modules(self, modules: Iterable[ModuleType]) -> None:
        for module in modules:  # A function may import it.
            self._offer(module.__name__.rpartition(".")[2], module)
            self._offer(module.__name__, module)
        while self._waiting:
            value = self._waiting.popleft()
            if id(value) not in self.reached:
                self.reached[id(value)] = value
                self._enter(value)

    def _enter(self, value: Any) -> None:
        kind = type(value)
        if kind is FunctionType and is_users(value.__code__.co_filename):
            self._enter_function(value)
        elif issubclass(kind, ModuleType):
            if is_users_module(value):
                self._offer_attributes(value)
        elif issubclass(kind, type):
            if is_users_class(value):
                self._enter_class(value)
        elif is_users_class(kind):
            self.own.append(value)
            self._waiting.append(kind)
            self._offer_attributes(value)
            if container_base(kind) or issubclass(kind, tuple):
                self._follow(value)
        elif not _is_dead_end(value):
            self._follow(value)

    def _enter_function(self, function: FunctionType) -> None:
        names = frozenset(_names_in(function.__code__))
        self.own.append(function)
        self.names_by_function.append(names)
        for name in sorted(names):
            if name in function.__globals__:
                self._take(function.__globals__[name])
            if name not in self.names:
                self.names.add(name)
                for value in self._by_name.pop(name, ()):
                    self._take(value)
        for cell in function.__closure__ or ():
            for value in (cell, *gc.get_referents(cell)):
                self._take(value)
        self._waiting += (function.__defaults__, function.__kwdefaults__, vars(function))

    def _enter_class(self, kind: type) -> None:
        self.own.append(kind)
        self._waiting += kind.__bases__
        for name, member in namespace_of(kind).items():
            if hasattr(type(member), "__get__"):  # A library may call any method.
                self._waiting.append(member)
            else:
                self._offer(name, member)

    def _follow(self, value: object) -> None:
        self._waiting += filter(gc.is_tracked, gc.get_referents(value))

    def _offer_attributes(self, holder: object) -> None:
        for name, value in contents_of(holder).attributes.items():
            self._offer(name, value)

    def _offer(self, name: str, value: object) -> None:
        """Follows `value` if some code has named it, or else keeps it until some code does."""
        if name in self.names:
            self._take(value)
        elif type(value) not in ATOMS:
            self._by_name[name].append(value)

    def _take(self, value: object) -> None:
        self.named.add(id(value))
        self._waiting.append(value)


def _is_dead_end(value: Any) -> bool:
    kind = type(value)
    if kind is dict:
        return "__spec__" in value
    return kind in _NOT_ENTERED or kind is set or str(kind.__module__).startswith(_WORKER)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from code.co_freevars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant
