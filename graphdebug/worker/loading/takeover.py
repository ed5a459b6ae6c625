"""Takes over a script at its first call of a graph, so that the call never returns."""

import asyncio
import contextlib
import contextvars
import functools
import gc
import importlib
import inspect
import io
import os
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

from graphdebug.core.engine_specs import EngineSpec
from graphdebug.core.errors import UsageError
from graphdebug.engines.first_call import FirstCall, TakesOver
from graphdebug.engines.registry import wrap_run_methods
from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.os_threads import users_threads

ReadCall = Callable[[], FirstCall]
"""Describes the call. Raises UsageError if it can't be debugged."""

_is_script = contextvars.ContextVar[bool]("graphdebug_is_script")
"""True in the script's own tasks, and False in those that serving starts."""


class Takeover:
    def __init__(
        self,
        serve: Callable[[ReadCall], None],
        is_wanted: Callable[[ReadCall], bool],
        is_in_a_node: Callable[[], bool],
    ) -> None:
        """`serve` is called inside the first call that `is_wanted`. The process then exits."""
        self._serve, self._is_wanted, self._is_in_a_node = serve, is_wanted, is_in_a_node
        self._first = threading.Lock()
        self._thread: threading.Thread | None = None

    def watch(self) -> None:
        _is_script.set(True)
        # Only asyncio's own loop can be taken over, and a framework may pick uvloop by itself.
        when_imported("uvloop", lambda uvloop: setattr(uvloop, "run", asyncio.run))
        wrap_run_methods(self._watched)

    def take(self, read: ReadCall) -> None:
        """Serves from here and exits. Returns only if another call has been taken already."""
        if not self._first.acquire(blocking=False):
            return
        self._thread, earlier = threading.current_thread(), set(threading.enumerate())
        _is_script.set(False)
        try:
            self._serve(read)
            join_threads(but=earlier)
            _flush_files()
        finally:
            # Returning or raising would run the rest of the script, or its `finally` blocks.
            os._exit(0)

    def park_if_taken(self) -> None:
        """Blocks a thread of the script for ever, if another thread serves."""
        if self._first.locked():
            if threading.current_thread() is self._thread:
                raise RuntimeError("graphdebug has taken over this script at an earlier call")
            threading.Event().wait()

    def _watched(self, spec: EngineSpec, method: str, run: Callable[..., Any]) -> Any:
        async def awaited(read: ReadCall) -> None:
            self.take(read)
            await asyncio.Event().wait()

        async def iterated(read: ReadCall) -> AsyncIterator[None]:
            await awaited(read)
            yield

        @functools.wraps(run)
        def watched(*arguments: Any, **options: Any) -> Any:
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


def _flush_files() -> None:
    """Flushes every open file, as the script never gets to close those that a node wrote to."""
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                each.flush()
