"""Watches what a graph does outside its state: model calls and effects."""

import functools
from collections.abc import Callable
from types import ModuleType

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.databases import watch_databases
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.lines import follow_tasks
from graphdebug.worker.watching.mcp import watch_mcp
from graphdebug.worker.watching.os_threads import follow_threads
from graphdebug.worker.watching.sink import CallSink

_NETWORK_MODULES = (
    *("httpx", "httpx2", "aiohttp", "urllib3", "urllib.request", "http.client"),
    *("websockets.client", "grpc._channel", "grpc.aio._channel", "langsmith.client"),
)


def watch(sink: CallSink, on_file_access: Callable[[str, bool], None]) -> None:
    """Starts watching. Call it once, before the user's code is imported."""
    effects = Effects(sink, on_file_access)
    effects.listen()
    follow_threads(sink.locate)
    follow_tasks()
    watch_databases(effects)
    when_imported("mcp.client.session", functools.partial(watch_mcp, effects))

    @functools.cache
    def library_watcher() -> Callable[[str, ModuleType], None]:
        # Imported here, so that a graph without a network library does not wait for it.
        from graphdebug.worker.watching.libraries import watch_library
        from graphdebug.worker.watching.traffic import Traffic

        return functools.partial(watch_library, Traffic(sink, effects))

    def watch_module(name: str, module: ModuleType) -> None:
        library_watcher()(name, module)

    for name in _NETWORK_MODULES:
        when_imported(name, functools.partial(watch_module, name))
