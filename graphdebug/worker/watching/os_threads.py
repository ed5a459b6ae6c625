"""Lets a thread that a node starts, or gives work to, count as part of that node."""

import sys
import threading
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.callers import users_line, working_for
from graphdebug.worker.watching.open_calls import current_call
from graphdebug.worker.watching.sections import current_section


class _Carried(threading.local):
    location: TaskLocation | None = None


_carried = _Carried()

users_threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
"""The threads that the user's own code has started."""


def carried_location() -> TaskLocation | None:
    return _carried.location


def follow_threads(locate: Callable[[], TaskLocation | None]) -> None:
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
        _carried.location, token = location, current_call.set(call)
        section_token = current_section.set(section)
        try:
            with working_for(line):
                return work(*arguments, **keywords)
        finally:
            _carried.location = None
            current_call.reset(token)
            current_section.reset(section_token)

    return work_with_location
