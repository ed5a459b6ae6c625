"""Finds who is behind a model call or an effect: the user's line, and the node.

The call may run on another thread or task, whose stack has neither. So each thread and task
remembers the line that began it, and a thread also carries the node that gave it its work.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.event_loop import running_task
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users, user_frames
from graphdebug.worker.watching.open_calls import current_call
from graphdebug.worker.watching.sections import current_section


class CallingLine(NamedTuple):
    file: str
    number: int
    recorded: int = 0
    """The line's number in the recording, in a worker that records lines."""
    stack: tuple[FrameType, ...] = ()
    """The user's frames that led to it, innermost first, in a worker that keeps stacks."""


_NO_LINE = CallingLine("", 0)
_MAX_FRAMES = 20


class _Thread(threading.local):
    """Where the work that a thread is doing came from."""

    line = _NO_LINE
    location: TaskLocation | None = None


_thread = _Thread()
_task_lines: weakref.WeakKeyDictionary[Any, CallingLine] = weakref.WeakKeyDictionary()


recorded_line: Callable[[FrameType], int] | None = None
"""In a worker that records lines, returns the innermost recorded line of a stack, or 0."""
users_threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
"""The threads that the user's own code has started."""
keeps_stacks = False
"""True for a whole script, whose own functions are the only nodes that it has."""


def users_line() -> CallingLine:
    """Returns the user's innermost running line, or an empty one if only libraries are running."""
    if not (frame := next(user_frames(), None)):
        return starting_line()
    recorded = 0
    if recorded_line:
        recorded = recorded_line(frame) or starting_line().recorded
    stack = _stack_from(frame) if keeps_stacks else ()
    return CallingLine(frame.f_code.co_filename, frame.f_lineno, recorded, stack)


def library_files() -> Iterator[str]:
    """Yields the file of each running frame, from the innermost up to the user's own code."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(file := frame.f_code.co_filename):
        yield file
        frame = frame.f_back


def _stack_from(frame: FrameType) -> tuple[FrameType, ...]:
    """Returns the user's frames. A task's go on from where it began, not from its loop."""
    outer = starting_line().stack
    own = (each for each in user_frames(frame) if each not in outer)
    return (*own, *outer)[:_MAX_FRAMES]


def starting_line() -> CallingLine:
    """Returns the line that began the running task, or gave the running thread its work."""
    task = running_task()
    return (task and _task_lines.get(task)) or _thread.line


def follow_tasks() -> None:
    """Has each asyncio task remember the user's line that created it."""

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


def carried_location() -> TaskLocation | None:
    """Returns the node that has given this thread its work, if one has."""
    return _thread.location


def follow_threads(locate: Callable[[], TaskLocation | None]) -> None:
    """Has a thread that a node starts, or gives work to, count as part of that node."""
    start = threading.Thread.start

    def start_with_location(thread: threading.Thread) -> None:
        # A library's thread outlives the node that happened to start it, and serves them all.
        if is_users(sys._getframe(1).f_code.co_filename):
            users_threads.add(thread)
            thread.run = _carrying(locate(), thread.run)  # type: ignore[method-assign]
        start(thread)

    def follow_pools(module: ModuleType) -> None:
        submit = module.ThreadPoolExecutor.submit

        def submit_with_location(pool: Any, work: Any, /, *arguments: Any, **keywords: Any) -> Any:
            return submit(pool, _carrying(locate(), work), *arguments, **keywords)

        module.ThreadPoolExecutor.submit = submit_with_location

    def follow_aiosqlite(module: ModuleType) -> None:
        execute = module.Connection._execute

        def execute_with_location(connection: Any, work: Any, /, *given: Any, **named: Any) -> Any:
            return execute(connection, _carrying(locate(), work), *given, **named)

        module.Connection._execute = execute_with_location

    when_imported("aiosqlite.core", follow_aiosqlite)
    threading.Thread.start = start_with_location  # type: ignore[method-assign, assignment]
    when_imported("concurrent.futures.thread", follow_pools)


def _carrying(location: TaskLocation | None, work: Callable[..., Any]) -> Callable[..., Any]:
    if location is None:
        return work
    line, call, section = users_line(), current_call.get(), current_section.get()

    def work_with_location(*arguments: Any, **keywords: Any) -> Any:
        _thread.location, _thread.line = location, line
        token = current_call.set(call)
        section_token = current_section.set(section)
        try:
            return work(*arguments, **keywords)
        finally:
            _thread.location, _thread.line = None, _NO_LINE
            current_call.reset(token)
            current_section.reset(section_token)

    return work_with_location
