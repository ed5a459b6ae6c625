"""Marks the blocks in which an adapter does I/O that it has reported already.

Inside one, the audit hook and the other adapters keep quiet, so that no call is reported twice.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from graphdebug.core.calls import IoType

current_section = ContextVar["Section | None"]("graphdebug_section", default=None)


class Section:
    __slots__ = ("_token", "is_open", "owns_sockets", "type")

    def __init__(self, type: IoType, *, owns_sockets: bool = False) -> None:
        """With `owns_sockets`, later sends on a socket that is connected in the block pass too.

        Give it only if the adapter sees every request that will go through that socket.
        """
        self.type, self.owns_sockets = type, owns_sockets

    def __enter__(self) -> None:
        self.is_open = True
        self._token = current_section.set(self)

    def __exit__(self, *_: object) -> None:
        self.is_open = False  # A task that began in it may outlive it.
        current_section.reset(self._token)


def open_section() -> Section | None:
    section = current_section.get()
    return section if section and section.is_open else None


def is_inside(*types: IoType) -> bool:
    """Returns True if the calling code is in the section of an adapter for one of `types`."""
    section = current_section.get()
    return section is not None and section.is_open and section.type in types


def call_before(kind: Any, name: str, check: Callable[..., object]) -> None:
    """Has `check` called with the arguments of each call of a method, if `kind` has that method."""
    if (method := getattr(kind, name, None)) is None:
        return

    @functools.wraps(method)
    def checked(*arguments: Any, **options: Any) -> Any:
        check(*arguments, **options)
        return method(*arguments, **options)

    setattr(kind, name, checked)
