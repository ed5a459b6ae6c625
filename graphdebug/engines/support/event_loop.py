"""The worker's one event loop. A client that a factory opened only works on the same loop."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

from graphdebug.core.clock import clock
from graphdebug.core.errors import UsageError

_Result = TypeVar("_Result")

_MAX_YIELDS = 1_000


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        # A user who looks at a step for a minute must not set off the graph's timeouts.
        return clock.now()


_loop: asyncio.AbstractEventLoop | None = None


def shared_loop() -> asyncio.AbstractEventLoop:
    global _loop
    _loop = _loop or _Loop()
    return _loop


def running_task() -> asyncio.Task[Any] | None:
    """Returns this thread's running task, or None. Unlike `current_task`, it needs no loop."""
    return asyncio.current_task() if asyncio._get_running_loop() else None


@contextlib.contextmanager
def adopting_running_loop() -> Iterator[None]:
    """Makes a script's running loop the worker's, from inside a task that waits for the block.

    asyncio is told that the loop and that task have stopped, so that the loop can be run again.
    """
    global _loop
    loop: Any = asyncio._get_running_loop()
    if loop is None:
        yield
        return
    if not isinstance(loop, asyncio.BaseEventLoop):
        library = type(loop).__module__.partition(".")[0]
        raise UsageError(f"--main can't take over a loop of {library}. Use asyncio's own")
    if task := asyncio.current_task():
        asyncio.tasks._leave_task(loop, task)
    asyncio._set_running_loop(None)
    vars(loop).update(_thread_id=None, time=clock.now)
    _loop, due = loop, len(vars(loop)["_ready"])
    try:
        yield
    finally:
        # The loop's interrupted round has counted its callbacks, and takes that many.
        for _ in range(due):
            loop.call_soon(int)
        vars(loop).update(_thread_id=threading.get_ident())
        asyncio._set_running_loop(loop)
        if task:
            asyncio.tasks._enter_task(loop, task)


async def until_idle() -> None:
    """Yields until every other task waits for something. It gives up on one that spins."""
    for _ in range(_MAX_YIELDS):
        await asyncio.sleep(0)
        if not shared_loop()._ready:  # type: ignore[attr-defined]
            return


def run_on_loop(awaitable: Awaitable[_Result]) -> _Result:
    loop = shared_loop()
    task = asyncio.ensure_future(awaitable, loop=loop)
    try:
        return loop.run_until_complete(task)
    finally:
        # `sys.exit` leaves the loop at once, and the task must not continue when it next runs.
        if task.cancel():
            with contextlib.suppress(BaseException):
                _unwind(task)


def _unwind(task: asyncio.Future[Any]) -> None:
    """Runs a cancelled task to its end. Each task that an exit passes leaves the loop again."""
    while not task.done():
        with contextlib.suppress(SystemExit):
            task.get_loop().run_until_complete(task)
