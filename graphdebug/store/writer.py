"""Appends checkpoints to one run, each with its events and calls in one transaction."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.patch import Patch, SetValue
from graphdebug.core.records import to_json
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.store.checksums import to_blob
from graphdebug.store.database import Conflict, Database, Transaction
from graphdebug.store.dedup import Packer
from graphdebug.store.encoding import encode_events, encode_facts, encode_patch
from graphdebug.store.launches import pack_launch
from graphdebug.store.model import LoadedCheckpoint, StoredCall

# Values are stored whole again once their patches would cost twice as much to read.
_MIN_ALLOWANCE = 50_000
_ROW_COST = 500
_INSERT = "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


@dataclass(slots=True)
class NewCheckpoint:
    """A checkpoint to store. The writer decides its run and branch, and returns it with those."""

    checkpoint: Checkpoint
    values: dict[str, Json]
    patch: Patch
    events: Sequence[Event]
    calls: Sequence[StoredCall]
    graph: Graph


class Writer:
    def __init__(self, database: Database, run: int = 0) -> None:
        self.run = run
        self._database = database
        self._digests: set[str] = set()
        self._codes: set[str] = set()

    async def begin(self, launch: Launch, new: NewCheckpoint) -> LoadedCheckpoint:
        """Makes a new run, with `new` as step 0 of its first branch."""
        async with self._database.transaction() as transaction:
            await transaction.run(
                "INSERT INTO runs (created, summary, launch) VALUES (?, ?, ?)",
                time.time(),
                brief(new.checkpoint.input, 500),
                pack_launch(self._database, launch),
            )
            [(self.run,)] = await transaction.run("SELECT last_insert_rowid()")
            rows = _Rows(new, None, self._digests, self._codes)
            branch = await self._branch(transaction, None, -1)
            await rows.insert(transaction, self.run, branch)
        return rows.committed(self.run, branch)

    async def append(
        self, branch: int, parent: LoadedCheckpoint, new: NewCheckpoint, *, fork: bool
    ) -> LoadedCheckpoint:
        """Extends `branch` from `parent`. Branches off with `fork`, or if the tip has moved."""
        rows = _Rows(new, parent, self._digests, self._codes)
        if not fork:
            try:
                await self._extend(branch, rows)
                return rows.committed(self.run, branch)
            except Conflict:
                pass
        async with self._database.transaction() as transaction:
            branch = await self._branch(transaction, branch, parent.checkpoint.step)
            await rows.insert(transaction, self.run, branch)
        return rows.committed(self.run, branch)

    async def branch_off(self, branch: int, step: int) -> int:
        """Stores a new branch whose tip is `step` of `branch`, and returns its number."""
        async with self._database.transaction() as transaction:
            return await self._branch(transaction, branch, step)

    async def _extend(self, branch: int, rows: "_Rows") -> None:
        if rows.is_one_row:
            await self._database.write(_INSERT, *rows.checkpoint_row(self.run, branch))
            return
        async with self._database.transaction() as transaction:
            await rows.insert(transaction, self.run, branch)

    async def _branch(self, transaction: Transaction, parent: int | None, fork: int) -> int:
        [(number,)] = await transaction.run(
            "SELECT coalesce(max(number), 0) + 1 FROM branches WHERE run = ?", self.run
        )
        await transaction.run(
            "INSERT INTO branches (run, number, parent, fork, created) VALUES (?, ?, ?, ?, ?)",
            *(self.run, number, parent, fork, time.time()),
        )
        return int(number)


class _Rows:
    """A new checkpoint, packed into the rows that store it."""

    def __init__(
        self,
        new: NewCheckpoint,
        parent: LoadedCheckpoint | None,
        digests: set[str],
        codes: set[str],
    ) -> None:
        self._new, self._digests, self._codes = new, digests, codes
        self._packer = packer = Packer(digests)
        self._patch = packer.pack(encode_patch(new.patch)) if parent else b""
        self._base = parent.base if parent else 0
        self._allowance = parent.allowance - packer.size - _ROW_COST if parent else -1
        if self._allowance < 0:
            self._packer = packer = Packer(digests)
            self._patch = packer.pack(encode_patch([SetValue(path=[], value=new.values)]))
            self._base, self._allowance = new.checkpoint.step, _MIN_ALLOWANCE + 2 * packer.size
        self._facts = packer.pack(encode_facts(new.checkpoint))
        self._events = packer.pack(encode_events(new.events))
        self._calls = [packer.pack(to_json(call)) for call in new.calls]
        self._graph = None if new.checkpoint.code in codes else packer.pack(to_json(new.graph))
        self.is_one_row = not (packer.new_shared or self._calls or self._graph)

    def checkpoint_row(self, run: int, branch: int) -> tuple[object, ...]:
        checkpoint = self._new.checkpoint
        return (
            run,
            branch,
            checkpoint.step,
            checkpoint.kind,
            checkpoint.status,
            checkpoint.time,
            self._base,
            self._allowance,
            to_blob(checkpoint.finished),
            self._facts,
            self._events,
            self._patch,
        )

    async def insert(self, transaction: Transaction, run: int, branch: int) -> None:
        checkpoint = self._new.checkpoint
        await transaction.run(_INSERT, *self.checkpoint_row(run, branch))
        if self._packer.new_shared:
            await transaction.run_many(
                "INSERT OR IGNORE INTO shared VALUES (?, ?, ?)",
                [(run, digest, value) for digest, value in self._packer.new_shared.items()],
            )
        if self._graph:
            await transaction.run(
                "INSERT OR REPLACE INTO graphs VALUES (?, ?, ?)", run, checkpoint.code, self._graph
            )
        for call, data in zip(self._new.calls, self._calls, strict=True):
            await transaction.run(
                "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(run, branch, checkpoint.step, call.slot, call.fingerprint),
                *(call.occurrence, call.discarded, data),
            )

    def committed(self, run: int, branch: int) -> LoadedCheckpoint:
        self._digests.update(self._packer.new_shared)
        checkpoint = self._new.checkpoint
        self._codes.add(checkpoint.code)
        if (checkpoint.run, checkpoint.branch) != (run, branch):
            checkpoint = dataclasses.replace(checkpoint, run=run, branch=branch)
        return LoadedCheckpoint(checkpoint, self._new.values, self._base, self._allowance)
