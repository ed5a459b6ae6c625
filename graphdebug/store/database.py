"""Opens the SQLite file, runs transactions, and turns SQLite's errors into plain messages."""

import asyncio
import contextlib
import os
import sqlite3
import weakref
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import aiosqlite

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.store.drafts import drafting
from graphdebug.store.schema import APPLICATION_ID, FORMAT, MIGRATIONS

Row = Sequence[Any]
Statement = tuple[str, Sequence[Row]]
"""SQL, and the rows of parameters to run it with."""

_BUSY_SECONDS = 30
_DELETED = "another command has deleted this run. Start a new one"
_SYNCING = {True: "PRAGMA synchronous = FULL", False: "PRAGMA synchronous = NORMAL"}
_BATCH = "batch:"
_OLDEST_SQLITE = (3, 31)


class StoreError(UsageError):
    """The database can't be read or written. What it held before is still there."""


class _NoSharedMemory(StoreError):
    """SQLite can't make the file in which processes share the index of its log."""


class Conflict(Exception):
    """Another writer has already stored this step of the branch."""


class _Connection(sqlite3.Connection):
    """Lets a whole transaction run in one visit to aiosqlite's thread, as one `executemany`."""

    def executemany(self, sql: str, rows: Iterable[Any], /) -> sqlite3.Cursor:
        """If `sql` starts with `_BATCH`, runs the rest of it, and commits `rows` as statements."""
        if not sql.startswith(_BATCH):
            return super().executemany(sql, rows)
        if pragma := sql.removeprefix(_BATCH):
            self.execute(pragma)
        cursor = self.execute("BEGIN IMMEDIATE")
        with self:
            for statement, parameters in rows:
                cursor.executemany(statement, parameters)
        return cursor


