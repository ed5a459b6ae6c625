"""Puts watched subclasses in place of sqlite3's Connection and Cursor, which can't be patched."""

import functools
import itertools
import os
import sys
import tempfile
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
    size_of,
)
from graphdebug.worker.watching.files import Files
from graphdebug.worker.watching.open_calls import pending_here
from graphdebug.worker.watching.sections import Section

_CONNECT_OPTIONS = (
    *("timeout", "detect_types", "isolation_level", "check_same_thread", "factory"),
    *("cached_statements", "uri"),
)
_native: Any = sys.modules["_sqlite3"]


class _Reading:
    """Copies a query's rows as they are fetched. Reading ahead would change what a loop sees."""

    def __init__(self, statement: WatchedStatement, columns: list[str], facts: Json) -> None:
        self._statement: WatchedStatement | None = statement
        self._columns = columns
        self._facts = facts
        self._size = 0
        self._rows: list[Any] = []
        self._pending = pending_here()
        self._pending.reads[self] = self.end

    def add(self, row: Any) -> None:
        if self._statement:
            self._rows.append(row)
            self._size += size_of(row)
            if self._size > MAX_IO_BYTES:
                self._statement.leave_out(TOO_LARGE)
                self.end()

    def end(self, *, is_whole: bool = False) -> None:
        if statement := self._statement:
            self._statement = None
            self._pending.reads.pop(self, None)
            rest = {} if is_whole else {"may_have_more": True}
            statement.keep(self._columns, self._rows, **self._facts, **rest)


class Cursor(_native.Cursor):  # type: ignore[misc]
    """Takes the place of `sqlite3.Cursor`. It records a query's rows, or gives recorded ones."""

    _served: Json = None
    _rows: Iterator[Any] | None = None
    """The rows to fetch, if they are served or were read ahead for a write's recording."""
    _reading: _Reading | None = None

    def execute(self, sql: Any, parameters: Any = (), /) -> Any:
        return self._run(super().execute, sql, parameters)

    def executemany(self, sql: Any, parameters: Any, /) -> Any:
        return self._run(super().executemany, sql, list(parameters))

    def executescript(self, script: Any, /) -> Any:
        return self._run(super().executescript, script)

    @property
    def rowcount(self) -> Any:
        return self._served["rowcount"] if self._served else super().rowcount

    @property
    def lastrowid(self) -> Any:
        return self._served.get("lastrowid", 0) if self._served else super().lastrowid

    def __next__(self) -> Any:
        if self._rows is not None:
            row = next(self._rows)
        elif self._reading:
            if (row := next(self._raw_rows(), None)) is None:
                self._reading.end(is_whole=True)
                raise StopIteration
            self._reading.add(row)
        else:
            return super().__next__()
        return self.row_factory(self, row) if self.row_factory else row

    def fetchone(self) -> Any:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> Any:
        size = self.arraysize if size is None else size
        if self._rows is None and not self._reading:
            return super().fetchmany(size)
        return list(itertools.islice(self, size if size > 0 else None))

    def fetchall(self) -> Any:
        return super().fetchall() if self._rows is None and not self._reading else list(self)

    def close(self) -> None:
        self._reset()
        super().close()

    def _reset(self) -> None:
        if self._reading:
            self._reading.end()
        self._served = self._rows = self._reading = None

    def _raw_rows(self) -> Iterator[Any]:
        """Yields SQLite's own rows as tuples, whatever the program's `row_factory` is."""
        while True:
            factory, self.row_factory = self.row_factory, None  # type: ignore[has-type]
            try:
                row = super().__next__()
            except StopIteration:
                return
            finally:
                self.row_factory = factory
            yield row

    def _run(self, send: Any, sql: Any, *parameters: Any) -> Any:
        self._reset()
        database = getattr(self.connection, "graphdebug_database", None)
        if not (database and isinstance(sql, str)):
            return send(sql, *parameters)
        values = parameters[0] if parameters else None
        with database.statement(sql, values or None) as statement:
            if statement.reply:
                self._serve(statement.reply, functools.partial(send, sql, *parameters))
                return self
            self.connection.graphdebug_refuse_stand_in(statement)
            send(sql, *parameters)
            if statement.is_recorded:
                self._record(statement)
        return self

    def _record(self, statement: WatchedStatement) -> None:
        columns = [each[0] for each in self.description or ()]
        if columns and not statement.writes:
            facts = {"rowcount": self.rowcount, "lastrowid": self.lastrowid}
            self._reading = _Reading(statement, columns, facts)
            return
        rows = list(self._raw_rows())  # SQLite has worked out all of RETURNING by now.
        statement.keep(columns, rows, rowcount=self.rowcount, lastrowid=self.lastrowid)
        self._rows = iter(rows)

    def _serve(self, reply: Json, send: Any) -> None:
        """Gives the recorded rows. If the program reads past those, `send` gets the rest."""

        def the_rest() -> Iterator[Any]:
            send()
            yield from itertools.islice(self._raw_rows(), len(reply["rows"]), None)

        # `sqlite3.Row` reads the names from the cursor itself.
        names = ", ".join('NULL AS "{}"'.format(n.replace('"', '""')) for n in reply["columns"])
        super().execute(f"SELECT {names} WHERE 0" if names else "")
        self._served = reply
        self._rows = itertools.chain(rows_in(reply), the_rest() if "may_have_more" in reply else ())


