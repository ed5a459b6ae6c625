"""Watches what a graph does outside its state: model calls, other I/O and chance.

Each adapter wraps one library, and describes that library's calls to the `Boundary`. HTTP goes
through `Traffic` first, which hands model calls to the `model_*` modules. `Effects` and the
kernel's guard catch the writes that no adapter has described.

In a re-run, a file is opened as a temporary copy, and decided on whole: at its close, at the next
other write, or at the end of its call. Only the user's own look-up of `uuid4` or `time` gives a
watched function, and libraries keep the real one.

The kernel's guard is a seccomp filter. Its traps are answered in the debugger's process, since a
trapped thread may hold the interpreter's lock. A filter can't be removed, so a live step gets a new
worker.
"""

import functools
import importlib
from types import ModuleType

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import follow_tasks, follow_threads
from graphdebug.worker.watching.chance import Chance
from graphdebug.worker.watching.files import Files
from graphdebug.worker.watching.mcp import watch_mcp
from graphdebug.worker.watching.processes import Processes

# A network library's module, and the function in `libraries/` that watches it.
_NETWORK_LIBRARIES = {
    "httpx": "httpx.watch",
    "httpx2": "httpx.watch",
    "aiohttp": "aiohttp.watch",
    "urllib3": "urllib3.watch",
    "urllib.request": "urllib.watch",
    "http.client": "unrecorded.watch_http_client",
    "websockets.client": "unrecorded.watch_websockets",
    "grpc._channel": "unrecorded.watch_grpc",
    "grpc.aio._channel": "unrecorded.watch_grpc",
    "langsmith.client": "unrecorded.watch_langsmith",
}
# A database driver's module, and its adapter in `drivers/`.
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


def watch_everything(boundary: Boundary) -> None:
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
    def traffic() -> object:
        from graphdebug.worker.watching.traffic import Traffic

        return Traffic(boundary)

    def watch_network(adapter: str, module: ModuleType) -> None:
        file, function = adapter.split(".")
        watch = getattr(importlib.import_module(f"{__name__}.libraries.{file}"), function)
        watch(module, traffic())

    def watch_driver(adapter: str, module: ModuleType) -> None:
        importlib.import_module(f"{__name__}.drivers.{adapter}").watch(module, boundary, files)

    def watch_mail(module: ModuleType) -> None:
        from graphdebug.worker.watching import mail

        mail.watch_mail(boundary, module)

    for name, adapter in _NETWORK_LIBRARIES.items():
        when_imported(name, functools.partial(watch_network, adapter))
    for name, adapter in _DRIVERS.items():
        when_imported(name, functools.partial(watch_driver, adapter))
    when_imported("smtplib", watch_mail)
    when_imported("mcp.client.session", functools.partial(watch_mcp, boundary))
