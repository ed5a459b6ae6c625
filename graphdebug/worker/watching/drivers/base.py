"""The interface for a database driver's adapter.

An adapter is a module in this package, with a line in `_DRIVERS` in `watching/__init__.py`. Its
`watch(library, boundary, files)` is called once, when the user's code has imported the driver.
`library` is the driver's module. The adapter must:

1. Wrap the code that connects in `connecting()`, so that the connection is no write. If a C library
   connects, use `connecting_in_c()`, or else the kernel's guard holds every dry run there.
2. Make one `WatchedDatabase` for each connection.
3. Run each statement in `with database.statement(text, parameters) as statement`. If
   `statement.reply` is set, send nothing, and make the driver's result from `rows_in(reply)`.
   Otherwise send the statement, and give its result to `statement.keep`.
4. Wrap commits and rollbacks in `database.commit()` and `database.rollback()`, and anything else
   that runs SQL in `database.unrecorded(text)`. `run_inside` does such wrapping.

This module does the rest: it tells reads from writes, holds writes, stores values and errors,
raises a recorded error again, and masks credentials. An adapter that only guards, as `pymysql.py`
does, uses `unrecorded` in place of step 3.

Three cases need more, and `sqlite.py` shows each:

- The database is a file. Name it `files.name_of(path)`. If `files.may_make_database(path)` returns
  False, a dry run must not create it, so open a temporary one. Give the real paths of the file and
  its journals to `harmless.add_understood`, so that the driver may open them.
- The driver's classes are written in C, and take no new methods. Put subclasses in their place.
- Rows are fetched lazily. Reading them all inside the block is simplest, but changes what a loop
  sees if it writes as it reads. Better, copy the rows as they are fetched, and `keep` them then.

A reply has `columns`, `rows` and whatever else the adapter gave `keep`, or else `error`.
"""

import contextlib
import functools
import inspect
import math
import re
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from graphdebug.core.boundary import TOO_LARGE, Io
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.secrets import names_credential
from graphdebug.core.sql import parameter_names, read_statement
from graphdebug.core.values import Json, digest_of, to_bytes
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.stored_errors import rebuild_error
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.open_calls import OpenCall
from graphdebug.worker.watching.sections import Section, is_inside

_codec = Codec()
_AS_THEY_ARE = frozenset((str, bool, type(None)))
_MAX_KNOWN_READS = 500
_EMPTY = {"columns": [], "rows": [], "rowcount": 1}
_databases: weakref.WeakSet["WatchedDatabase"] = weakref.WeakSet()
_names_credential = functools.lru_cache(maxsize=1_024)(names_credential)


