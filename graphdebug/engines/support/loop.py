"""The worker's one event loop. A client that a factory opened only works on the same loop."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Iterator
from typing import TypeVar

Result = TypeVar("Result")


class _Clock:
    """A monotonic clock that stands still while the graph waits at a checkpoint."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._stopped_at: float | None = None

    def now(self) -> float:
        return (self._stopped_at or time.monotonic()) - self._lost

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self._stopped_at = started = time.monotonic()
        try:
            yield
        finally:
            self._lost += time.monotonic() - started
            self._stopped_at = None


clock = _Clock()


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        # A user who looks at a step for a minute must not set off the graph's timeouts.
        return clock.now()


@functools.cache
def shared_loop() -> asyncio.AbstractEventLoop:
    return _Loop()


def run_on_loop(awaitable: Awaitable[Result]) -> Result:
    loop = shared_loop()
    task = asyncio.ensure_future(awaitable, loop=loop)
    try:
        return loop.run_until_complete(task)
    finally:
        # `sys.exit` leaves the loop at once, and the task must not continue when it next runs.
        if task.cancel():
            with contextlib.suppress(BaseException):
                loop.run_until_complete(task)