class Database:
    _opened: ClassVar["weakref.WeakSet[Database]"] = weakref.WeakSet()

    def __init__(self, connection: aiosqlite.Connection, path: Path | None) -> None:
        self.path = path
        self._connection = connection
        self._writing = asyncio.Lock()
        self._is_outdated = False
        self._waits_for_disk = False

    @classmethod
    async def open(cls, path: Path | None, *, existing: bool = False) -> Self:
        """Opens the file, or an in-memory database without a path.

        An `existing` file may be read-only.
        """
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and graphdebug needs 3.31."
                " Install graphdebug in a newer Python"
            )
        address = ":memory:"
        if path:
            address = _address_of_existing(path) if existing else _address_of_new(path)
        try:
            return await cls._connect(address, path, is_exclusive=False)
        except _NoSharedMemory:
            # On a full disk, or a mount that can't map files, one process alone needs no index.
            return await cls._connect(address, path, is_exclusive=True)

    @classmethod
    def empty_logs(cls) -> None:
        """Copies what is committed from each open file's log into the file. It never waits."""
        for path in {database.path for database in cls._opened if database.path}:
            address = f"{path.absolute().as_uri()}?mode=rw"
            with (
                contextlib.suppress(sqlite3.Error),
                contextlib.closing(sqlite3.connect(address, timeout=0, uri=True)) as connection,
            ):
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    @classmethod
    async def _connect(cls, address: str, path: Path | None, *, is_exclusive: bool) -> Self:
        connection = aiosqlite.connect(
            address, uri=True, isolation_level=None, timeout=_BUSY_SECONDS, factory=_Connection
        )
        database = cls(connection, path)
        try:
            await connection
        except sqlite3.Error as error:
            raise database._explained(error) from None
        try:
            if is_exclusive:
                await database.read("PRAGMA locking_mode = EXCLUSIVE")
            await database._prepare()
        except BaseException:
            await connection.close()
            raise
        cls._opened.add(database)
        return database

    async def close(self) -> None:
        await self._connection.close()
        self._opened.discard(self)

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        try:
            return list(await self._connection.execute_fetchall(sql, parameters))
        except UnicodeDecodeError:
            raise self.damaged("its schema is not text") from None
        except sqlite3.Error as error:
            raise self._explained(error) from None

    async def write(self, sql: str, *parameters: object) -> list[Row]:
        """Runs one statement as a transaction of its own."""
        if self._is_outdated:
            await self._migrate()
        async with self._writing:
            return await self.read(sql, *parameters)

    async def write_all(self, statements: Sequence[Statement], *, durable: bool) -> None:
        """Runs statements as one transaction. A step waits for it, so it switches thread once."""
        if self._is_outdated:
            await self._migrate()
        async with self._writing:
            pragma = "" if durable == self._waits_for_disk else _SYNCING[durable]
            self._waits_for_disk = durable
            try:
                await self._connection.executemany(_BATCH + pragma, statements)
            except sqlite3.Error as error:
                raise self._explained(error) from None

    @contextlib.asynccontextmanager
    async def transaction(self, *, durable: bool = False) -> AsyncIterator["Transaction"]:
        """A `durable` commit waits for the disk, so it and all before it outlast a power cut."""
        if self._is_outdated:
            await self._migrate()
        async with self._transaction(durable=durable) as transaction:
            yield transaction

    @contextlib.asynccontextmanager
    async def _transaction(self, *, durable: bool = False) -> AsyncIterator["Transaction"]:
        async with self._writing:
            await self.read(_SYNCING[durable])
            self._waits_for_disk = durable
            try:
                await self.read("BEGIN IMMEDIATE")
                yield Transaction(self)
                await self.read("COMMIT")
            except BaseException:
                with contextlib.suppress(sqlite3.Error):
                    await asyncio.shield(self._connection.rollback())
                raise

    async def reclaim_space(self) -> None:
        async with self._writing:
            try:
                # The pragma frees one page for each step, and only a script runs it to the end.
                await self._connection.executescript("PRAGMA incremental_vacuum")
            except sqlite3.Error as error:
                raise self._explained(error) from None
            # If another process is reading, the file shrinks when the last one closes it.
            await self.read("PRAGMA busy_timeout = 0")
            try:
                await self.read("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                await self.read(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    async def write_to(self, file: Path) -> None:
        try:
            with drafting(file) as draft:
                draft.touch(0o600)
                await self._connection.execute("VACUUM INTO ?", [draft.absolute().as_uri()])
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise StoreError(f"can't write to {file}: {cause}. Name another file") from None

    async def format(self) -> int:
        """Returns the file's format. Another process may have migrated it since it was opened."""
        return await self._format() if self._is_outdated else FORMAT

    def damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.path or 'the database'} is damaged ({cause})."
            " Move it aside, or name another file with --db"
        )

    async def require_run(self, run: int) -> None:
        """Raises StoreError if the run was deleted. Call it before reporting a row as damaged."""
        if not await self.read("SELECT 1 FROM runs WHERE id = ?", run):
            raise StoreError(_DELETED)

    async def _prepare(self) -> None:
        version = await self._format()
        await self.read("PRAGMA foreign_keys = ON")
        # Any commit survives a killed process. A power cut may lose those since the last durable
        # one, but never damages the file.
        await self.read(_SYNCING[False])
        await self.read("PRAGMA fullfsync = ON")  # On macOS, fsync alone does not wait.
        self._is_outdated = version < FORMAT
        if version == 0:
            await self.read("PRAGMA auto_vacuum = INCREMENTAL")
            await self._use_wal()
            await self._migrate()

    async def _migrate(self) -> None:
        """Brings the file up to FORMAT, before its first write. Reading needs no migration."""
        async with self._transaction() as transaction:
            for migration in MIGRATIONS[await self._format() :]:
                for statement in migration:
                    await transaction.run(statement)
            await transaction.run(f"PRAGMA application_id = {APPLICATION_ID}")
            await transaction.run(f"PRAGMA user_version = {FORMAT}")
        self._is_outdated = False

    async def _use_wal(self) -> None:
        # SQLite does not wait for this lock, and several commands may be making the file at once.
        for attempts_left in reversed(range(_BUSY_SECONDS * 20)):
            try:
                await self._connection.execute_fetchall("PRAGMA journal_mode = WAL")
                return
            except sqlite3.Error as error:
                if not (attempts_left and error.sqlite_errorname.startswith("SQLITE_BUSY")):
                    raise self._explained(error) from None
            await asyncio.sleep(0.05)

    async def _format(self) -> int:
        [(owner, version, tables)] = await self.read(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if owner != APPLICATION_ID and (owner or version or tables):
            raise self._not_ours()
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, newer than this graphdebug's ({FORMAT})."
                " Upgrade graphdebug, or name another file with --db"
            )
        return int(version)

    def _not_ours(self) -> StoreError:
        return StoreError(f"{self.path} is not a graphdebug database. Name another file with --db")

    def _explained(self, error: sqlite3.Error) -> Exception:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_CONSTRAINT_PRIMARYKEY":
            return Conflict()
        if name == "SQLITE_CONSTRAINT_FOREIGNKEY":
            return StoreError(_DELETED)
        if name == "SQLITE_NOTADB":
            return self._not_ours()
        if name.startswith("SQLITE_IOERR_SHM"):
            return _NoSharedMemory(
                f"can't make {self.path}-shm, as the disk may be full or can't map files."
                " Earlier steps are kept: free some space and resume, or use --db on a local disk"
            )
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StoreError(
                f"can't write to {self.path}: {error}; the disk may be full."
                " Earlier steps are kept: free some space and resume"
            )
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            return _unwritable(self.path, "it or its folder is read-only")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return StoreError(f"another program keeps {self.path} locked. Close it and try again")
        return self.damaged(one_line(str(error), 80))


class Transaction:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        return await self._database.read(sql, *parameters)

    async def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        try:
            await self._database._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._database._explained(error) from None


def _address_of_new(path: Path) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file():
            # Prompts and replies are private. SQLite gives its side files the same mode.
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None
    return path.absolute().as_uri()


def _address_of_existing(path: Path) -> str:
    address = path.absolute().as_uri()
    if os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
        return f"{address}?mode=rw"
    # A reader needs the log's index beside the file, unless there is no log to read.
    return f"{address}?mode=ro" if Path(f"{path}-wal").exists() else f"{address}?immutable=1"


def _unwritable(path: Path | None, cause: str) -> StoreError:
    return StoreError(f"can't write to {path}: {cause}. Name another file with --db")