class WatchedDatabase:
    """One connection to a database. Its methods return the block in which to send a statement.

    Each returns only once the statement has a reply or may be sent. To hold a write, it raises an
    exception that the adapter must let pass.
    """

    def __init__(
        self,
        boundary: Boundary,
        name: str,
        is_in_transaction: Callable[[], object] = bool,
        *,
        has_procedures: bool = True,
    ) -> None:
        """`name` is the database's name. It is part of each recording, so it must have no host.

        `is_in_transaction` asks the driver whether a transaction is open, and must hold the
        connection only weakly. `has_procedures` is False if a SELECT can't call a function that
        writes, as in SQLite.
        """
        self.boundary, self.name = boundary, name
        self._has_procedures = has_procedures
        self._is_in_transaction = is_in_transaction
        _databases.add(self)
        self._has_uncommitted = False
        self._known_reads: dict[str, str] = {}
        """The call's name for each read that has run, by its text, or "" if it can't be late."""

    def statement(self, text: str, parameters: Any = None, **more: Json) -> "WatchedStatement":
        """Begins a statement whose reply is recorded, or raises the error that was recorded.

        `more` is anything else that the reply depends on, such as the method that was called.
        """
        if is_inside("sql"):
            return WatchedStatement(self, None)
        access, head, returns_rows = read_statement(text, has_procedures=self._has_procedures)
        if access == "commit":
            return self.commit()
        if access == "session":
            if head.startswith("ROLLBACK"):
                self._has_uncommitted = False
            return WatchedStatement(self, None)
        request = {
            "statement": text,
            "parameters": self.recorded_parameters(text, _plain_parameter(parameters)),
            **more,
        }
        call = Io("sql", f"{self.name}: {head}", request, writes=access == "write")
        if call.writes and not returns_rows:
            call.empty = _EMPTY
        self.boundary.begin(call)
        self._has_uncommitted |= call.writes
        return WatchedStatement(self, call)

    def commit(self) -> "WatchedStatement":
        """Begins a commit. It is always sent, and is recorded only if there was a write."""
        call = None
        if self._has_uncommitted and not is_inside("sql"):
            request = {"statement": "COMMIT", "parameters": None}
            call = Io(
                "sql", f"{self.name}: COMMIT", request, writes=True, empty=_EMPTY, is_minor=True
            )
            # A program may commit as it ends. Only what was allowed is in the transaction.
            if self.boundary.location():
                self.boundary.begin(call)
            self._has_uncommitted = False
        return WatchedStatement(self, call, is_commit=True)

    def rollback(self) -> "WatchedStatement":
        """Begins a rollback, which is always sent and never recorded."""
        return self.statement("ROLLBACK")

    def unrecorded(self, text: str) -> Section:
        """Begins a statement whose reply can't be recorded, such as COPY. A write is still held."""
        access, head, _ = read_statement(text, has_procedures=self._has_procedures)
        if access in ("read", "write") and not is_inside("sql"):
            call = Io("sql", f"{self.name}: {head}", {"statement": text}, writes=access == "write")
            self.boundary.pass_unrecorded(call)
        return Section("sql")

    def late_read(self, text: str, parameters: Any) -> "LateRead | None":
        """A faster `statement` for a live read that has run before. Returns None for any other.

        It is optional, and suits only a driver whose result can still be read later.
        """
        name = self._known_reads.get(text)
        if not (name and (opened := self.boundary.call_that_reads_freely())):
            return None
        request = {"statement": text, "parameters": _plain_parameter(parameters)}
        return LateRead(self, opened, Io("sql", name, request))

    # Only this module calls the methods below.

    def note_read(self, call: Io, columns: Sequence[str]) -> None:
        """Lets a read be late from now on, unless it may hold a credential to mask at once."""
        text, known = call.request["statement"], self._known_reads
        if text not in known and len(known) < _MAX_KNOWN_READS:
            words = [*columns, *re.findall(r"\w+", text)]
            known[text] = "" if any(map(_names_credential, words)) else call.name

    def recorded_parameters(self, text: str, parameters: Json) -> Json:
        """Conceals the credentials in `parameters`. Returns them, or their hash if large."""
        if isinstance(parameters, dict):
            self.boundary.conceal_in(parameters)
        elif isinstance(parameters, list) and parameters:
            for index in _credential_positions(text):
                if index < len(parameters):
                    self.boundary.conceal_in({"password": parameters[index]})
        if not _is_small(parameters) and len(to_bytes(parameters)) > MAX_IO_BYTES:
            return {"items": len(parameters), "sha256": digest_of(parameters)}
        return parameters

    def has_open_writes(self, earlier: Collection[str]) -> bool:
        """Returns True if it has writes that are not committed.

        A served write begins no real transaction, so `earlier` names the databases that had such
        writes at the last checkpoint.
        """
        with contextlib.suppress(Exception):  # Each driver has its own for a closed connection.
            return self._has_uncommitted and bool(self._is_in_transaction() or self.name in earlier)
        return False


