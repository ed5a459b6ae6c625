"""Tells pymysql's reads from its writes, so that a read costs no question. Neither is recorded."""

import re
from types import ModuleType
from typing import Any

from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.drivers.base import WatchedDatabase, connecting, run_inside
from graphdebug.worker.watching.sections import Section

_QUIT, _INIT_DB, _QUERY, _PING = 1, 2, 3, 14


def watch(library: ModuleType, boundary: Boundary, _: object) -> None:
    def note_server(connection: Any, *_: Any, **__: Any) -> Section:
        place = connection.unix_socket or f"{connection.host}:{connection.port}"
        boundary.note_server(f"MySQL at {place}")
        return connecting()

    def check(connection: Any, command: int, sql: Any) -> Section:
        if command in (_QUIT, _INIT_DB, _PING):
            return Section("sql")
        text = _as_text(sql) if command == _QUERY else f"command {command}"
        database = WatchedDatabase(boundary, _as_text(connection.db) or "mysql")
        # In MySQL, a backslash can escape a quote.
        return database.unrecorded(re.sub(r"(?s)\\.", "", text))

    run_inside(library.Connection, "connect", note_server)
    run_inside(library.Connection, "_execute_command", check)


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
