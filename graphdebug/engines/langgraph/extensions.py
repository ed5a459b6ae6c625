"""Checks what LangGraph's msgpack names, since its serializer would import and call anything."""

import datetime
from collections.abc import Callable
from typing import Any

import ormsgpack
from langgraph.store.base import Item
from langgraph.types import Interrupt, Send

from graphdebug.core.errors import UsageError
from graphdebug.engines.support.stored_classes import (
    is_data_class,
    member_of,
    module_for,
    not_data,
)

OPTIONS = ormsgpack.OPT_NON_STR_KEYS
READABLE_FORMS = ("msgpack", "null", "bytes", "bytearray")
_WITH_A_CLASS = range(6)
"""The extensions whose data is a module, a name in it, and the arguments."""
_WITH_A_METHOD = 3
_WITHOUT_A_CLASS = (6, 7, 8)
"""An array, a DeltaChannel's value, and a reference to a transcript."""

ModuleFinder = Callable[[str, str], str | None]
"""Returns the loaded module that has a stored class, or None. Raises UsageError to refuse it."""


def is_revivable(module: str, name: str, kind: object) -> bool:
    return (
        (module, name) == ("re", "compile")
        or is_data_class(kind)
        or (isinstance(kind, type) and issubclass(kind, Send | Interrupt | Item))
    )


def find_module(module: str, name: str) -> str | None:
    """The ModuleFinder for snapshots. It may import a module that the code imports late."""
    kind = member_of(module_for(module, name), name)
    if kind is not None and not is_revivable(module, name, kind):
        raise not_data(module, name)
    return None if kind is None else module


def checked_extension(code: int, data: Any, find: ModuleFinder = find_module) -> Any:
    """Returns the extension with this unpacked data. Raises UsageError unless it is only data.

    If its class is not in its module, as a local class is not, it returns the plain values, which
    LangGraph would give too.
    """
    if code in _WITH_A_CLASS:
        match data:
            case [str(module), str(name), values, *rest]:
                here = find(module, name)
                if here is None:
                    return values
                if code == _WITH_A_METHOD and not _is_iso_date(here, name, rest):
                    raise not_data(module, ".".join([name, *map(str, rest)]))
                data = [here, name, values, *rest]
            case _:
                raise _damaged()
    elif code not in _WITHOUT_A_CLASS:
        raise _damaged()
    return ormsgpack.Ext(code, ormsgpack.packb(data, option=OPTIONS))


def checked_msgpack(payload: bytes, find: ModuleFinder = find_module) -> bytes:
    """Returns `payload` with `checked_extension` applied to each of its extensions."""
    refusals: list[UsageError] = []

    def check(code: int, data: bytes) -> Any:
        try:
            return checked_extension(
                code, ormsgpack.unpackb(data, ext_hook=check, option=OPTIONS), find
            )
        except UsageError as error:  # ormsgpack would replace it with an error of its own.
            refusals.append(error)
            return None

    value = ormsgpack.unpackb(payload, ext_hook=check, option=OPTIONS)
    if refusals:
        raise refusals[0]
    return ormsgpack.packb(value, option=OPTIONS)


def _is_iso_date(module: str, name: str, method: list[Any]) -> bool:
    kind = member_of(module_for(module, name), name)
    is_date = isinstance(kind, type) and issubclass(kind, datetime.datetime)
    return is_date and method == ["fromisoformat"]


def _damaged() -> UsageError:
    return UsageError(
        "a stored value is damaged, or in a form that this graphdebug does not know."
        " Try an undamaged copy, or upgrade graphdebug"
    )
