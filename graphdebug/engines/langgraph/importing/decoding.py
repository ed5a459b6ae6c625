"""Decodes a database's values without importing or calling anything that the data names."""

import dataclasses
import enum
import functools
import sys
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.importing import private
from graphdebug.engines.support.sources import is_users

_READABLE = ("msgpack", "null", "bytes", "bytearray")
_OPTIONS = ormsgpack.OPT_NON_STR_KEYS


class CarefulSerializer(JsonPlusSerializer):
    def __init__(self) -> None:
        super().__init__(allowed_msgpack_modules=True)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        form, payload = data
        if form not in _READABLE:
            raise UsageError(_why_unreadable(form))
        try:
            return super().loads_typed((form, _vetted(payload) if form == "msgpack" else payload))
        except ormsgpack.MsgpackDecodeError:
            raise UsageError("a value in the thread is damaged. Try an undamaged copy") from None


def _why_unreadable(form: str) -> str:
    if form == "pickle":
        return (
            "a value in the thread is pickled, and loading a pickle can run any code."
            " Keep the state to types that LangGraph saves without pickle_fallback"
        )
    if "+" in form:
        return (
            f"the thread is encrypted ({one_line(form.rpartition('+')[2], 20)}), and graphdebug"
            " takes no key. Copy it to a saver that does not encrypt"
        )
    return (
        f"a value in the thread has the format {one_line(form, 20)!r}, of an old LangGraph or a"
        " serializer of its own. Copy the thread to a saver with the default serializer"
    )


def _vetted(payload: bytes) -> bytes:
    """Returns `payload` with each class's module as it is here. Refuses an unknown class."""
    unknown: list[str] = []

    def vet(code: int, data: bytes) -> ormsgpack.Ext:
        if code not in private.CLASS_EXTENSIONS and code != private.NESTED_EXTENSION:
            return ormsgpack.Ext(code, data)
        inner = ormsgpack.unpackb(data, ext_hook=vet, option=_OPTIONS)
        if code in private.CLASS_EXTENSIONS:
            if module := _module_here(inner[0], inner[1]):
                inner[0] = module
            else:
                unknown.append(f"{inner[0]}.{inner[1]}")
        return ormsgpack.Ext(code, ormsgpack.packb(inner, option=_OPTIONS))

    value = ormsgpack.unpackb(payload, ext_hook=vet, option=_OPTIONS)
    if unknown:
        raise UsageError(
            f"the thread holds a value of {one_line(unknown[0], 80)}, which is no data class that"
            " this graph's code has imported. Name the graph that made the thread"
        )
    return ormsgpack.packb(value, option=_OPTIONS)


@functools.cache
def _module_here(module: str, name: str) -> str | None:
    if (module, name) in private.SAFE_TYPES or _is_data_class(_named(module, name)):
        return module
    # A service that ran as a script, or from another folder, knew its module by another name.
    own = [each for each, loaded in list(sys.modules.items()) if _is_users_module(loaded)]
    found = {kind for each in own if _is_data_class(kind := _named(each, name))}
    if len(found) == 1:
        return next(each for each in own if _named(each, name) in found)
    # LangGraph can't find a class that a function defines either, and gives its plain values.
    return module if module in own and _named(module, name) is None else None


def _named(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), "__dict__", {}).get(name)


def _is_users_module(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and is_users(file)


def _is_data_class(kind: Any) -> bool:
    marks = ("model_dump", "__fields__", "_asdict", "get_secret_value")
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind)
        or issubclass(kind, enum.Enum)
        or any(hasattr(kind, mark) for mark in marks)
    )