def watch(library: ModuleType, boundary: Boundary, files: Files) -> None:
    connect = library.connect

    class Connection(_native.Connection):  # type: ignore[misc]
        graphdebug_database: WatchedDatabase | None = None
        _is_stand_in = False

        def __init__(self, database: Any, *arguments: Any, **options: Any) -> None:
            path, _, query = os.fsdecode(database).removeprefix("file:").partition("?")
            if path not in ("", ":memory:") and "mode=memory" not in query:
                if not harmless.covers(path):
                    weak = weakref.proxy(self)
                    name = files.name_of(path)
                    self.graphdebug_database = WatchedDatabase(
                        boundary, name, lambda: weak.in_transaction, has_procedures=False
                    )
                must_exist = "mode=r" in query and "mode=rwc" not in query
                if not (must_exist or files.may_make_database(path)):
                    self._folder = tempfile.TemporaryDirectory()
                    database = os.path.join(self._folder.name, "db")
                    self._is_stand_in = True
                for suffix in ("", "-journal", "-wal", "-shm"):
                    harmless.add_understood(os.path.realpath(path) + suffix)
            super().__init__(database, *arguments, **options)

        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

        def execute(self, *arguments: Any) -> Any:
            return super().cursor(Cursor).execute(*arguments)

        def executemany(self, *arguments: Any) -> Any:
            return super().cursor(Cursor).executemany(*arguments)

        def executescript(self, *arguments: Any) -> Any:
            return super().cursor(Cursor).executescript(*arguments)

        def graphdebug_refuse_stand_in(self, statement: WatchedStatement) -> None:
            if self._is_stand_in and statement.writes and statement.is_recorded:
                boundary.effects.refuse("a dry step has opened this database. Reload, and retry")

    def end_transaction(connection: Any, *, commits: bool) -> Section:
        if not (database := connection.graphdebug_database):
            return Section("sql")
        block: Section = database.commit() if commits else database.rollback()
        return block

    def write_raw(connection: Any, *_: Any, **__: Any) -> Any:
        database = connection.graphdebug_database
        return database.unrecorded("blobopen") if database else Section("sql")

    run_inside(Connection, "commit", lambda each: end_transaction(each, commits=True))
    run_inside(Connection, "rollback", lambda each: end_transaction(each, commits=False))
    run_inside(
        Connection, "__exit__", lambda each, *error: end_transaction(each, commits=not any(error))
    )
    run_inside(Connection, "blobopen", write_raw)
    run_inside(Connection, "backup", lambda _, target, **__: write_raw(target))

    @functools.wraps(connect)
    def connect_watched(database: Any, *arguments: Any, **options: Any) -> Any:
        options = dict(zip(_CONNECT_OPTIONS, arguments, strict=False), **options)
        return connect(database, **{"factory": Connection, **options})

    Connection.__qualname__, Connection.__module__ = "Connection", "sqlite3"
    Cursor.__module__ = "sqlite3"
    for module in (library, sys.modules["sqlite3.dbapi2"]):
        vars(module).update(connect=connect_watched, Connection=Connection, Cursor=Cursor)
