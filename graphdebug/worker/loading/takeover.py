"""Takes over a script at its first call of a graph, which ends the script instead of returning."""

import asyncio
import contextlib
import contextvars
import functools
import importlib
import inspect
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

from graphdebug.core.engine_specs import EngineSpec
from graphdebug.core.errors import UsageError
from graphdebug.engines.first_call import FirstCall, TakesOver
from graphdebug.engines.registry import wrap_run_methods
from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.loading.unwinding import CallDropped, Unwinding
from graphdebug.worker.watching.os_threads import users_threads

ReadCall = Callable[[], FirstCall]
"""Describes the call. Raises UsageError if it can't be debugged."""

_is_script = contextvars.ContextVar[bool]("graphdebug_is_script")
"""True in the script's own tasks, and False in those that serving starts."""


class Takeover:
    def __init__(
        self,
        serve: Callable[[ReadCall], BaseException],
        is_wanted: Callable[[ReadCall], bool],
        is_in_a_node: Callable[[], bool],
        unwinding: Unwinding,
    ) -> None:
        """`serve` is called inside the first call that `is_wanted`. It returns what that raises."""
        self._serve, self._is_wanted, self._is_in_a_node = serve, is_wanted, is_in_a_node
        self._unwinding, self._first = unwinding, threading.Lock()
        self._thread: threading.Thread | None = None
        self.earlier_threads: set[threading.Thread] = set()
        """Those that were running at the call."""

    def watch(self) -> None:
        _is_script.set(True)
        # Only asyncio's own loop can be taken over, and a framework may pick uvloop by itself.
        when_imported("uvloop", lambda uvloop: setattr(uvloop, "run", asyncio.run))
        wrap_run_methods(self._watched)

    def take(self, read: ReadCall) -> None:
        """Serves from here, and then raises. Returns only if another call has been taken."""
        if self._first.acquire(blocking=False):
            self._thread = threading.current_thread()
            self.earlier_threads = set(threading.enumerate())
            _is_script.set(False)
            raise self._serve(read)

    def park_if_taken(self) -> None:
        """Blocks a thread of the script until the script ends, if another thread serves."""
        if self._first.locked():
            if threading.current_thread() is not self._thread:
                self._unwinding.has_begun.wait()
            elif not self._unwinding.has_begun.is_set():
                raise RuntimeError("graphdebug has taken over this script at an earlier call")
            raise CallDropped

    def _watched(self, spec: EngineSpec, method: str, run: Callable[..., Any]) -> Any:
        async def awaited(read: ReadCall) -> None:
            self.take(read)
            await asyncio.Event().wait()

        async def iterated(read: ReadCall) -> AsyncIterator[None]:
            await awaited(read)
            yield

        @functools.wraps(run)
        def watched(*arguments: Any, **options: Any) -> Any:
            if self._unwinding.has_begun.is_set():
                raise CallDropped
            if self._is_in_a_node() or not _is_script.get(
                threading.current_thread() is not self._thread
            ):
                return run(*arguments, **options)
            given = inspect.signature(run).bind(*arguments, **options).arguments
            read = functools.cache(lambda: _read_call(spec, method, given))
            if not (self._first.locked() or self._is_wanted(read)):
                return run(*arguments, **options)
            # An async call begins where it is awaited, which may be on a loop that is not made yet.
            if inspect.iscoroutinefunction(run):
                return awaited(read)
            if inspect.isasyncgenfunction(run):
                return iterated(read)
            if inspect.isasyncgenfunction(inspect.unwrap(run)):
                return contextlib.asynccontextmanager(iterated)(read)
            self.take(read)
            return self.park_if_taken()

        return watched


def _read_call(spec: EngineSpec, method: str, arguments: dict[str, Any]) -> FirstCall:
    engine: object = importlib.import_module(spec.package)
    if not isinstance(engine, TakesOver):
        raise UsageError(f"--main can't take over a call of {spec.framework}. Name a factory")
    return engine.first_call(method, arguments)


def join_threads(but: set[threading.Thread]) -> None:
    """Waits for the user's threads. A library's idle pool would end only with the script."""
    for thread in set(threading.enumerate()) - but:
        if thread in users_threads and not thread.daemon:
            thread.join()