class WatchedStatement(Section):
    """The `with` block of one statement. An error that leaves it is recorded as the reply."""

    __slots__ = ("_boundary", "_call", "_database", "_is_commit", "reply")

    def __init__(
        self, database: WatchedDatabase, call: Io | None, *, is_commit: bool = False
    ) -> None:
        self.type, self.owns_sockets = "sql", False
        self._database, self._boundary, self._is_commit = database, database.boundary, is_commit
        self._call = call if call and call.id and not call.is_served else None
        reply = call.response if call and call.is_served else None
        if reply and "error" in reply:
            raise _decoded_error(reply["error"])
        self.reply: Json = None if is_commit else reply
        """The recorded or pretended reply. If it is set, the statement must not be sent."""

    @property
    def is_recorded(self) -> bool:
        """True if `keep` wants the result. Otherwise the adapter need not read it."""
        return self._call is not None and not self._is_commit

    @property
    def writes(self) -> bool:
        """True for a write that is about to be sent and recorded."""
        return bool(self._call and self._call.writes)

    def record(self, keep: Callable[..., None], *result: Any) -> None:
        """Calls `keep(self, *result)` if the result is wanted. A `LateRead` does that later."""
        if self.is_recorded:
            keep(self, *result)

    def keep(self, columns: Sequence[str], rows: Iterable[Iterable[Any]], **more: Json) -> None:
        """Records the result: the columns' names, and each row's values in that order.

        `more` comes back in `reply`. Give `rowcount`, which a pretended write's reply has too.
        """
        if not (call := self._call):
            return
        if not call.writes:
            self._database.note_read(call, columns)
        kept, size = [], 0
        try:
            for row in rows:
                values = list(map(_encoded, row))
                kept.append(values)
                size += size_of(values)
                if size > MAX_IO_BYTES:
                    self._boundary.leave_out(call, TOO_LARGE, is_news=True)
                    return
        except Unstorable as error:
            self._boundary.leave_out(call, f"a value can't be stored ({error})", is_news=True)
            return
        for index, name in enumerate(columns):
            if _names_credential(name):
                for values in kept:
                    self._boundary.conceal_in({name: values[index]})
        self._boundary.finish(call, {"columns": list(columns), "rows": kept, **more}, size)

    def keep_error(self, error: BaseException) -> None:
        """Records the database's error. A lost connection or a cancellation is not kept."""
        if isinstance(error, OSError) or not isinstance(error, Exception):
            self.leave_out("it was cut short")
        elif self._call:
            self._boundary.finish(self._call, {"error": _encoded_error(error)})

    def leave_out(self, why: str) -> None:
        """Records that the result is not kept. `why` is a clause, such as "it has no end"."""
        if self._call:
            self._boundary.leave_out(self._call, why, is_news=why == TOO_LARGE)

    def __enter__(self) -> Self:  # type: ignore[override]
        super().__enter__()
        return self

    def __exit__(self, kind: object, error: Any, _: object) -> None:  # type: ignore[override]
        super().__exit__()
        if error:
            self.keep_error(error)
        elif self._call and self._is_commit:
            self._boundary.finish(self._call, _EMPTY)


@dataclass(slots=True)
class LateRead:
    """Used as a `WatchedStatement` is, for a read that is sent now and recorded later."""

    database: WatchedDatabase
    opened: OpenCall
    call: Io
    reply: None = None

    def record(self, keep: Callable[..., None], *result: Any) -> None:
        def finish() -> None:
            request["parameters"] = database.recorded_parameters(
                request["statement"], request["parameters"]
            )
            keep(WatchedStatement(database, self.call), *result)

        database, request = self.database, self.call.request
        database.boundary.put_off(self.opened, self.call, finish)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: Any, _: object) -> None:
        if error:
            self.record(WatchedStatement.keep_error, error)


def with_open_writes(earlier: Collection[str]) -> list[str]:
    """Names the databases with writes that would be rolled back if this process ended."""
    return sorted({each.name for each in list(_databases) if each.has_open_writes(earlier)})


def rows_in(reply: Json) -> list[tuple[Any, ...]]:
    """Returns a reply's rows, with each value as the driver had made it."""
    return [tuple(map(_decoded, row)) for row in reply["rows"]]


