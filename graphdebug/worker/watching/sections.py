"""Marks the blocks in which an adapter does I/O that it has reported, so that no other does."""

from contextvars import ContextVar

from graphdebug.core.calls import IoType

current_section = ContextVar["Section | None"]("graphdebug_section", default=None)


class Section:
    __slots__ = ("_token", "is_open", "owns_sockets", "type")

    def __init__(self, type: IoType, *, owns_sockets: bool = False) -> None:
        """With `owns_sockets`, its adapter sees each later request on a socket that it connects."""
        self.type, self.owns_sockets = type, owns_sockets

    def __enter__(self) -> None:
        self.is_open, self._token = True, current_section.set(self)

    def __exit__(self, *_: object) -> None:
        self.is_open = False  # A task that began in it may outlive it.
        current_section.reset(self._token)


def open_section() -> Section | None:
    section = current_section.get()
    return section if section and section.is_open else None


def is_inside(*types: IoType) -> bool:
    section = current_section.get()
    return section is not None and section.is_open and section.type in types
