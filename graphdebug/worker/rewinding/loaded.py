"""The objects in the user's modules as they were imported, each with an address.

An address, such as `bank.ACCOUNTS['ada'].entries`, names the same object in every worker.
"""

import enum
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from graphdebug.core.values import ATOMS
from graphdebug.engines.support.contents import (
    Contents,
    container_base,
    contents_of,
    is_mutable_data,
    is_plain_class,
    is_users_class,
    is_users_module,
    namespace_of,
)
from graphdebug.engines.support.imports import possible_users_modules
from graphdebug.engines.support.plain import is_message
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.rewinding.reach import Reach
from graphdebug.worker.rewinding.watch import ChangeDetector

_SMALL = 200
"""A variable of up to this many values is watched even if no code seems to reach it."""
_MAX_LISTED = 50
_CONTEXT = "<context>"
_CODE = (type, CellType, ModuleType, BuiltinFunctionType, MethodType)
_STATELESS = (
    *("typing", "typing_extensions", "types", "__future__", "re", "logging", "enum", "operator"),
    *("datetime", "zoneinfo", "decimal", "fractions", "uuid", "pathlib", "ipaddress"),
)


class ObjectPlace(NamedTuple):
    """Where an imported object is held."""

    address: str
    variable: tuple[str, ...]
    """The path of the module, class or variable that is the object, or that holds it."""
    is_in_list: bool = False
    is_named: bool = False
    """True if the steps' code names it, or the container that it is in."""


class LoadedObjects:
    """Keeps an address and a shallow copy of each object that is reached or is small."""

    def __init__(self, engine: object, context: object) -> None:
        self.places: dict[int, ObjectPlace] = {}
        """By the object's id."""
        self.objects: dict[str, Any] = {}
        """By address. An object that is held twice has two."""
        self.contents: dict[int, Contents] = {}
        """What each watched object held, by its id."""
        self.libraries: list[str] = []
        """The names of the libraries' objects that steps use. They are not rewound."""
        self.watch = ChangeDetector(self._read)
        self.reach = Reach(engine)
        self._own_seen = 0
        self._counts: Counter[tuple[str, str]] = Counter()
        self._too_large: list[tuple[Any, ObjectPlace]] = []
        """The large variables that no code seems to reach, which are not watched."""
        modules = [each for each in possible_users_modules() if is_users_module(each)]
        # An object belongs to the first module that has it. Python lists each as its import ends,
        # but the target, which it did not import itself, as that begins.
        modules.sort(key=lambda module: not hasattr(module.__spec__, "_initializing"))
        self._add([*map(_as_root, modules), (context, ObjectPlace(_CONTEXT, (_CONTEXT,)))])
        self._add_unnamed()

    def add_module(self, module: ModuleType) -> None:
        """Takes in a module that was imported late."""
        self.reach.add_modules([module])
        reached = [each for each in self._too_large if id(each[0]) in self.reach.reached]
        self._add([_as_root(module), *reached])
        self._add_unnamed()

    def add_variable(self, name: str, value: object) -> None:
        """Watches a value whatever its size, though no code seems to reach it."""
        if id(value) not in self.contents:
            self._add([(value, ObjectPlace(name, tuple(name.split("."))))])

    def accept_change(self, value: object) -> None:
        """Counts an object's present contents as those that it was loaded with."""
        contents = self.contents[id(value)] = self.watch.seen[id(value)]
        self._add(self._children(value, self.places[id(value)], contents))

    def _add_unnamed(self) -> None:
        """Adds what only the graph holds, such as a closure or a node that is an object."""
        own, self._own_seen = self.reach.own[self._own_seen :], len(self.reach.own)
        for value in own:
            if id(value) not in self.contents:
                named = value if type(value) is FunctionType or _is_class(value) else type(value)
                module = _name_of(sys.modules.get(named.__module__))
                name = named.__qualname__.replace(".<locals>", "")
                if named is not value:
                    name += "()"
                count = self._counts[module, name] = self._counts[module, name] + 1
                is_taken = count > 1 or f"{module}.{name}" in self.objects
                variable = (*module.split("."), f"{name}#{count}" if is_taken else name)
                self._add([(value, ObjectPlace(".".join(variable), variable))])

    def _add(self, roots: Iterable[tuple[Any, ObjectPlace]]) -> None:
        # A place in a list may change with the data, so any other address is preferred.
        queue: deque[tuple[Any, ObjectPlace]] = deque(roots)
        in_lists: deque[tuple[Any, ObjectPlace]] = deque()
        entered: set[int] = set()
        while queue or in_lists:
            value, place = (queue or in_lists).popleft()
            if type(value) in ATOMS:
                continue
            self.objects.setdefault(place.address, value)
            if id(value) in self.contents or id(value) in entered:
                continue
            entered.add(id(value))
            if contents := self._take_in(value, place):
                for child, inner in self._children(value, place, contents):
                    (in_lists if inner.is_in_list else queue).append((child, inner))

    def _take_in(self, value: Any, place: ObjectPlace) -> Contents | None:
        """Notes an object's place, and watches it if it is data. Returns its contents to follow."""
        if issubclass(type(value), tuple | frozenset):
            return Contents({})
        if not is_value(value):
            self.places[id(value)] = place
        if not is_mutable_data(type(value)) or not self._is_watched(value):
            self._note_library(value, place)
        if not self._is_watched(value):
            return None
        contents = self.contents[id(value)] = self.watch.add(value)
        return contents

    def _children(
        self, value: Any, place: ObjectPlace, contents: Contents
    ) -> Iterator[tuple[Any, ObjectPlace]]:
        address, variable, is_in_list, is_named = place
        is_namespace = issubclass(type(value), ModuleType | type | FunctionType)
        for name, child in (contents.attributes | _captured_by(value)).items():
            if type(child) in ATOMS or issubclass(type(child), ModuleType):
                continue
            inner = ObjectPlace(
                f"{address}.{name}",
                (*variable, name) if is_namespace else variable,
                is_in_list,
                id(child) in self.reach.named,
            )
            if is_in_list or id(child) in self.reach.reached or not _has_over(child, _SMALL):
                yield child, inner
            else:
                self._too_large.append((child, inner))
                self.places.setdefault(id(child), inner)
                self.objects.setdefault(inner.address, child)
        items = tuple.__iter__(value) if issubclass(type(value), tuple) else contents.items or ()
        is_in_list |= type(items) is list
        for index, key in enumerate(items):
            child = items[key] if type(items) is dict else key
            if type(child) not in ATOMS:
                label = key_label(key, index) if type(items) is dict else index
                yield child, ObjectPlace(f"{address}[{label}]", variable, is_in_list, is_named)

    def _is_watched(self, value: Any) -> bool:
        kind = type(value)
        if kind is FunctionType:
            return id(value) in self.reach.reached and is_users(value.__code__.co_filename)
        if issubclass(kind, ModuleType | type):
            return is_users_class(value) if _is_class(value) else is_users_module(value)
        is_data = is_users_class(kind) or is_plain_class(kind) or is_message(value)
        return kind is CellType or (is_data and not is_value(value))

    def _read(self, value: Any) -> Contents:
        """Returns an object's contents. Of a library's subclass, only the attributes in use."""
        contents = contents_of(value)
        kind = value if _is_class(value) else type(value)
        if is_mutable_data(type(value)) or not is_users_class(kind):
            return contents
        if _is_class(value) and is_plain_class(kind):
            return contents
        names = self.reach.names
        return contents._replace(
            attributes={name: each for name, each in contents.attributes.items() if name in names}
        )

    def _note_library(self, value: Any, place: ObjectPlace) -> None:
        is_code = issubclass(type(value), _CODE)
        has_state = not (is_code or _is_stateless(type(value)))
        if place.is_named and has_state and place.variable != (_CONTEXT,):
            name = ".".join(place.variable) if place.is_in_list else shown_address(place.address)
            if name not in self.libraries and len(self.libraries) < _MAX_LISTED:
                self.libraries.append(name)


