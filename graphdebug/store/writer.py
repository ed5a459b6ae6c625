"""Appends checkpoints to one run, each with its events and calls in one transaction."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.calls import IO_TYPES
from graphdebug.core.checkpoints import BranchKind, Checkpoint
from graphdebug.core.events import EffectEvent, Event, ModelEvent, ToolEvent
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.patch import Patch, SetValue
from graphdebug.core.records import to_json
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.store.database import Conflict, Database, Statement, Transaction
from graphdebug.store.dedup import Packer, StoredParts
from graphdebug.store.encoding import encode_facts, encode_patch, events_to_stored, to_blob
from graphdebug.store.launches import pack_launch
from graphdebug.store.model import Intent, LoadedCheckpoint, StoredCall

# Values are stored whole again once their patches would cost twice as much to read.
_MIN_ALLOWANCE = 50_000
_ROW_COST = 500
_INSERT = "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_DELETE_INTENT = "DELETE FROM intents WHERE run = ? AND branch = ? AND number = ?"


@dataclass(slots=True)
class NewCheckpoint:
    """A checkpoint to store. The writer decides its run and branch, and returns it with those."""

    checkpoint: Checkpoint
    values: dict[str, Json]
    patch: Patch
    events: Sequence[Event]
    calls: Sequence[StoredCall]
    graph: Graph
    settled: Sequence[int] = ()
    """The numbers of the intents that it covers."""

    @property
    def must_last(self) -> bool:
        """True if losing it would ask a person again, repeat an effect, or pay for a call again."""
        return self.checkpoint.kind == "decision" or any(
            isinstance(event, EffectEvent | ToolEvent | ModelEvent)
            and getattr(event, "origin", "live") == "live"
            for event in self.events
        )


class Writer:
    def __init__(self, database: Database, run: int = 0) -> None:
        self.run = run
        self._database = database
        self._parts = StoredParts()
        self._codes: set[str] = set()

    async def begin(
        self, launch: Launch, new: NewCheckpoint, kind: BranchKind = "rerun"
    ) -> LoadedCheckpoint:
        """Makes a new run, with `new` as step 0 of its first branch."""
        async with self._database.transaction() as transaction:
            await transaction.run(
                "INSERT INTO runs (created, summary, launch) VALUES (?, ?, ?)",
                time.time(),
                brief(new.checkpoint.input, 500),
                pack_launch(self._database, launch),
            )
            [(self.run,)] = await transaction.run("SELECT last_insert_rowid()")
            rows = _Rows(new, None, self._parts, self._codes)
            branch = await self._branch(transaction, None, -1, kind)
            await rows.insert(transaction, self.run, branch)
        return rows.committed(self.run, branch)

    async def append(
        self,
        branch: int,
        parent: LoadedCheckpoint,
        new: NewCheckpoint,
        *,
        fork: bool,
        kind: BranchKind = "rerun",
    ) -> LoadedCheckpoint:
        """Extends `branch` from `parent`. Branches off with `fork`, or if the tip has moved.

        `kind` is that of the new branch, if there is one.
        """
        rows = _Rows(new, parent, self._parts, self._codes)
        if not fork:
            try:
                statements = rows.statements(self.run, branch)
                await self._database.write_all(statements, durable=new.must_last)
                return rows.committed(self.run, branch)
            except Conflict:
                pass
        async with self._database.transaction(durable=new.must_last) as transaction:
            branch = await self._branch(transaction, branch, parent.checkpoint.step, kind)
            await rows.insert(transaction, self.run, branch)
        return rows.committed(self.run, branch)

    async def branch_off(self, branch: int, step: int, kind: BranchKind = "rerun") -> int:
        """Stores a new branch whose tip is `step` of `branch`, and returns its number."""
        async with self._database.transaction() as transaction:
            return await self._branch(transaction, branch, step, kind)

    async def save_intent(self, branch: int, intent: Intent) -> None:
        """Adds or replaces an intent. Before the write itself, this waits for the disk."""
        row = (self.run, branch, intent.number, to_blob(to_json(intent)))
        statement = ("INSERT OR REPLACE INTO intents VALUES (?, ?, ?, ?)", [row])
        await self._database.write_all([statement], durable=intent.response is None)

    async def delete_intent(self, branch: int, intent: Intent) -> None:
        await self._database.write(_DELETE_INTENT, self.run, branch, intent.number)

    async def _branch(
        self, transaction: Transaction, parent: int | None, fork: int, kind: BranchKind
    ) -> int:
        [(number,)] = await transaction.run(
            "SELECT coalesce(max(number), 0) + 1 FROM branches WHERE run = ?", self.run
        )
        await transaction.run(
            "INSERT INTO branches (run, number, parent, fork, created, kind)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            self.run,
            number,
            parent,
            fork,
            time.time(),
            kind,
        )
        return int(number)


class _Rows:
    """A new checkpoint, packed into the rows that store it."""

    def __init__(
        self,
        new: NewCheckpoint,
        parent: LoadedCheckpoint | None,
        parts: StoredParts,
        codes: set[str],
    ) -> None:
        self._new, self._codes = new, codes
        self._packer = packer = Packer(parts)
        self._patch = packer.pack(encode_patch(new.patch)) if parent else b""
        self._base = parent.base if parent else 0
        self._allowance = parent.allowance - packer.size - _ROW_COST if parent else -1
        if self._allowance < 0:
            self._packer = packer = Packer(parts)
            self._patch = packer.pack(encode_patch([SetValue(path=[], value=new.values)]))
            self._base, self._allowance = new.checkpoint.step, _MIN_ALLOWANCE + 2 * packer.size
        self._facts = packer.pack(encode_facts(new.checkpoint))
        is_only_io = all(call.type in IO_TYPES for call in new.calls)
        events = events_to_stored(new.events)
        self._events = packer.pack(events) if is_only_io else packer.pack_calls(events)
        self._calls = [
            packer.pack(to_json(call))
            if call.type in IO_TYPES
            else packer.pack_calls(to_json(call))
            for call in new.calls
        ]
        self._graph = None if new.checkpoint.code in codes else packer.pack(to_json(new.graph))

    def statements(self, run: int, branch: int) -> list[Statement]:
        at = self._new.checkpoint
        place = (run, branch, at.step)
        blobs = (to_blob(at.finished), self._facts, self._events, self._patch)
        checkpoint = (*place, at.kind, at.status, at.time, self._base, self._allowance, *blobs)
        shared = [(run, digest, value) for digest, value in self._packer.new_shared.items()]
        graphs = [(run, at.code, self._graph)] if self._graph else []
        calls = [
            (*place, call.slot, call.fingerprint, call.occurrence, call.discarded, data)
            for call, data in zip(self._new.calls, self._calls, strict=True)
        ]
        statements: list[Statement] = [
            (_INSERT, [checkpoint]),
            ("INSERT OR IGNORE INTO shared VALUES (?, ?, ?)", shared),
            ("INSERT OR REPLACE INTO graphs VALUES (?, ?, ?)", graphs),
            ("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", calls),
            (_DELETE_INTENT, [(run, branch, number) for number in self._new.settled]),
        ]
        return [(sql, rows) for sql, rows in statements if rows]

    async def insert(self, transaction: Transaction, run: int, branch: int) -> None:
        for sql, rows in self.statements(run, branch):
            await transaction.run_many(sql, rows)

    def committed(self, run: int, branch: int) -> LoadedCheckpoint:
        self._packer.mark_stored()
        checkpoint = self._new.checkpoint
        self._codes.add(checkpoint.code)
        if (checkpoint.run, checkpoint.branch) != (run, branch):
            checkpoint = dataclasses.replace(checkpoint, run=run, branch=branch)
        return LoadedCheckpoint(checkpoint, self._new.values, self._base, self._allowance)
