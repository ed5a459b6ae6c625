"""Opens a SQLite or PostgreSQL saver's database, only to read it."""

import contextlib
import functools
import os
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphdebug.core.errors import UsageError
from graphdebug.core.installing import install_command
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.codec import serializer
from graphdebug.engines.langgraph.extensions import (
    READABLE_FORMS,
    checked_msgpack,
    find_module,
    is_revivable,
)
from graphdebug.engines.langgraph.importing.database import SaverDatabase
from graphdebug.engines.support.sources import users_file_of
from graphdebug.engines.support.stored_classes import is_data_class, member_of

_DEV_SERVERS_FOLDER = ".langgraph_api"
_SQLITE_HEADER = b"SQLite format 3\0"
_WAL_FORMAT = b"\2\2"
_CONNECT_SECONDS = 10
_MALFORMED_ADDRESS = (
    "--from is not a valid PostgreSQL address. Write it as postgresql://user:password@host/name,"
    " with any @, / or % in the password percent-encoded"
)
# LangChain imports these only when they are first used.
_LAZY_PACKAGES = ("langchain_core.messages.", "langchain_core.documents.")


@contextlib.contextmanager
def open_sqlite(address: str) -> Iterator[SaverDatabase]:
    """Opens the file read-only, even while a service is writing to it."""
    path, name = Path(address).resolve(), os.path.basename(address)
    if _DEV_SERVERS_FOLDER in path.parts:
        raise UsageError(
            f"{_DEV_SERVERS_FOLDER} holds the pickles of langgraph dev, and loading a pickle can"
            " run any code. Start that server, and give --from its URL"
        )
    if path.is_dir():
        raise UsageError(f"{name} is a folder. Give --from a SQLite file or a URL")
    # Even a reader leaves -wal and -shm files beside an idle database, unless it takes no lock.
    is_idle = _header_of(path, name)[18:20] == _WAL_FORMAT and not os.path.exists(f"{path}-wal")
    stamp = _stamp_of(path)
    uri = f"{path.as_uri()}?{'immutable=1' if is_idle else 'mode=ro'}"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("BEGIN")
            yield _sqlite_database(connection, name)
    except sqlite3.Error as error:
        raise UsageError(f"can't read {name}: {error}. Try an undamaged copy of it") from None
    finally:
        if is_idle and stamp != _stamp_of(path):
            raise UsageError(f"{name} came into use while it was read. Try again")


def _sqlite_database(connection: sqlite3.Connection, name: str) -> SaverDatabase:
    try:
        from langgraph.checkpoint.sqlite import SqliteSaver
    except ImportError:
        raise _missing_driver("langgraph-checkpoint-sqlite", "SQLite") from None

    def rows(query: str, *parameters: object) -> list[Any]:
        return connection.execute(query, parameters).fetchall()

    columns = {
        table: {row[1] for row in rows(f"PRAGMA table_info({table})")}
        for table in ("checkpoints", "writes")
    }
    if not all("checkpoint_ns" in names for names in columns.values()):
        raise _not_checkpoints(name, "it lacks the tables of LangGraph's saver")
    saver = SqliteSaver(connection, serde=_CarefulSerializer())
    # Its setup would write, and is also where it learns whether the file has this newer column.
    saver.is_setup, saver._has_task_path = True, "task_path" in columns["writes"]
    return SaverDatabase(name, saver, rows, "writes")


