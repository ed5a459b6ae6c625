"""A monotonic clock that stands still while the graph waits for the debugger."""

import contextlib
import time
from collections.abc import Iterator


class _Clock:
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
