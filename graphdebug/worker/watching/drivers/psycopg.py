"""Records psycopg 3's results as the server sent them, so that its own loaders make the values."""

import functools
import importlib
import sys
import weakref
from types import ModuleType
from typing import Any

from graphdebug.core.values import Json
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.drivers.base import (
    LateRead,
    WatchedDatabase,
    WatchedStatement,
    connecting_in_c,
    rows_in,
    run_inside,
)
from graphdebug.worker.watching.sections import call_before

_COMMAND_OK, _TUPLES_OK = 1, 2


class _Result:
    """Takes the place of libpq's result for a statement that was served."""

    def __init__(self, reply: Json) -> None:
        self._reply = reply
        self._rows = rows_in(reply)
        self.status = _TUPLES_OK if reply["columns"] else _COMMAND_OK
        self.nfields, self.ntuples = len(reply["columns"]), len(self._rows)
        self.command_status = reply.get("tag", "").encode()
        self.command_tuples = reply["rowcount"]

    def get_value(self, row: int, column: int) -> bytes | None:
        value = self._rows[row][column]
        return value.encode() if isinstance(value, str) else value

    def fname(self, column: int) -> bytes:
        return str(self._reply["columns"][column]).encode()

    def ftype(self, column: int) -> int:
        return int(self._reply["types"][column][0])

    def fmod(self, column: int) -> int:
        return int(self._reply["types"][column][1])

    def fsize(self, column: int) -> int:
        return int(self._reply["types"][column][2])

    def fformat(self, column: int) -> int:
        return int(self._reply["types"][column][3])


def watch(library: ModuleType, boundary: Boundary, _: object) -> None:
    def database_of(connection: Any) -> WatchedDatabase:
        if "graphdebug_database" not in vars(connection):
            name = "" if connection.closed else connection.info.dbname
            weak = weakref.proxy(connection)
            database = WatchedDatabase(boundary, name, lambda: weak.info.transaction_status)
            connection.graphdebug_database = database
        return connection.graphdebug_database  # type: ignore[no-any-return]

    def note_server(connection: Any) -> Any:
        harmless.add_socket(connection.pgconn.socket)
        boundary.note_server(f"PostgreSQL at {connection.info.host}:{connection.info.port}")
        return connection

    def text_of(cursor: Any, query: Any) -> str:
        if isinstance(query, str):
            return query
        if isinstance(query, bytes):
            return query.decode(errors="replace")
        if isinstance(query, library.sql.Composable):
            return str(query.as_string(cursor))
        return str(library.sql.as_string(query, cursor))  # A template string.

    def begin(cursor: Any, query: Any, parameters: Any) -> WatchedStatement | LateRead:
        database = database_of(cursor._conn)
        text = query if type(query) is str else text_of(cursor, query)
        return database.late_read(text, parameters) or database.statement(text, parameters)

    def unrecorded(cursor: Any, *arguments: Any, **options: Any) -> Any:
        query = arguments[0] if arguments else options.get("query", options.get("statement"))
        return database_of(cursor.connection).unrecorded(text_of(cursor, query))

    def recording(method: Any, *, many: bool) -> Any:
        @functools.wraps(method)
        def watched(cursor: Any, query: Any, *arguments: Any, **options: Any) -> Any:
            parameters = _take_parameters(arguments, options, many=many)
            with begin(cursor, query, parameters) as statement:
                if statement.reply:
                    return _serve(cursor, statement.reply, many=many)
                result = method(cursor, query, parameters, **options)
                _record(cursor, statement)
                return result

        @functools.wraps(method)
        async def watched_async(cursor: Any, query: Any, *arguments: Any, **options: Any) -> Any:
            parameters = _take_parameters(arguments, options, many=many)
            with begin(cursor, query, parameters) as statement:
                if statement.reply:
                    return _serve(cursor, statement.reply, many=many)
                result = await method(cursor, query, parameters, **options)
                _record(cursor, statement)
                return result

        return watched_async if method.__qualname__.startswith("Async") else watched

    def end_transaction(block: Any, kind: Any = None, *_: Any) -> Any:
        database = database_of(block.connection)
        return database.rollback() if kind or block.force_rollback else database.commit()

    for kind in (library.Cursor, library.AsyncCursor):
        kind.execute = recording(kind.execute, many=False)
        kind.executemany = recording(kind.executemany, many=True)
        for name in ("copy", "stream"):
            call_before(kind, name, unrecorded)
    for kind in (library.ServerCursor, library.AsyncServerCursor):
        run_inside(kind, "execute", unrecorded)
    for kind in (library.Connection, library.AsyncConnection):
        run_inside(kind, "commit", lambda connection: database_of(connection).commit())
        run_inside(kind, "rollback", lambda connection: database_of(connection).rollback())
        for name in ("tpc_commit", "tpc_rollback"):
            run_inside(kind, name, lambda c, *_, **__: database_of(c).unrecorded("COMMIT PREPARED"))
    run_inside(library.Transaction, "__exit__", end_transaction)
    run_inside(library.AsyncTransaction, "__aexit__", end_transaction)
    _watch_connect(library, note_server)


