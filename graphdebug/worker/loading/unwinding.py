"""Ends a script from inside the call that was taken over, on whichever thread or task that is."""

import asyncio
import signal
import sys
import threading
import time
import weakref
from typing import Any

from graphdebug.engines.support.sources import user_frames
from graphdebug.engines.support.tasks import running_task
from graphdebug.worker.call_runner import HeldByDebugger
from graphdebug.worker.loading import blocks

_WAKE_UP = signal.SIGURG
_PATIENCE_SECONDS = 3
"""How long the rest of the script waits for the end to reach it by itself."""
_POLL_SECONDS = 0.01


class ScriptEnded(BaseException):
    """Raised by the call that was taken over."""


class CallDropped(BaseException):
    """Raised by any other call of a graph. That has not run, so its blocks see a failure."""


class _LeavesTheLoop(ScriptEnded, SystemExit):
    """asyncio lets only this kind of exception out of a callback."""


class Unwinding:
    def __init__(self) -> None:
        self.has_begun = threading.Event()
        self._has_failed = False
        self._thread = threading.main_thread()
        self._makers: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        """For each task, the task that made it."""
        self._tasks: set[Any] = set()
        """The call's task, and those of its makers that the end has reached."""

    def prepare(self) -> None:
        """Call it on the main thread, before the script starts."""
        blocks.install(self._ends, self._ends_well)
        signal.signal(_WAKE_UP, self._end_main_thread)
        create = asyncio.BaseEventLoop.create_task

        def create_task(loop: Any, *arguments: Any, **options: Any) -> Any:
            task = create(loop, *arguments, **options)
            self._makers[task] = asyncio.current_task(loop)
            task.add_done_callback(self._end_maker_of)  # It runs before any waiter wakes.
            return task

        asyncio.BaseEventLoop.create_task = create_task  # type: ignore[method-assign, assignment]

    def begin(self, *, has_failed: bool) -> ScriptEnded:
        """Returns what the call must raise."""
        self._has_failed, self._thread = has_failed, threading.current_thread()
        self._tasks.add(running_task())
        report = threading.excepthook
        threading.excepthook = lambda it: None if self.is_end(it.exc_value) else report(it)
        self.has_begun.set()
        if self._thread is not threading.main_thread():
            signal.pthread_kill(threading.main_thread().ident or 0, _WAKE_UP)
        return ScriptEnded()

    def is_end(self, error: BaseException | None) -> bool:
        """Returns True for an exception that only unwinds the script."""
        if isinstance(error, BaseExceptionGroup):
            return all(map(self.is_end, error.exceptions))
        kinds = ScriptEnded | CallDropped | HeldByDebugger | asyncio.CancelledError
        return self.has_begun.is_set() and isinstance(error, kinds)

    def _ends(self) -> tuple[type[BaseException], ...]:
        error = sys.exception()
        if isinstance(error, asyncio.CancelledError) and running_task() not in {
            *self._tasks,
            None,
        }:
            return ()  # Another task is cancelled as it is when any script ends.
        return (BaseException,) if self.is_end(error) else ()

    def _ends_well(self) -> tuple[type[BaseException], ...]:
        return () if self._has_failed or isinstance(sys.exception(), CallDropped) else self._ends()

    def _end_maker_of(self, task: Any) -> None:
        """A task that only waits for another, or gathers its exception, would go on."""
        if task not in self._tasks:
            return
        if not task.cancelled() and self.is_end(task._exception):
            task.exception()  # Or asyncio would log that nobody has seen it.
        maker = self._makers.get(task)
        while maker and maker.done():
            maker = self._makers.get(maker)
        if maker:
            self._tasks.add(maker)
            maker.cancel()
        else:
            task.get_loop().call_later(_PATIENCE_SECONDS, _leave_the_loop)

    def _end_main_thread(self, *_: object) -> None:
        """The main thread may be waiting for the call's thread, and would go on after it."""
        if not self.has_begun.is_set():
            return
        if loop := asyncio._get_running_loop():
            loop.call_soon_threadsafe(loop.call_later, _PATIENCE_SECONDS, _leave_the_loop)
            return
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline and _runs_users_code(self._thread):
            time.sleep(_POLL_SECONDS)
        raise ScriptEnded


def _runs_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    return bool(frame and next(user_frames(frame), None))


def _leave_the_loop() -> None:
    """Ends a loop that would run on, as a server's does."""
    raise _LeavesTheLoop
