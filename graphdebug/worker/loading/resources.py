"""Keeps open what a factory or `--context-from` has opened, until the worker ends."""

import asyncio
import contextlib
from typing import Any

from graphdebug.engines.support.event_loop import run_on_loop, shared_loop

_open = contextlib.ExitStack()


class _GraphFailed(BaseException):
    """What a block sees if the last step has failed, so that a transaction rolls back."""


def enter(manager: Any) -> Any:
    """Enters a context manager of either kind, and returns its value."""
    if not hasattr(manager, "__aenter__"):
        return _open.enter_context(manager)
    entered, ended = shared_loop().create_future(), shared_loop().create_future()

    # One task enters and leaves it, as a task group inside it requires.
    async def hold() -> None:
        async with manager as value:
            entered.set_result(value)
            await ended

    def leave(_kind: object, error: BaseException | None, _traceback: object) -> None:
        if not task.done():
            if error:
                ended.set_exception(error)
            else:
                ended.set_result(None)
            run_on_loop(task)

    task = shared_loop().create_task(hold())
    run_on_loop(asyncio.wait([entered, task], return_when=asyncio.FIRST_COMPLETED))
    _open.push(leave)
    return entered.result() if entered.done() else task.result()


def close_all(*, has_failed: bool) -> None:
    try:
        with _open:
            if has_failed:
                raise _GraphFailed
    except* _GraphFailed:
        pass