def key_label(key: object, index: int) -> str:
    """Returns a dict's key as an address spells it: its repr if that is stable, or its position."""
    parts = key if type(key) is tuple else (key,)
    is_stable = all(type(each) in ATOMS or is_value(each) for each in parts)
    return repr(key) if is_stable else f"#{index}"


def shown_address(address: str) -> str:
    return address.replace(".cell_contents", "")


def _has_over(root: object, limit: int) -> bool:
    """Returns True if `root` holds over `limit` values, at any depth. It looks at no more."""
    waiting, seen = [root], set()
    while waiting:
        value: Any = waiting.pop()
        kind = type(value)
        base = container_base(kind) or (tuple if issubclass(kind, tuple) else None)
        if id(value) in seen or not (base or is_mutable_data(kind) or is_users_class(kind)):
            continue
        seen.add(id(value))
        limit -= len(namespace_of(value)) + (base.__len__(value) if base else 0)
        if limit < 0:
            return True
        waiting += tuple.__iter__(value) if base is tuple else contents_of(value).values()
    return False


def _as_root(module: ModuleType) -> tuple[ModuleType, ObjectPlace]:
    name = _name_of(module)
    return module, ObjectPlace(name, tuple(name.split(".")))


def _name_of(module: object) -> str:
    """Returns a module's name. A script goes by its file's name, unless a module has that."""
    name = str(getattr(module, "__name__", ""))
    stem = Path(getattr(module, "__file__", name)).stem if name == "__main__" else name
    return stem if sys.modules.get(stem, module) is module else name


def _captured_by(function: Any) -> dict[str, Any]:
    """Returns a function's cells and its default arguments, by name."""
    if type(function) is not FunctionType:
        return {}
    code = function.__code__
    parameters = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells.pop("__classdict__", None)  # From Python 3.14, annotations keep their class's namespace.
    return defaults | (function.__kwdefaults__ or {}) | cells


def _is_class(value: object) -> bool:
    return issubclass(type(value), type)


def is_value(value: object) -> bool:
    """Returns True for what can't change and is stored as it is, such as a date."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    return issubclass(kind, enum.Enum) or package in ("datetime", "decimal", "uuid", "pathlib")


def _is_stateless(kind: type) -> bool:
    is_descriptor = kind.__module__ == "builtins" and hasattr(kind, "__get__")
    package = str(kind.__module__).partition(".")[0]
    return kind is object or is_descriptor or package in _STATELESS or issubclass(kind, enum.Enum)
