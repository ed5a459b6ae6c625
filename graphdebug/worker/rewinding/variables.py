"""Reads and sets one global that `--rewind` names, as JSON."""

import dataclasses
import importlib
import importlib.util
import sys
from collections import deque
from types import ModuleType
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing
from graphdebug.core.values import Json, same
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.codec import Codec, check_repeats
from graphdebug.engines.support.contents import is_users_class, is_users_module
from graphdebug.engines.support.mutations import fingerprint
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import is_users


class Variable:
    def __init__(self, name: str) -> None:
        """Raises UsageError unless `name` is a variable in one of the user's modules."""
        self.name = name
        self._codec = Codec()
        self._module, self._path = module_of(name)
        self._fingerprint: object = None
        self._stored = self._shown = None
        self._holder()

    @property
    def whole(self) -> Any:
        return getattr(self._holder(), self._path[-1])

    @property
    def value(self) -> Any:
        """The value itself, or for an instance of an ordinary class, its attributes."""
        return vars(self.whole) if _is_ordinary(self.whole) else self.whole

    def read(self) -> tuple[Json, Json]:
        """Returns the value as it is stored and as it is shown. Raises UsageError if it can't."""
        value = self.value
        try:
            check_repeats(value)  # Its fingerprint would write each repeat out.
            if (now := fingerprint(value)) != self._fingerprint:
                self._stored, self._shown = self._codec.encode(value), plain(value)
                self._fingerprint = now
        except Unstorable as error:
            raise UsageError(
                f"--rewind can't store {self.name}, as it holds a {error}."
                " Keep plain data, dataclasses or pydantic models in it, or name a part of it"
            ) from None
        return self._stored, self._shown

    def restore(self, stored: Json) -> None:
        try:
            is_unchanged = same(self.read()[0], stored)
        except UsageError:
            is_unchanged = False
        if not is_unchanged:
            self.set(self._codec.decode(stored))

    def set(self, new: Any) -> None:
        """Sets the variable. A container is refilled, as others may have imported it by name."""
        old = self.value
        if type(old) is not type(new):
            setattr(self._holder(), self._path[-1], new)
        elif isinstance(old, dict):
            _refill(old, new)
        elif isinstance(old, list | deque | bytearray):
            old.clear()
            old.extend(new)
        elif isinstance(old, set):
            old.clear()
            old.update(new)
        elif hasattr(old, "__pydantic_fields_set__") and not old.model_config.get("frozen"):
            old.__setstate__(new.__getstate__())
        elif dataclasses.is_dataclass(old) and not _is_frozen(old):
            for field in dataclasses.fields(old):
                object.__setattr__(old, field.name, getattr(new, field.name))
        else:
            setattr(self._holder(), self._path[-1], new)

    def _holder(self) -> Any:
        value: Any = self._module
        for part in self._path:
            if not (value is self._module or is_users_object(value)) or not hasattr(value, part):
                known = [name for name, each in variables_of(value) if not name.startswith("_")]
                way_out = f"It has {listing(known)}" if known else "Name a global"
                raise UsageError(f"--rewind {self.name}: there is no variable {part}. {way_out}")
            holder, value = value, getattr(value, part)
        if callable(value) or isinstance(value, ModuleType):
            raise UsageError(f"--rewind {self.name} is code, not data. Name a variable")
        return holder


def is_users_object(value: Any) -> bool:
    """Returns True for one of the user's classes, and for an instance of one."""
    return is_users_class(value if issubclass(type(value), type) else type(value))


def variables_of(holder: object) -> list[tuple[str, Any]]:
    """Returns the data in a module or an object of the user's, without running any of its code."""
    if not (is_users_module(holder) or is_users_object(holder)):
        return []
    return [
        (name, value)
        for name, value in list(getattr(holder, "__dict__", {}).items())
        if not (name.startswith("__") or callable(value) or type(value) is ModuleType)
    ]


def module_of(name: str) -> tuple[ModuleType, list[str]]:
    """Returns a variable's module, which it imports if need be, and the path in that."""
    parts = name.split(".")
    module, length = None, 0
    while length < len(parts) - 1 and (inner := _users_module(".".join(parts[: length + 1]))):
        module, length = inner, length + 1
        if not hasattr(module, "__path__") or parts[length] in dict(variables_of(module)):
            break
    if module is None or not is_users_module(module):
        own = [each for each, loaded in list(sys.modules.items()) if is_users_module(loaded)]
        raise UsageError(
            f"--rewind {name} names none of the program's own modules, which are {listing(own)}"
        )
    return module, parts[length:]


def _users_module(name: str) -> ModuleType | None:
    """Returns a loaded module, or imports one of the user's. It never imports a library."""
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.find_spec(name)
    script = sys.modules["__main__"]
    if spec and is_users_module(script) and spec.origin == script.__file__:
        return script  # Importing it would run it again, and make a second set of its globals.
    is_own = spec and (spec.origin is None or (spec.has_location and is_users(spec.origin)))
    return importlib.import_module(name) if is_own else None


def _is_ordinary(value: object) -> bool:
    return (
        hasattr(value, "__dict__")
        and not dataclasses.is_dataclass(value)
        and all(each is object or is_users_object(each) for each in type(value).__mro__)
    )


def _is_frozen(record: Any) -> bool:
    return bool(record.__dataclass_params__.frozen)


def _refill(old: dict[Any, Any], new: dict[Any, Any]) -> None:
    """Keeps each item that has not changed, since the program may hold it elsewhere too."""
    kept = {k: old[k] for k in new if k in old and fingerprint(old[k]) == fingerprint(new[k])}
    old.clear()
    for key, item in new.items():
        old[key] = kept.get(key, item)
