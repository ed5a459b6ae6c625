"""Finds the line of the user's code that a model call or an effect comes from."""

import sys
from types import FrameType
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.sources import is_users, user_frames


def users_line() -> dict[str, Json]:
    """An event's `file` and `line`, or nothing if only library code is at work."""
    frame = next(user_frames(), None) or _awaiting_frame()
    return {"file": frame.f_code.co_filename, "line": frame.f_lineno} if frame else {}


def _awaiting_frame() -> FrameType | None:
    """LangChain makes each async call in a task of its own, so its caller is on no stack."""
    asyncio = sys.modules.get("asyncio")
    if not (asyncio and asyncio._get_running_loop()):
        return None
    waiting_for: dict[Any, Any] = {}
    for task in asyncio.all_tasks():
        awaited = getattr(task, "_fut_waiter", None)
        waiting_for |= dict.fromkeys(getattr(awaited, "_children", [awaited]), task)
    task = asyncio.current_task()
    while task and (task := waiting_for.pop(task, None)):
        if frame := _innermost_users(task.get_coro()):
            return frame
    return None


def _innermost_users(coroutine: Any) -> FrameType | None:
    found = None
    while frame := getattr(coroutine, "cr_frame", None):
        found = frame if is_users(frame.f_code.co_filename) else found
        coroutine = coroutine.cr_await
    return found
