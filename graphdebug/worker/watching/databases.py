"""Reports the statements that write, in `sqlite3` and `psycopg`.

Neither raises an audit event for a statement. SQLite's authorizer misses one that is cached.
"""

import functools
import os
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching.effects import Effects

_NOT_CODE = re.compile(r"'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.*?\*/", re.DOTALL)
_WRITE = re.compile(
    r"""\binto\b|(^|[;()]|\banaly[sz]e(\s+verbose)?\b)\s*(
        insert|update|delete|merge|replace(?!\s*\()|create|drop|alter|truncate|grant|revoke|call|do
        |vacuum|reindex|refresh|notify|comment\s+on|pragma\s+user_version(?=\s*=)
        |copy\s+[^\s(;]+\s*(\([^()]*\))?\s*from
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_SHOWN = 200
_CONNECT_OPTIONS = (
    *("timeout", "detect_types", "isolation_level", "check_same_thread", "factory"),
    *("cached_statements", "uri"),
)


def watch_databases(effects: Effects) -> None:
    when_imported("sqlite3", functools.partial(_watch_sqlite, effects))
    when_imported("psycopg", functools.partial(_watch_psycopg, effects))


def _note(effects: Effects, database: str, statement: object) -> None:
    if database and isinstance(statement, str) and _WRITE.search(_NOT_CODE.sub(" ", statement)):
        effects.note("database", f"{database}: {' '.join(statement[:_MAX_SHOWN].split())}")


def _watch_sqlite(effects: Effects, library: ModuleType) -> None:
    connect = library.connect

    def watching(kind: Any, name: str) -> Callable[..., Any]:
        def execute(self: Any, *arguments: Any, **options: Any) -> Any:
            connection = getattr(self, "connection", self)
            _note(effects, getattr(connection, "graphdebug_file", ""), next(iter(arguments), None))
            return getattr(kind, name)(self, *arguments, **options)

        return execute

    @functools.cache
    def watched(kind: Any) -> Any:
        if not hasattr(kind, "execute"):
            return kind  # A function that makes one is left alone.

        def cursor(self: Any, factory: Any = None) -> Any:
            if factory is None and kind.cursor is not library.Connection.cursor:
                return kind.cursor(self)  # The user's own method may take no factory.
            return kind.cursor(self, watched(factory or library.Cursor))

        names = ("execute", "executemany", "executescript")
        members: dict[str, Any] = {name: watching(kind, name) for name in names}
        if issubclass(kind, library.Connection):
            members["cursor"] = cursor
        return type(kind.__name__, (kind,), {**members, "__module__": kind.__module__})

    @functools.wraps(connect)
    def connect_watched(database: Any, *arguments: Any, **options: Any) -> Any:
        file, _, query = os.fsdecode(database).removeprefix("file:").partition("?")
        if file in ("", ":memory:") or "mode=memory" in query:
            return connect(database, *arguments, **options)
        if not (query or os.path.exists(file)):
            effects.note("file", f"{file} (database made)")
        options = dict(zip(_CONNECT_OPTIONS, arguments, strict=False), **options)
        options["factory"] = watched(options.get("factory") or library.Connection)
        connection = connect(database, **options)
        getattr(connection, "__dict__", {})["graphdebug_file"] = file
        return connection

    for module in (library, sys.modules["sqlite3.dbapi2"]):
        vars(module)["connect"] = connect_watched


def _watch_psycopg(effects: Effects, library: ModuleType) -> None:
    def watch(kind: Any, name: str) -> None:
        method = getattr(kind, name)

        @functools.wraps(method)
        def watched(cursor: Any, *arguments: Any, **options: Any) -> Any:
            query = arguments[0] if arguments else options.get("query", options.get("statement"))
            if isinstance(query, library.sql.Composable):
                query = query.as_string(cursor)
            text = query.decode(errors="replace") if isinstance(query, bytes) else query
            if not cursor.connection.closed:
                _note(effects, cursor.connection.info.dbname, text)
            return method(cursor, *arguments, **options)

        setattr(kind, name, watched)

    for kind in (library.Cursor, library.AsyncCursor):
        for name in ("execute", "executemany", "copy", "stream"):
            watch(kind, name)
