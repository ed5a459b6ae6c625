"""Reads and sets what one object directly holds, without running any of the user's code."""

import contextlib
import dataclasses
import functools
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, TypeVar

from graphdebug.engines.support.sources import users_file_of

_Result = TypeVar("_Result")

_CONTAINERS = (OrderedDict, dict, list, deque, set)
_BUILT_IN_DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType)
_PLAIN_BASES = (
    *("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"),
    *("builtins.dict", "builtins.list", "builtins.set", "types.SimpleNamespace"),
    *("argparse.Namespace", "argparse._AttributeHolder"),
)


class Contents(NamedTuple):
    attributes: dict[str, Any]
    items: Any = None
    """A dict for a mapping, a list for any other container, or else None."""

    def values(self) -> list[Any]:
        items = self.items or ()
        return [*self.attributes.values(), *(items.values() if type(items) is dict else items)]


def for_each_class(function: Callable[[type], _Result]) -> Callable[[type], _Result]:
    """`functools.cache`, typed so that it accepts a class as its argument."""
    return functools.cache(function)


def is_users_module(module: object) -> bool:
    return bool(users_file_of(module))


@for_each_class
def is_users_class(kind: type) -> bool:
    return is_users_module(sys.modules.get(str(kind.__module__)))


@for_each_class
def is_plain_class(kind: type) -> bool:
    """Returns True for a container, an exception or a class of the user's, with no other base."""
    return kind is not object and all(
        is_users_class(base)
        or base.__module__ in ("collections", "collections.abc")
        or f"{base.__module__}.{base.__name__}" in _PLAIN_BASES
        or _is_built_in_error(base)
        for base in kind.__mro__
    )


@for_each_class
def is_mutable_data(kind: type) -> bool:
    """Returns True if an instance is no more than its contents, so that it can be made again."""
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "__pydantic_fields_set__")
    return is_plain_class(kind) or (is_record and not issubclass(kind, BaseException))


@for_each_class
def container_base(kind: type) -> Any:
    return next((base for base in _CONTAINERS if issubclass(kind, base)), None)


def namespace_of(value: Any) -> Any:
    """Returns an object's `__dict__`, or an empty dict."""
    descriptor = _dict_descriptor(type(value))
    return descriptor.__get__(value) if descriptor else {}


def attributes_of(value: Any) -> dict[str, Any]:
    kind, attributes = type(value), dict(namespace_of(value))
    if issubclass(kind, ModuleType | type | FunctionType):
        return {k: v for k, v in attributes.items() if _is_variable(value, k, v)}
    for name, slot in _slots_of(kind).items():
        with contextlib.suppress(AttributeError, ValueError):  # It is empty.
            attributes[name] = slot.__get__(value)
    return attributes


def contents_of(value: Any) -> Contents:
    kind = type(value)
    if kind is dict or kind is list:
        return Contents({}, value.copy())
    attributes, base = attributes_of(value), container_base(kind)
    if base in (dict, OrderedDict):
        return Contents(attributes, dict(base.items(value)))
    return Contents(attributes, list(base.__iter__(value)) if base else None)


def set_attribute(holder: Any, name: str, value: Any) -> None:
    if issubclass(type(holder), type):
        type.__setattr__(holder, name, value)
    elif slot := _slots_of(type(holder)).get(name):
        slot.__set__(holder, value)
    else:
        namespace_of(holder)[name] = value


def delete_attribute(holder: Any, name: str) -> None:
    if issubclass(type(holder), type):
        type.__delattr__(holder, name)
    elif slot := _slots_of(type(holder)).get(name):
        slot.__delete__(holder)
    else:
        del namespace_of(holder)[name]


def set_items(container: Any, items: Any) -> None:
    """Refills a container in place. `items` is as in Contents."""
    base = container_base(type(container))
    base.clear(container)
    if type(items) is dict:
        for key, item in items.items():
            base.__setitem__(container, key, item)
    elif base is set:
        base.update(container, items)
    else:
        base.extend(container, items)


def blank(kind: type) -> Any:
    """Returns an instance with no contents."""
    error: Any = next(filter(_is_built_in_error, kind.__mro__), None)
    return (container_base(kind) or error or object).__new__(kind)


@for_each_class
def _dict_descriptor(kind: type) -> Any:
    """Returns the built-in descriptor of a class's `__dict__`, and never a property."""
    found = (vars(base).get("__dict__") for base in kind.__mro__)
    return next((each for each in found if type(each) in _BUILT_IN_DESCRIPTORS), None)


@for_each_class
def _slots_of(kind: type) -> dict[str, Any]:
    """Returns a class's slots, with a defaultdict's factory, a cell's value and an error's args."""
    if kind is CellType:
        return {"cell_contents": CellType.cell_contents}
    return {
        name: member
        for base in kind.__mro__
        if "__slots__" in vars(base) or base is defaultdict or _is_built_in_error(base)
        for name, member in vars(base).items()
        if type(member) is MemberDescriptorType or (base, name) == (BaseException, "args")
    }


def _is_built_in_error(kind: type) -> bool:
    is_error = issubclass(kind, BaseException) and not issubclass(kind, BaseExceptionGroup)
    return is_error and kind.__module__ == "builtins"


def _is_variable(holder: object, name: str, value: object) -> bool:
    """Returns False for what Python itself sets: special names, and a package's submodules."""
    if name.startswith("__") and name.endswith("__"):
        return False
    is_module = type(value) is ModuleType and type(holder) is ModuleType
    return not (is_module and vars(value).get("__name__") == f"{holder.__name__}.{name}")  # type: ignore[attr-defined]