def size_of(values: Iterable[Any]) -> int:
    """Returns roughly the bytes that a row takes."""
    size = 0
    for value in values:
        if type(value) is str:
            size += len(value) + 3
        else:
            size += 8 if type(value) is int else len(repr(value))
    return size


def run_inside(kind: Any, name: str, around: Callable[..., Any]) -> None:
    """Wraps the method `name` of `kind`, sync or async, in `with around(its arguments)`.

    It does nothing if this version of the driver has no such method.
    """
    if (method := getattr(kind, name, None)) is None:
        return

    def watched(*arguments: Any, **options: Any) -> Any:
        with around(*arguments, **options):
            return method(*arguments, **options)

    async def watched_async(*arguments: Any, **options: Any) -> Any:
        with around(*arguments, **options):
            return await method(*arguments, **options)

    chosen = watched_async if inspect.iscoroutinefunction(inspect.unwrap(method)) else watched
    setattr(kind, name, functools.wraps(method)(chosen))


def connecting(*_: Any, **__: Any) -> Section:
    """Returns the block in which a driver connects through Python's `socket`."""
    return Section("sql", owns_sockets=True)


@contextlib.contextmanager
def connecting_in_c() -> Iterator[None]:
    """The block in which a C library connects, or opens its file.

    If it connects to a server, then give the socket's descriptor to `add_socket` in
    `watching/harmless.py`, as `psycopg2.py` does.
    """
    with connecting(), kernel.passing_thread():
        yield


@functools.lru_cache(maxsize=512)
def _credential_positions(text: str) -> list[int]:
    return [index for index, name in parameter_names(text).items() if names_credential(name)]


def _is_small(parameters: Json) -> bool:
    """Returns True for parameters that are surely under the bound, without encoding them."""
    if not isinstance(parameters, list):
        return not parameters
    return len(parameters) < 100 and all(type(v) is int or len(str(v)) < 10_000 for v in parameters)


def _plain_parameter(value: Any) -> Json:
    kind = type(value)
    if kind in _AS_THEY_ARE or (kind is int and value.bit_length() < 64):
        return value
    if isinstance(value, list | tuple):
        return list(map(_plain_parameter, value))
    if isinstance(value, Mapping):
        return {str(key): _plain_parameter(item) for key, item in value.items()}
    if kind.__module__.startswith("psycopg"):  # A wrapper such as Json, whose repr is cut.
        inner = getattr(value, "obj", getattr(value, "adapted", value))
        if inner is not value:
            return _plain_parameter(inner)
    return plain(bytes(value) if kind is memoryview else value)


def _encoded(value: Any) -> Json:
    kind = type(value)
    if kind in _AS_THEY_ARE or kind is int or (kind is float and math.isfinite(value)):
        return value
    return {"view": _codec.encode(bytes(value))} if kind is memoryview else [_codec.encode(value)]


def _decoded(value: Json) -> Any:
    if isinstance(value, dict):
        return memoryview(_codec.decode(value["view"])).cast("c")
    return _codec.decode(value[0]) if isinstance(value, list) else value


def _encoded_error(error: Exception) -> Json:
    """Keeps the class, the message, and the server's fields as each driver pickles them."""
    reduced: Any = error.__reduce__()
    state = reduced[2] if reduced[2:] and isinstance(reduced[2], dict) else {}
    fields = {name: item for name, item in state.items() if isinstance(item, str | int | None)}
    details = state.get("_info") or {}  # psycopg's
    return {
        "class": [type(error).__module__, type(error).__qualname__],
        "args": plain(error.args),
        "fields": fields,
        "details": [[int(key), text.decode("latin-1")] for key, text in details.items() if text],
    }


def _decoded_error(stored: Json) -> Exception:
    error = rebuild_error(stored)
    error.__setstate__(stored["fields"])
    if stored["details"]:
        vars(error)["_info"] = {key: text.encode("latin-1") for key, text in stored["details"]}
    return error
