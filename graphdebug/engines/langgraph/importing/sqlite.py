"""Opens a SQLite saver's file read-only, even while a service is writing to it."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.engines.langgraph.importing.database import SaverDatabase, needs, not_checkpoints
from graphdebug.engines.langgraph.importing.decoding import CarefulSerializer

_DEV_SERVERS_FOLDER = ".langgraph_api"
_HEADER = b"SQLite format 3\0"
_WAL_FORMAT = b"\2\2"


@contextlib.contextmanager
def open_sqlite(address: str) -> Iterator[SaverDatabase]:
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
            yield _database(connection, name)
    except sqlite3.Error as error:
        raise UsageError(f"can't read {name}: {error}. Try an undamaged copy of it") from None
    finally:
        if is_idle and stamp != _stamp_of(path):
            raise UsageError(f"{name} came into use while it was read. Try again")


def _database(connection: sqlite3.Connection, name: str) -> SaverDatabase:
    try:
        from langgraph.checkpoint.sqlite import SqliteSaver
    except ImportError:
        raise needs("langgraph-checkpoint-sqlite", "SQLite") from None

    def rows(query: str, *parameters: object) -> list[Any]:
        return connection.execute(query, parameters).fetchall()

    columns = {
        table: {row[1] for row in rows(f"PRAGMA table_info({table})")}
        for table in ("checkpoints", "writes")
    }
    if not all("checkpoint_ns" in names for names in columns.values()):
        raise not_checkpoints(name, "it lacks the tables of LangGraph's saver")
    saver = SqliteSaver(connection, serde=CarefulSerializer())
    # Its setup would write, and is also where it learns whether the file has this newer column.
    saver.is_setup, saver._has_task_path = True, "task_path" in columns["writes"]
    return SaverDatabase(name, saver, rows, "writes")


def _header_of(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            header = file.read(20)
    except OSError as error:
        raise UsageError(f"can't read {name}: {error.strerror}. Check the path") from None
    if not header.startswith(_HEADER):
        raise not_checkpoints(name, "it is not a SQLite file" if header else "it is empty")
    return header


def _stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
