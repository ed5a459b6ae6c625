"""Decodes a database's values without importing or calling anything that the data names."""

import functools
import sys
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.codec import serializer
from graphdebug.engines.langgraph.extensions import (
    READABLE_FORMS,
    checked_msgpack,
    find_module,
    is_revivable,
)
from graphdebug.engines.support.sources import users_file_of
from graphdebug.engines.support.stored_classes import is_data_class, member_of

# LangChain imports these only when they are first used.
_LAZY_PACKAGES = ("langchain_core.messages.", "langchain_core.documents.")


class CarefulSerializer(JsonPlusSerializer):
    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        form, payload = data
        if form not in READABLE_FORMS:
            raise UsageError(_why_unreadable(form))
        try:
            is_packed = form == "msgpack"
            return serializer.loads_typed(
                (form, checked_msgpack(payload, _module_here) if is_packed else payload)
            )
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


@functools.cache
def _module_here(module: str, name: str) -> str | None:
    """The ModuleFinder for threads. It looks only in what the graph's code has imported."""
    if module.startswith(_LAZY_PACKAGES):
        return find_module(module, name)
    module = "pathlib" if module == "pathlib._local" else module  # Its name in Python 3.13.
    if is_revivable(module, name, _named(module, name)):
        return module
    # A service that ran as a script, or from another folder, knew its module by another name.
    own = [each for each, loaded in list(sys.modules.items()) if users_file_of(loaded)]
    found = {kind for each in own if is_data_class(kind := _named(each, name))}
    if len(found) == 1:
        return next(each for each in own if _named(each, name) in found)
    # LangGraph can't find a class that a function defines either, and gives its plain values.
    if module in own and _named(module, name) is None:
        return None
    raise UsageError(
        f"the thread holds a value of {one_line(f'{module}.{name}', 80)}, which is no data class"
        " that this graph's code has imported. Name the graph that made the thread"
    )


def _named(module: str, name: str) -> Any:
    return member_of(sys.modules.get(module), name)
