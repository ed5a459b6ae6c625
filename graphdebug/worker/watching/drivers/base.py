"""What the drivers' adapters share: a statement becomes a call, and rows and errors a reply.

A reply has `columns`, `rows` and `rowcount`, or `error`, and whatever else its driver needs.
"""

import contextlib
import functools
import inspect
import math
import re
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from graphdebug.core.boundary import TOO_LARGE, Io
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.secrets import names_credential
from graphdebug.core.sql import parameter_names, read_statement
from graphdebug.core.values import Json, digest_of, to_bytes
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.conversion_cache import Unstorable
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.stored_errors import rebuild_error
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.open_calls import OpenCall
from graphdebug.worker.watching.sections import Section, is_inside

_codec = Codec()
_AS_THEY_ARE = frozenset((str, bool, type(None)))
_MAX_KNOWN_READS = 500
_EMPTY = {"columns": [], "rows": [], "rowcount": 1}
_databases: weakref.WeakSet["WatchedDatabase"] = weakref.WeakSet()
_names_credential = functools.lru_cache(maxsize=1_024)(names_credential)


class WatchedDatabase:
    """One connection."""

    def __init__(
        self,
        boundary: Boundary,
        name: str,
        is_in_transaction: Callable[[], object] = bool,
        *,
        has_procedures: bool = True,
    ) -> None:
        """`is_in_transaction` must not keep the connection alive."""
        self.boundary, self.name, self._has_procedures = boundary, name, has_procedures
        self._is_in_transaction = is_in_transaction
        _databases.add(self)
        self._has_uncommitted = False
        self._known_reads: dict[str, str] = {}
        """The name of each one's call, by its text."""

    def has_open_writes(self, earlier: Collection[str]) -> bool:
        """`earlier` names the databases that had some. A served write begins no transaction."""
        with contextlib.suppress(Exception):  # Each driver has its own for a closed connection.
            is_open = self._has_uncommitted and self._is_in_transaction()
            return bool(is_open or (self._has_uncommitted and self.name in earlier))
        return False

    def statement(self, text: str, parameters: Any = None, **more: Json) -> "WatchedStatement":
        """Returns once the statement is served or may be sent. `more` is part of its request."""
        if is_inside("sql"):
            return WatchedStatement(self, None)
        access, head, returns_rows = read_statement(text, has_procedures=self._has_procedures)
        if access == "commit":
            return self.commit()
        if access == "session":
            self._has_uncommitted &= not head.startswith("ROLLBACK")
            return WatchedStatement(self, None)
        request = {
            "statement": text,
            "parameters": self.shown(text, _plain_parameter(parameters)),
            **more,
        }
        call = Io("sql", f"{self.name}: {head}", request, access == "write")
        call.empty = _EMPTY if call.writes and not returns_rows else None
        self.boundary.begin(call)
        self._has_uncommitted |= call.writes
        return WatchedStatement(self, call)

    def late_read(self, text: str, parameters: Any) -> "LateRead | None":
        """Returns None unless the statement is a known read that is sent at once."""
        name = self._known_reads.get(text)
        if not (name and (opened := self.boundary.call_that_reads_freely())):
            return None
        request = {"statement": text, "parameters": _plain_parameter(parameters)}
        return LateRead(self, opened, Io("sql", name, request))

    def note_read(self, call: Io, columns: Sequence[str]) -> None:
        """A read with a credential is never late, as that must be masked before it is used."""
        text, known = call.request["statement"], self._known_reads
        if text not in known and len(known) < _MAX_KNOWN_READS:
            words = [*columns, *re.findall(r"\w+", text)]
            known[text] = "" if any(map(_names_credential, words)) else call.name

    def commit(self) -> "WatchedStatement":
        """A commit is always sent, to end the transaction. It is a call if there was a write."""
        call = None
        if self._has_uncommitted and not is_inside("sql"):
            request = {"statement": "COMMIT", "parameters": None}
            call = Io("sql", f"{self.name}: COMMIT", request, True, _EMPTY, is_minor=True)
            # A program may commit as it ends. Only what was allowed is in the transaction.
            if self.boundary.location():
                self.boundary.begin(call)
            self._has_uncommitted = False
        return WatchedStatement(self, call, is_commit=True)

    def rollback(self) -> "WatchedStatement":
        return self.statement("ROLLBACK")

    def unrecorded(self, text: str) -> Section:
        """Returns once a statement whose reply can't be recorded may be sent."""
        access, head, _ = read_statement(text, has_procedures=self._has_procedures)
        if access in ("read", "write") and not is_inside("sql"):
            call = Io("sql", f"{self.name}: {head}", {"statement": text}, access == "write")
            self.boundary.pass_unrecorded(call)
        return Section("sql")

    def shown(self, text: str, shown: Json) -> Json:
        """Returns a statement's parameters as they are recorded."""
        if isinstance(shown, dict):
            self.boundary.conceal_in(shown)
        elif isinstance(shown, list) and shown:
            for index in _credential_positions(text):
                self.boundary.conceal_in({"password": shown[index] if index < len(shown) else ""})
        if not _is_small(shown) and len(to_bytes(shown)) > MAX_IO_BYTES:
            return {"items": len(shown), "sha256": digest_of(shown)}
        return shown


