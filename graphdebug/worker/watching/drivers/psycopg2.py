"""Gives psycopg2's connections and cursors a watched base class, as its own can't be patched."""

import functools
import itertools
import sys
import weakref
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from graphdebug.core.boundary import TOO_LARGE
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.values import Json
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.drivers.base import (
    WatchedDatabase,
    WatchedStatement,
    rows_in,
    run_inside,
)
from graphdebug.worker.watching.kernel import kernel

_native: Any = sys.modules["psycopg2.extensions"]
_COLUMN_FIELDS = ("name", "type_code", "display_size", "internal_size", "precision", "scale")


class _Cursor(_native.cursor):  # type: ignore[misc]
    """Records a statement's result, or gives the recorded one in its place."""

    _served: Json = None
    _rows: Iterator[Any] = iter(())

    def execute(self, query: Any, vars: Any = None) -> None:
        self._run(super().execute, query, vars)

    def executemany(self, query: Any, vars_list: Any) -> None:
        self._run(super().executemany, query, list(vars_list))

    @property
    def description(self) -> Any:
        if not self._served:
            return super().description
        pairs = zip(self._served["columns"], self._served.get("types", ()), strict=True)
        return tuple(_native.Column(name, *rest) for name, rest in pairs) or None

    @property
    def rowcount(self) -> Any:
        return self._served["rowcount"] if self._served else super().rowcount

    @property
    def statusmessage(self) -> Any:
        return self._served.get("tag") if self._served else super().statusmessage

    def __next__(self) -> Any:
        return self._as_row(next(self._rows)) if self._has_served_rows else super().__next__()

    def fetchone(self) -> Any:
        if not self._has_served_rows:
            return super().fetchone()
        return next(iter(self._take(1)), None)

    def fetchmany(self, size: int | None = None) -> Any:
        if not self._has_served_rows:
            return super().fetchmany(size)
        return self._take(self.arraysize if size is None else size)

    def fetchall(self) -> Any:
        return self._take(-1) if self._has_served_rows else super().fetchall()

    @property
    def _has_served_rows(self) -> bool:
        if self._served and not self._served["columns"]:
            raise sys.modules["psycopg2"].ProgrammingError("no results to fetch")
        return bool(self._served)

    def _take(self, count: int) -> list[Any]:
        """Returns the next `count` served rows, or all the rest if `count` is negative."""
        return [
            self._as_row(row) for row in itertools.islice(self._rows, None if count < 0 else count)
        ]

    def _as_row(self, values: tuple[Any, ...]) -> Any:
        if self.row_factory is None:
            return values
        row = self.row_factory(self)
        for index, value in enumerate(values):
            row[index] = value
        return row

    def _text_of(self, query: Any) -> str:
        if isinstance(query, bytes):
            return query.decode(errors="replace")
        return str(query.as_string(self) if hasattr(query, "as_string") else query)

    def _run(self, send: Any, query: Any, parameters: Any) -> None:
        database = self.connection.graphdebug_database
        self._served = None
        if self.name or self.connection.async_:
            with database.unrecorded(self._text_of(query)):
                send(query, parameters)
            return
        with database.statement(self._text_of(query), parameters) as statement:
            if statement.reply:
                self._served = statement.reply
                self._rows = iter(rows_in(statement.reply))
                return
            send(query, parameters)
        if statement.is_recorded:
            self._record(statement)

    def _record(self, statement: WatchedStatement) -> None:
        columns = self.description or ()
        rows = []
        if columns and self.rowcount > MAX_IO_BYTES // 8:
            statement.leave_out(TOO_LARGE)
            return
        if columns and self.rowcount > 0:
            factory, self.row_factory = self.row_factory, None  # type: ignore[has-type]
            try:
                rows = super().fetchall()
            except Exception:  # The program gets that error when it fetches.
                statement.leave_out("a value can't be read")
            finally:
                self.row_factory = factory
                super().scroll(0, "absolute")
        types = [[getattr(each, field) for field in _COLUMN_FIELDS[1:]] for each in columns]
        names = [each.name for each in columns]
        statement.keep(names, rows, rowcount=self.rowcount, tag=self.statusmessage, types=types)


class _Connection(_native.connection):  # type: ignore[misc]
    graphdebug_database: WatchedDatabase

    def cursor(
        self, name: Any = None, cursor_factory: Any = None, *more: Any, **options: Any
    ) -> Any:
        factory = _watched(cursor_factory or self.cursor_factory or _native.cursor, _Cursor)
        return super().cursor(name, factory, *more, **options)


@functools.cache
def _watched(kind: Any, base: Any) -> Any:
    """Returns a subclass of `kind` that has our `base` just above psycopg2's own class."""
    if not isinstance(kind, type):
        return kind  # The kernel's guard sees what a factory function makes.
    bases = (base,) if kind is base.__base__ else (kind, base)
    return type(kind.__name__, bases, {"__module__": kind.__module__})


def watch(library: ModuleType, boundary: Boundary, _: object) -> None:
    connect = library._connect

    def connect_watched(dsn: str, connection_factory: Any = None, **options: Any) -> Any:
        factory = _watched(connection_factory or _native.connection, _Connection)
        with kernel.passing_thread():
            connection = connect(dsn, connection_factory=factory, **options)
        if isinstance(connection, _Connection):
            weak = weakref.proxy(connection)
            name = connection.info.dbname
            database = WatchedDatabase(boundary, name, lambda: weak.info.transaction_status)
            connection.graphdebug_database = database
            harmless.add_socket(connection.fileno())
            boundary.note_server(f"PostgreSQL at {connection.info.host}:{connection.info.port}")
        return connection

    def unrecorded(statement: str) -> Any:
        def around(owner: Any, *arguments: Any, **options: Any) -> Any:
            database = getattr(owner, "connection", owner).graphdebug_database
            first = next(iter([*arguments, *options.values()]), "")
            return database.unrecorded(statement or owner._text_of(first))

        return around

    run_inside(_Connection, "commit", lambda connection: connection.graphdebug_database.commit())
    run_inside(
        _Connection, "rollback", lambda connection: connection.graphdebug_database.rollback()
    )
    run_inside(_Connection, "lobject", unrecorded("a large object"))
    run_inside(_Connection, "tpc_commit", unrecorded("COMMIT PREPARED"))
    run_inside(_Cursor, "callproc", unrecorded("CALL"))
    run_inside(_Cursor, "copy_from", unrecorded("COPY FROM STDIN"))
    run_inside(_Cursor, "copy_to", unrecorded("COPY rows TO STDOUT"))
    run_inside(_Cursor, "copy_expert", unrecorded(""))
    vars(library)["_connect"] = connect_watched
