"""Lets a thread that a node starts, or gives work to, count as part of that node."""

import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.engines.base import Place
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.lines import users_line, working_for


class _Carried(threading.local):
    place: Place | None = None


_carried = _Carried()


def carried_place() -> Place | None:
    return _carried.place


def follow_threads(locate: Callable[[], Place | None]) -> None:
    start = threading.Thread.start

    def start_in_place(thread: threading.Thread) -> None:
        # A library's thread outlives the node that happened to start it, and serves them all.
        if is_users(sys._getframe(1).f_code.co_filename):
            thread.run = _carrying(locate(), thread.run)  # type: ignore[method-assign]
        start(thread)

    def follow_pools(module: ModuleType) -> None:
        submit = module.ThreadPoolExecutor.submit

        def submit_in_place(pool: Any, work: Any, /, *arguments: Any, **keywords: Any) -> Any:
            return submit(pool, _carrying(locate(), work), *arguments, **keywords)

        module.ThreadPoolExecutor.submit = submit_in_place

    threading.Thread.start = start_in_place  # type: ignore[method-assign, assignment]
    when_imported("concurrent.futures.thread", follow_pools)


def _carrying(place: Place | None, work: Callable[..., Any]) -> Callable[..., Any]:
    if place is None:
        return work
    line = users_line()

    def work_in_place(*arguments: Any, **keywords: Any) -> Any:
        _carried.place = place
        try:
            with working_for(line):
                return work(*arguments, **keywords)
        finally:
            _carried.place = None

    return work_in_place
