"""An event loop on a thread of its own, so that plain and async tests can both wait for it."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from graphdebug.core.errors import UsageError

Result = TypeVar("Result")


class Background:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Runs `work` and returns its result. A UsageError fails the test, without our frames."""
        __tracebackhide__ = True
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except UsageError as error:
            message = f"{error.message}\n{error.traceback}".strip()
        finally:
            future.cancel()
        raise AssertionError(message)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
