"""Tells DuckDB's reads from its writes, at its entry points. Neither is recorded."""

import functools
import os
import re
import sys
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.sql import read_statement
from graphdebug.core.text import cut
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.files import Files
from graphdebug.worker.watching.kernel import kernel

_TAKE_SQL = ("execute", "executemany", "sql", "query", "from_query")
_RELATIONS_WRITES = (
    *("insert", "insert_into", "update", "create", "create_view", "to_table", "to_view"),
    *("to_csv", "to_parquet", "write_csv", "write_parquet"),
)
_LEAVES_MEMORY = re.compile(r"(?is)\b(attach|export|install|copy\b.*\bto)\b")


def watch(library: ModuleType, boundary: Boundary, files: Files) -> None:
    connect, kind = library.connect, library.DuckDBPyConnection
    in_memory: weakref.WeakSet[Any] = weakref.WeakSet()
    on_disk: dict[str, None] = {}

    @functools.wraps(connect)
    def connect_watched(database: Any = ":memory:", *arguments: Any, **options: Any) -> Any:
        path = os.fsdecode(database)
        is_harmless = not path or path.startswith(":") or harmless.covers(path)
        if not is_harmless:
            on_disk[files.name_of(path)] = None
            if not os.path.exists(path):
                boundary.effects.note("file", f"{files.name_of(path)} (database made)")
        with kernel.passing_thread():
            connection = connect(database, *arguments, **options)
        if is_harmless:
            in_memory.add(connection)
        return connection

    def check(owner: Any, text: str) -> None:
        if _LEAVES_MEMORY.search(text):
            on_disk.setdefault("duckdb")
        elif not on_disk or (owner in in_memory and "duckdb" not in on_disk):
            return
        if read_statement(text, has_procedures=False).access == "write":
            name = list(on_disk)[-1]
            boundary.effects.note("database", f"{name}: {' '.join(cut(text, 200).split())}")
            # DuckDB finishes the write when the connection is dropped, which may be after the call.
            for ending in ("", ".wal"):
                harmless.add_understood(os.path.realpath(name) + ending)
        else:
            boundary.note_unrecorded()

    def guard(holder: Any, name: str, statement: str = "") -> None:
        if (method := getattr(holder, name, None)) is None:
            return

        def watched(*arguments: Any, **options: Any) -> Any:
            owner, *rest = (library, *arguments) if holder is library else arguments
            given = rest[0] if rest else options.get("query")
            text = statement or str(getattr(given, "query", given))
            check(owner, text)
            return _as_from_caller(method, arguments, options)

        setattr(holder, name, watched)

    for holder in (kind, library):
        for name in _TAKE_SQL:
            guard(holder, name)
        guard(holder, "append", "append")
    for name in _RELATIONS_WRITES:
        is_to_a_file = name.endswith(("csv", "parquet"))
        guard(library.DuckDBPyRelation, name, f"COPY TO by {name}" if is_to_a_file else name)
    vars(library)["connect"] = connect_watched


def _as_from_caller(method: Callable[..., Any], arguments: Any, options: Any) -> Any:
    """Calls `method` with the caller's variables in scope, where DuckDB looks for data frames."""
    caller = sys._getframe(2)
    names = {**caller.f_locals, "graphdebug_call": functools.partial(method, *arguments, **options)}
    return eval("graphdebug_call()", caller.f_globals, names)