def _header_of(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            header = file.read(20)
    except OSError as error:
        raise UsageError(f"can't read {name}: {error.strerror}. Check the path") from None
    if not header.startswith(_SQLITE_HEADER):
        raise _not_checkpoints(name, "it is not a SQLite file" if header else "it is empty")
    return header


def _stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@contextlib.contextmanager
def open_postgres(address: str) -> Iterator[SaverDatabase]:
    """Connects in a read-only transaction. A role that may only SELECT is enough."""
    try:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
    except ImportError:
        raise _missing_driver(
            'langgraph-checkpoint-postgres "psycopg[binary]"', "PostgreSQL"
        ) from None
    settings = _postgres_settings(address)
    name = _postgres_name(settings)
    try:
        # A connection pooler in front of the server may not keep prepared statements.
        connection: Any = psycopg.connect(prepare_threshold=None, **settings)
    except psycopg.Error as error:
        raise UsageError(_why_not_connected(name, error)) from None

    def rows(query: str, *parameters: object) -> list[Any]:
        return list(connection.execute(query.replace("?", "%s"), parameters))

    connection.read_only = True
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    try:
        saver = PostgresSaver(connection, serde=_CarefulSerializer())
        rows("SELECT 1 FROM checkpoints, checkpoint_blobs, checkpoint_writes LIMIT 0")
        yield SaverDatabase(name, saver, rows, "checkpoint_writes")
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as error:
        if "checkpoint_id" in _first_line(error):
            raise UsageError(
                f"{name} is a ShallowPostgresSaver's, which keeps no history and no checkpoint ids."
                " Give the service a PostgresSaver, and import a thread that it has saved"
            ) from None
        raise _not_checkpoints(name, _first_line(error)) from None
    except psycopg.errors.InvalidTextRepresentation:
        raise UsageError(
            f"{name} has no such thread, as its ids are UUIDs. Leave --thread out to list them"
        ) from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise UsageError(
            f"can't read {name}: {_first_line(error)}."
            " The role needs SELECT on checkpoints, checkpoint_blobs and checkpoint_writes"
        ) from None
    except psycopg.Error as error:
        raise UsageError(f"can't read {name}: {_first_line(error)}. Try again") from None
    finally:
        connection.close()


def _postgres_settings(address: str) -> dict[str, Any]:
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    try:
        settings: dict[str, Any] = conninfo_to_dict(address)
    except (Error, ValueError):
        # The parser's complaint quotes the text, password and all.
        raise UsageError(_MALFORMED_ADDRESS) from None
    # An @ or a / in a password moves the rest of it into one of these, which errors show.
    if any("@" in settings.get(key, "") for key in ("host", "port", "dbname")):
        raise UsageError(_MALFORMED_ADDRESS)
    if not all(port.isdecimal() for port in settings.get("port", "").split(",") if port):
        raise UsageError(_MALFORMED_ADDRESS)
    return {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS), **settings}


def _postgres_name(settings: dict[str, Any]) -> str:
    server = ":".join(settings[key] for key in ("host", "port") if settings.get(key))
    return f"{settings.get('dbname') or 'the database'} at {server or 'the default server'}"


def _why_not_connected(name: str, error: Exception) -> str:
    line = _first_line(error)
    if "FATAL:" in line or "password" in line:
        cause = line.rpartition("FATAL:")[2].rpartition("failed: ")[2].strip()
        return f"can't log in to {name}: {cause}. Check the role, its password and the database"
    cause = line.rpartition("failed: ")[2]
    return f"can't reach {name}: {cause}. Check that the server is up, and its host and port"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def _not_checkpoints(name: str, cause: str) -> UsageError:
    return UsageError(
        f"{name} is not a LangGraph checkpoint database: {cause}."
        " Give the one that the graph's checkpointer writes to"
    )


def _missing_driver(packages: str, kind: str) -> UsageError:
    return UsageError(
        f"{sys.executable} can't read {kind} checkpoints. Run: {install_command(packages)}"
    )


class _CarefulSerializer(JsonPlusSerializer):
    """Decodes a database's values without importing or calling anything that the data names."""

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        form, payload = data
        if form not in READABLE_FORMS:
            raise UsageError(_why_unreadable(form))
        try:
            is_packed = form == "msgpack"
            return serializer.loads_typed(
                (form, checked_msgpack(payload, _module_here) if is_packed else payload)
            )
        except ormsgpack.MsgpackDecodeError:
            raise UsageError("a value in the thread is damaged. Try an undamaged copy") from None


def _why_unreadable(form: str) -> str:
    if form == "pickle":
        return (
            "a value in the thread is pickled, and loading a pickle can run any code."
            " Keep the state to types that LangGraph saves without pickle_fallback"
        )
    if "+" in form:
        return (
            f"the thread is encrypted ({one_line(form.rpartition('+')[2], 20)}), and graphdebug"
            " takes no key. Copy it to a saver that does not encrypt"
        )
    return (
        f"a value in the thread has the format {one_line(form, 20)!r}, of an old LangGraph or a"
        " serializer of its own. Copy the thread to a saver with the default serializer"
    )


@functools.cache
def _module_here(module: str, name: str) -> str | None:
    """The ModuleFinder for threads. It looks only in what the graph's code has imported."""
    if module.startswith(_LAZY_PACKAGES):
        return find_module(module, name)
    module = "pathlib" if module == "pathlib._local" else module  # Its name in Python 3.13.
    if is_revivable(module, name, _named(module, name)):
        return module
    # A service that ran as a script, or from another folder, knew its module by another name.
    own = [each for each, loaded in list(sys.modules.items()) if users_file_of(loaded)]
    found = {kind for each in own if is_data_class(kind := _named(each, name))}
    if len(found) == 1:
        return next(each for each in own if _named(each, name) in found)
    # LangGraph can't find a class that a function defines either, and gives its plain values.
    if module in own and _named(module, name) is None:
        return None
    raise UsageError(
        f"the thread holds a value of {one_line(f'{module}.{name}', 80)}, which is no data class"
        " that this graph's code has imported. Name the graph that made the thread"
    )


def _named(module: str, name: str) -> Any:
    return member_of(sys.modules.get(module), name)
