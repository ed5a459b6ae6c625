"""Finds the line of the user's code that a model call or an effect comes from.

A library may call in a task or a thread of its own, whose stack has no line of the user's.
So each of those remembers the line that began it.
"""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import user_frames
from graphdebug.engines.support.tasks import running_task


class Line(NamedTuple):
    file: str
    number: int
    recorded: int = 0
    """Which run of a line it is, in a worker that records lines."""
    stack: tuple[FrameType, ...] = ()
    """The user's frames that led to it, innermost first, in a worker that keeps stacks."""


_NO_LINE = Line("", 0)
_MAX_FRAMES = 20


class _Thread(threading.local):
    line = _NO_LINE


_thread = _Thread()
_task_lines: weakref.WeakKeyDictionary[Any, Line] = weakref.WeakKeyDictionary()


recorded_line: Callable[[FrameType], int] | None = None
"""Set in a worker that records lines. It returns the innermost recorded one in a stack, or 0."""
keeps_stacks = False
"""True for a whole script, whose own functions are the only nodes that it has."""


def users_line() -> Line:
    """Returns the user's innermost running line, or an empty one if only libraries are running."""
    if not (frame := next(user_frames(), None)):
        return starting_line()
    recorded = recorded_line and (recorded_line(frame) or starting_line().recorded)
    stack = _stack_from(frame) if keeps_stacks else ()
    return Line(frame.f_code.co_filename, frame.f_lineno, recorded or 0, stack)


def _stack_from(frame: FrameType) -> tuple[FrameType, ...]:
    """A task goes on from the line that began it, and not from the line that runs its loop."""
    outer = starting_line().stack
    own = (each for each in user_frames(frame) if each not in outer)
    return (*own, *outer)[:_MAX_FRAMES]


def starting_line() -> Line:
    """Returns the line that began the running task, or gave the running thread its work."""
    task = running_task()
    return (task and _task_lines.get(task)) or _thread.line


@contextlib.contextmanager
def working_for(line: Line) -> Iterator[None]:
    """Attributes this thread's calls and effects to `line`, inside the block."""
    _thread.line = line
    try:
        yield
    finally:
        _thread.line = _NO_LINE


def follow_tasks() -> None:
    def follow(asyncio: ModuleType) -> None:
        create = asyncio.BaseEventLoop.create_task

        def create_task(loop: Any, *arguments: Any, **keywords: Any) -> Any:
            task = create(loop, *arguments, **keywords)
            if (line := users_line()).file:
                _task_lines[task] = line
            if line.stack:  # A frame may hold the task, which would then never be freed.
                task.add_done_callback(_task_lines.pop)
            return task

        asyncio.BaseEventLoop.create_task = create_task

    when_imported("asyncio", follow)
