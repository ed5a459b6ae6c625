"""Watches what a graph does outside its state: model calls, other I/O and chance."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import follow_tasks, follow_threads
from graphdebug.worker.watching.chance import Chance
from graphdebug.worker.watching.files import Files
from graphdebug.worker.watching.mcp import watch_mcp
from graphdebug.worker.watching.processes import Processes

_NETWORK_MODULES = (
    *("httpx", "httpx2", "aiohttp", "urllib3", "urllib.request", "http.client"),
    *("websockets.client", "grpc._channel", "grpc.aio._channel", "langsmith.client"),
)
_DRIVERS = {
    "sqlite3": "sqlite",
    "psycopg": "psycopg",
    "psycopg2": "psycopg2",
    "asyncpg": "asyncpg",
    "duckdb": "duckdb",
    "pymysql.connections": "pymysql",
    "redis.connection": "redis",
    "redis.asyncio.connection": "redis",
}


def watch(boundary: Boundary) -> None:
    """Starts watching. Call it once, before the user's code is imported.

    A library's adapter is imported with that library, so that no other graph waits for it.
    """
    files = Files(boundary)
    boundary.effects.listen()
    files.watch()
    Processes(boundary).watch()
    Chance(boundary).watch()
    follow_threads(boundary.sink.locate)
    follow_tasks()

    @functools.cache
    def library_watcher() -> Callable[[str, ModuleType], None]:
        from graphdebug.worker.watching.libraries import watch_library
        from graphdebug.worker.watching.traffic import Traffic

        return functools.partial(watch_library, Traffic(boundary))

    def watch_network(name: str, module: ModuleType) -> None:
        library_watcher()(name, module)

    def watch_driver(adapter: str, module: ModuleType) -> None:
        importlib.import_module(f"{__name__}.drivers.{adapter}").watch(module, boundary, files)

    def watch_mail(module: ModuleType) -> None:
        from graphdebug.worker.watching import mail

        mail.watch_mail(boundary, module)

    for name in _NETWORK_MODULES:
        when_imported(name, functools.partial(watch_network, name))
    for name, adapter in _DRIVERS.items():
        when_imported(name, functools.partial(watch_driver, adapter))
    when_imported("smtplib", watch_mail)
    when_imported("mcp.client.session", functools.partial(watch_mcp, boundary))
