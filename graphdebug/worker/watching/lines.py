"""Finds the line of the user's code that a model call or an effect comes from.

A library may call in a task or a thread of its own, whose stack has no line of the user's.
So each of those remembers the line that began it.
"""

import contextlib
import sys
import threading
import weakref
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import user_frames

Line = dict[str, Json]


class _Thread(threading.local):
    line: Line = {}


_thread = _Thread()
_task_lines: weakref.WeakKeyDictionary[Any, Line] = weakref.WeakKeyDictionary()


def users_line() -> Line:
    """An event's `file` and `line`, or nothing if only library code is at work."""
    if frame := next(user_frames(), None):
        return {"file": frame.f_code.co_filename, "line": frame.f_lineno}
    asyncio = sys.modules.get("asyncio")
    task = asyncio and asyncio._get_running_loop() and asyncio.current_task()
    return (task and _task_lines.get(task)) or _thread.line


@contextlib.contextmanager
def working_for(line: Line) -> Iterator[None]:
    """This thread does what `line` asked for."""
    _thread.line = line
    try:
        yield
    finally:
        _thread.line = {}


def follow_tasks() -> None:
    def follow(asyncio: ModuleType) -> None:
        create = asyncio.BaseEventLoop.create_task

        def create_task(loop: Any, *arguments: Any, **keywords: Any) -> Any:
            task = create(loop, *arguments, **keywords)
            if line := users_line():
                _task_lines[task] = line
            return task

        asyncio.BaseEventLoop.create_task = create_task

    when_imported("asyncio", follow)
