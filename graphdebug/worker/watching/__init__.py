"""Watches what a graph does outside its state: model calls and effects."""

from collections.abc import Callable
from types import ModuleType

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.lines import follow_tasks
from graphdebug.worker.watching.os_threads import follow_threads
from graphdebug.worker.watching.sink import CallSink


def watch(sink: CallSink, on_file_access: Callable[[str, bool], None]) -> None:
    """Starts watching. Call it once, before the user's code is imported."""
    effects = Effects(sink, on_file_access)
    effects.listen()
    follow_threads(sink.locate)
    follow_tasks()

    def watch_library(library: ModuleType) -> None:
        # Imported here, so that a graph without an HTTP library does not wait for it.
        from graphdebug.worker.watching.transports import Transports

        Transports(library, sink, effects).wrap_all()

    when_imported("httpx", watch_library)
    when_imported("httpx2", watch_library)