class WatchedStatement(Section):
    """A block that sends a statement unless `reply` is set, and then calls `keep`."""

    __slots__ = ("_boundary", "_call", "_database", "_is_commit", "reply")

    def __init__(
        self, database: WatchedDatabase, call: Io | None, *, is_commit: bool = False
    ) -> None:
        self.type, self.owns_sockets = "sql", False
        self._database, self._boundary, self._is_commit = database, database.boundary, is_commit
        self._call = call if call and call.id and not call.is_served else None
        reply = call.response if call and call.is_served else None
        if reply and "error" in reply:
            raise _rebuilt(reply["error"])
        self.reply: Json = None if is_commit else reply

    @property
    def is_recorded(self) -> bool:
        return self._call is not None and not self._is_commit

    @property
    def writes(self) -> bool:
        return bool(self._call and self._call.writes)

    def record(self, keep: Callable[..., None], *result: Any) -> None:
        if self.is_recorded:
            keep(self, *result)

    def keep(self, columns: Sequence[str], rows: Iterable[Iterable[Any]], **more: Json) -> None:
        """Records the reply, or that it can't be kept."""
        if not (call := self._call):
            return
        if not call.writes:
            self._database.note_read(call, columns)
        kept, size = [], 0
        try:
            for row in rows:
                kept.append(values := list(map(_encoded, row)))
                size += size_of(values)
                if size > MAX_IO_BYTES:
                    self._boundary.leave_out(call, TOO_LARGE, is_news=True)
                    return
        except Unstorable as error:
            self._boundary.leave_out(call, f"a value can't be stored ({error})", is_news=True)
            return
        for index, name in enumerate(columns):
            for values in kept if _names_credential(name) else ():
                self._boundary.conceal_in({name: values[index]})
        self._boundary.finish(call, {"columns": list(columns), "rows": kept, **more}, size)

    def keep_error(self, error: BaseException) -> None:
        if isinstance(error, OSError) or not isinstance(error, Exception):
            self.leave_out("it was cut short")
        elif self._call:
            self._boundary.finish(self._call, {"error": _encoded_error(error)})

    def leave_out(self, why: str) -> None:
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
    """Stands for a `WatchedStatement` whose result can't change, so that recording it can wait."""

    database: WatchedDatabase
    opened: OpenCall
    call: Io
    reply: None = None

    def record(self, keep: Callable[..., None], *result: Any) -> None:
        def finish() -> None:
            request["parameters"] = database.shown(request["statement"], request["parameters"])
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
    return [tuple(map(_decoded, row)) for row in reply["rows"]]


def size_of(values: Iterable[Any]) -> int:
    """Returns roughly the bytes that a row takes."""
    return sum(
        len(v) + 3 if type(v) is str else 8 if type(v) is int else len(repr(v)) for v in values
    )


def run_inside(kind: Any, name: str, around: Callable[..., Any]) -> None:
    """Has a method, sync or async, run inside the block that `around` returns for its arguments."""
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
    return Section("sql", owns_sockets=True)


@functools.lru_cache(maxsize=512)
def _credential_positions(text: str) -> list[int]:
    return [index for index, name in parameter_names(text).items() if names_credential(name)]


def _is_small(shown: Json) -> bool:
    """A quick look, which spares most statements the encoding."""
    if not isinstance(shown, list):
        return not shown
    return len(shown) < 100 and all(type(v) is int or len(str(v)) < 10_000 for v in shown)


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


def _rebuilt(stored: Json) -> Exception:
    error = rebuild_error(stored)
    error.__setstate__(stored["fields"])
    if stored["details"]:
        vars(error)["_info"] = {key: text.encode("latin-1") for key, text in stored["details"]}
    return error
