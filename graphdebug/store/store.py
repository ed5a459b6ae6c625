"""The runs in one database."""

import contextlib
import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Self

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.text import listing, printable
from graphdebug.core.values import Json, to_bytes
from graphdebug.store.database import Database
from graphdebug.store.dedup import rewrite
from graphdebug.store.encoding import from_blob, to_blob
from graphdebug.store.history import STATUSES, History
from graphdebug.store.launches import is_sealed, pack_launch, seal_of, unpack_launch
from graphdebug.store.location import project_of
from graphdebug.store.locks import remove_locks
from graphdebug.store.model import Branch, Ref, StoredRun
from graphdebug.store.schema import TABLES_OF_A_RUN
from graphdebug.store.vault import Vault
from graphdebug.store.writer import Writer

# A branch's kind is left out, so that each branch of a copy is a re-run.
_COPIED_COLUMNS = {"branches": "run, number, parent, fork, created, name"}


class Store:
    def __init__(self, database: Database, path: Path | None) -> None:
        self.path = path
        self.vault = Vault(path)
        self._database = database

    @classmethod
    async def open(cls, path: Path | None, *, create: bool = True) -> Self:
        """Opens the store, in memory if there is no path.

        Without `create`, a missing file reads as empty.
        """
        if path and not create and not os.path.exists(path):
            return cls(await Database.open(None), path)
        database = await Database.open(path, existing=not create)
        if path and project_of(path):
            with contextlib.suppress(OSError), open(path.parent / ".gitignore", "x") as file:
                file.write("*\n")
        return cls(database, path)

    async def close(self) -> None:
        await self._database.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def history(self, run: int) -> History:
        return History(self._database, run)

    def writer(self, run: int = 0) -> Writer:
        return Writer(self._database, run)

    async def runs(self, search: str = "") -> list[StoredRun]:
        """Returns the runs, oldest first.

        Each word of `search` must be in a run's target or input, or in a branch's name or status.
        """
        words = search.casefold().split()
        runs = await self._runs(0, 2**62)
        return [run for run in runs if all(word in _search_text(run) for word in words)]

    async def run(self, number: int) -> StoredRun:
        if runs := await self._runs(number, number):
            return runs[0]
        raise UsageError(f"there is no run {number} in {self.path}", code="no_such_run")

    async def resolve(self, text: str) -> Ref:
        """Returns the branch that `3.2`, `3`, `last` or a branch's name stands for."""
        if text == "last":
            return await self._last()
        if match := re.fullmatch(r"([0-9]{1,15})(?:\.([0-9]{1,15}))?", text):
            branches = [branch.ref for branch in (await self.run(int(match[1]))).branches]
            ref = Ref(int(match[1]), int(match[2])) if match[2] else branches[-1]
            if ref in branches:
                return ref
            span = f"{branches[0]} to {branches[-1]}" if branches[1:] else f"only {branches[0]}"
            raise UsageError(f"there is no branch {ref}. Run {ref.run} has {span}")
        named = await self.branches_named(text)
        if len(named) == 1:
            return named[0]
        if named:
            raise UsageError(f"{text!r} names {listing(map(str, named))}. Give one of those")
        raise UsageError(f"{text!r} is not a stored branch. Give a REF such as 3.2, 3 or last")

    async def branches_named(self, name: str) -> list[Ref]:
        rows = await self._database.read(
            "SELECT run, number FROM branches WHERE name = ? AND name != ''", printable(name)
        )
        return [Ref(*row) for row in rows]

    async def copy_in_memory(self, run: int) -> "Store":
        """Returns a store that holds only a copy of one run, under the same numbers."""
        stored = await self.run(run)
        # Another command may be adding rows, so a table is read before those that it refers to.
        tables = {
            table: await self._database.read(
                f"SELECT {_COPIED_COLUMNS.get(table, '*')} FROM {table} WHERE run = ?"
                " ORDER BY rowid",
                run,
            )
            for table in ("calls", "checkpoints", "shared", "graphs", "branches")
        }
        database = await Database.open(None)
        tables["runs"] = [
            (run, stored.created, stored.summary, pack_launch(database, stored.launch))
        ]
        async with database.transaction() as transaction:
            for table, rows in reversed(tables.items()):
                if rows:
                    marks = ", ".join("?" * len(rows[0]))
                    columns = f"({_COPIED_COLUMNS[table]})" if table in _COPIED_COLUMNS else ""
                    await transaction.run_many(
                        f"INSERT INTO {table} {columns} VALUES ({marks})", rows
                    )
        copy = Store(database, None)
        copy.vault = self.vault  # Its references are to the same credentials.
        return copy

    async def rewrite(self, run: int, change: Callable[[Json], Json]) -> None:
        """Changes the text in every value. Only for a store that `copy_in_memory` has made."""
        assert self.path is None
        await rewrite(self._database, run, change)

    async def write_to(self, file: Path) -> None:
        """Writes a compact copy of the database, with no trace of replaced rows."""
        await self._database.write_to(file)

    async def name_branch(self, ref: Ref, name: str) -> None:
        name = printable(name.strip())
        if name == "last" or re.fullmatch(r"[0-9.]+", name):
            raise UsageError(f"{name!r} would be read as a REF. Pick another name")
        await self._database.write(
            "UPDATE branches SET name = ? WHERE run = ? AND number = ?", name, *ref
        )

    def sealed(self, launch: Launch) -> Launch:
        """Returns `launch` marked as one that this user has made or approved."""
        return dataclasses.replace(launch, seal=seal_of(self._database, launch))

    def is_sealed(self, launch: Launch) -> bool:
        return is_sealed(self._database, launch)

    async def trust(self, run: int) -> None:
        """Lets someone else's run start its code from now on. None of its branches becomes live."""
        launch = (await self.run(run)).launch
        if not self.is_sealed(launch):
            await self._database.write(
                "UPDATE branches SET kind = 'rerun' WHERE run = ? AND kind = 'live'", run
            )
            await self.remember_launch(run, self.sealed(launch))

    async def remember_launch(self, run: int, launch: Launch) -> None:
        data = pack_launch(self._database, launch)
        await self._database.write("UPDATE runs SET launch = ? WHERE id = ?", data, run)

    async def delete(self, run: int) -> None:
        async with self._database.transaction() as transaction:
            for table in TABLES_OF_A_RUN:
                await transaction.run(f"DELETE FROM {table} WHERE run = ?", run)
            await transaction.run("DELETE FROM runs WHERE id = ?", run)
        self.vault.remove(run)
        remove_locks(self.path, run)
        await self._database.reclaim_space()

    async def breakpoints(self, target: str) -> list[Json]:
        rows = await self._database.read(
            "SELECT breakpoints FROM breakpoints WHERE target = ?", to_bytes(target)
        )
        return list(from_blob(self._database, rows[0][0])) if rows else []

    async def save_breakpoints(self, target: str, breakpoints: list[Json]) -> None:
        await self._database.write(
            "INSERT OR REPLACE INTO breakpoints VALUES (?, ?)",
            to_bytes(target),
            to_blob(breakpoints),
        )

    async def _last(self) -> Ref:
        rows = await self._database.read(
            "SELECT * FROM (SELECT run, branch, time FROM checkpoints ORDER BY rowid DESC LIMIT 1)"
            " UNION ALL"
            " SELECT * FROM (SELECT run, number, created FROM branches ORDER BY rowid DESC LIMIT 1)"
            " ORDER BY time DESC"
        )
        if not rows:
            raise UsageError(f"there are no runs in {self.path}", code="no_runs")
        return Ref(rows[0][0], rows[0][1])

    async def _runs(self, first: int, last: int) -> list[StoredRun]:
        # Runs are read first, so that every run found already has its first branch.
        runs = await self._database.read(
            "SELECT id, launch, created, summary FROM runs WHERE id BETWEEN ? AND ?", first, last
        )
        rows = await self._database.read(
            "SELECT b.run, number, parent, fork, step, status, name FROM branches b"
            " LEFT JOIN checkpoints c ON c.run = b.run AND c.branch = b.number AND c.step ="
            " (SELECT max(step) FROM checkpoints WHERE run = b.run AND branch = b.number)"
            " WHERE b.run BETWEEN ? AND ? ORDER BY b.run, number",
            first,
            last,
        )
        branches: dict[int, list[Branch]] = defaultdict(list)
        for run, number, parent, fork, tip, status, name in rows:
            if tip is None:
                tip, status = fork, (await self.history(run).load(number)).checkpoint.status
            if status not in STATUSES or not isinstance(name, str):
                raise self._database.damaged(f"a branch of run {run} can't be read")
            branches[run].append(Branch(Ref(run, number), parent, fork, tip, status, name))
        return [
            StoredRun(
                number,
                unpack_launch(self._database, launch),
                created,
                summary,
                tuple(branches[number]),
            )
            for number, launch, created, summary in runs
            if branches[number]
        ]


def _search_text(run: StoredRun) -> str:
    branches = (f"{branch.ref} {branch.name} {branch.status}" for branch in run.branches)
    return " ".join([run.launch.target, run.summary, *branches]).casefold()
