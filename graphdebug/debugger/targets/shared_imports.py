"""Says that many workers will follow, so that even the first is forked from a template."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import_group = ContextVar("import_group", default=0)
"""Workers of different groups never share a template. In group 0, one worker is expected."""


@contextlib.contextmanager
def sharing_imports(group: int = 0) -> Iterator[None]:
    token = import_group.set(group or import_group.get() or 1)
    try:
        yield
    finally:
        import_group.reset(token)
