"""Records what the methods of asyncpg's connections and prepared statements return."""

import functools
import inspect
import weakref
from types import ModuleType
from typing import Any

from graphdebug.core.values import Json
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.drivers.base import (
    WatchedDatabase,
    WatchedStatement,
    connecting,
    rows_in,
    run_inside,
)
from graphdebug.worker.watching.sections import Section

_RECORDED = ("execute", "executemany", "fetch", "fetchrow", "fetchval", "fetchmany")
_ABOUT_THE_SESSION = (
    *("add_listener", "remove_listener", "prepare", "close", "reset", "reload_schema_state"),
    *("set_type_codec", "reset_type_codec", "set_builtin_type_codec"),
)
_READS = ("copy_from_table",)


def watch(library: ModuleType, boundary: Boundary, _: object) -> None:
    databases: weakref.WeakKeyDictionary[Any, WatchedDatabase] = weakref.WeakKeyDictionary()

    def database_of(connection: Any) -> WatchedDatabase:
        if connection not in databases:
            weak = weakref.proxy(connection)
            name = connection._params.database
            databases[connection] = WatchedDatabase(
                boundary, name, lambda: weak.is_in_transaction()
            )
            if socket := connection._transport.get_extra_info("socket"):
                harmless.add_socket(socket.fileno())
        return databases[connection]

    def recording(kind: Any, name: str) -> Any:
        method = getattr(kind, name)
        is_prepared = kind is not library.Connection

        @functools.wraps(method)
        async def watched(owner: Any, *arguments: Any, **options: Any) -> Any:
            given = list(arguments)
            if not (is_prepared or given):
                given = [options.pop("query", None) or options.pop("command")]
            if is_prepared:
                connection, text, start = owner._connection, owner._query, 0
            else:
                connection, text, start = owner, given[0], 1
            parameters = given[start:] or None
            if name.endswith("many"):  # Its rows of parameters may be an iterator.
                parameters = list(given[start] if parameters else options.pop("args"))
                given[start:] = [parameters]
            with database_of(connection).statement(text, parameters, method=name) as statement:
                if reply := statement.reply:
                    if is_prepared:
                        owner._last_status = reply.get("tag", "").encode()
                    return _served(library, name, reply)
                result = await method(owner, *given, **options)
                tag = result if name == "execute" else ""
                if is_prepared:
                    tag = owner.get_statusmsg()
                _record(library, statement, name, result, tag or "")
                return result

        return watched

    def unrecorded(name: str) -> Any:
        def around(connection: Any, *arguments: Any, **options: Any) -> Any:
            first = next(iter([*arguments, *options.values()]), "")
            text = first if name == "copy_from_query" else f"{name} {first}"
            return database_of(connection).unrecorded("SELECT" if name in _READS else text)

        return around

    def unrecorded_query(owner: Any, *_: Any, **__: Any) -> Section:
        return database_of(owner._connection).unrecorded(owner._query)

    def note_server(*_: Any, addr: Any, **__: Any) -> Section:
        place = addr if isinstance(addr, str) else f"{addr[0]}:{addr[1]}"
        boundary.note_server(f"PostgreSQL at {place}")
        return connecting()

    prepared = library.prepared_stmt.PreparedStatement
    for name, method in list(vars(library.Connection).items()):
        if name in _RECORDED:
            setattr(library.Connection, name, recording(library.Connection, name))
        elif (
            inspect.iscoroutinefunction(method)
            and name[0] != "_"
            and name not in _ABOUT_THE_SESSION
        ):
            run_inside(library.Connection, name, unrecorded(name))
    for name in vars(prepared).keys() & _RECORDED:
        setattr(prepared, name, recording(prepared, name))
    run_inside(prepared, "explain", unrecorded_query)
    for name in ("_bind_exec", "_bind"):
        run_inside(library.cursor.BaseCursor, name, unrecorded_query)
    run_inside(library.connect_utils, "_connect", connecting)
    run_inside(library.connect_utils, "_connect_addr", note_server)
    run_inside(library.connect_utils, "_cancel", connecting)


def _record(library: Any, statement: WatchedStatement, name: str, result: Any, tag: str) -> None:
    if not statement.is_recorded:
        return
    if name == "fetchval":
        statement.keep(["value"], [[result]], tag=tag)
        return
    rows = result if isinstance(result, list) else []
    if name == "fetchrow" and result:
        rows = [result]
    columns = list(rows[0].keys()) if rows else []
    if rows and (type(rows[0]) is not library.Record or len(set(columns)) < len(columns)):
        statement.leave_out("its records can't be made again")
    else:
        statement.keep(columns, rows, tag=tag)


def _served(library: Any, name: str, reply: Json) -> Any:
    positions = {column: index for index, column in enumerate(reply["columns"])}
    rows = [library.protocol.protocol._create_record(positions, row) for row in rows_in(reply)]
    match name:
        case "execute":
            return reply.get("tag", "")
        case "fetchrow":
            return rows[0] if rows else None
        case "fetchval":
            return rows[0][0] if rows else None
    return None if name == "executemany" else rows