def _watch_connect(library: ModuleType, note_server: Any) -> None:
    connect, connect_async = library.connect.__func__, library.AsyncConnection.connect.__func__

    @functools.wraps(connect)
    def watched(kind: Any, *arguments: Any, **options: Any) -> Any:
        with connecting_in_c():
            return note_server(connect(kind, *arguments, **options))

    @functools.wraps(connect_async)
    async def watched_async(kind: Any, *arguments: Any, **options: Any) -> Any:
        with connecting_in_c():
            return note_server(await connect_async(kind, *arguments, **options))

    library.Connection.connect = classmethod(watched)
    library.AsyncConnection.connect = classmethod(watched_async)
    vars(library)["connect"] = library.Connection.connect


def _take_parameters(arguments: tuple[Any, ...], options: dict[str, Any], *, many: bool) -> Any:
    given = arguments[0] if arguments else options.pop("params_seq" if many else "params", None)
    return list(given) if many else given


def _record(cursor: Any, statement: WatchedStatement | LateRead) -> None:
    if cursor._conn._pipeline:
        statement.record(WatchedStatement.leave_out, "it was sent in a pipeline")
    else:
        statement.record(_keep, [*cursor._results], cursor._rowcount, cursor.statusmessage)


def _keep(statement: WatchedStatement, results: list[Any], rowcount: int, tag: str | None) -> None:
    if len(results) > 1 and any(each.nfields for each in results[1:]) and not statement.writes:
        statement.leave_out("it has several results")
        return
    first: Any = results[0] if results else None
    columns = range(first.nfields if first else 0)
    types = [[first.ftype(i), first.fmod(i), first.fsize(i), first.fformat(i)] for i in columns]
    statement.keep(
        [first.fname(i).decode("utf-8", "replace") for i in columns],
        (
            [_as_text(each.get_value(row, column)) for column in columns]
            for each in results
            for row in range(each.ntuples)
        ),
        rowcount=rowcount,
        tag=tag or "",
        types=types,
        **({"sets": [each.ntuples for each in results]} if len(results) > 1 else {}),
    )


def _as_text(data: bytes | None) -> str | bytes | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        return data


def _serve(cursor: Any, reply: Json, *, many: bool) -> Any:
    # The transformer that is written in C takes only a real result.
    name = "psycopg._py_transformer"
    transformers = sys.modules.get(name) or importlib.import_module(name)
    cursor._reset()
    cursor._tx = transformers.Transformer(cursor)
    cursor._last_query = None
    start = 0
    for count in reply.get("sets", [len(reply["rows"])]):
        cursor._results.append(_Result(reply | {"rows": reply["rows"][start : start + count]}))
        start += count
    cursor._select_current_result(0)
    return None if many else cursor
