"""Reads one run's tree. The cost of a read does not grow with the length of a branch."""

from collections import Counter, deque
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, get_args

from graphdebug.core import patch
from graphdebug.core.calls import START_UP_NODE, CallType, name_in
from graphdebug.core.checkpoints import BranchKind, Checkpoint, Decision, Kind, Status
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent
from graphdebug.core.graph import Graph
from graphdebug.core.records import from_json
from graphdebug.core.saved_threads import IMPORTED_FROM
from graphdebug.core.values import Json, from_bytes
from graphdebug.store import upgrades
from graphdebug.store.database import Database, Row
from graphdebug.store.dedup import Unpacker, unpack
from graphdebug.store.encoding import (
    decode_checkpoint,
    decode_patch,
    events_from_stored,
    from_blob,
    verified_data,
)
from graphdebug.store.launches import is_sealed, unpack_launch
from graphdebug.store.locks import BranchLock
from graphdebug.store.model import CallSite, Intent, LoadedCheckpoint, Ref, Standing, StoredCall

TIP = 2**62
"""A step past the end of any branch."""
LOOK_BACK = 100
"""Once a step is loaded, its parent and the step this far before it are cheap to load."""

_FACTS = "branch, step, kind, status, time, finished, facts"
_SITE = "rowid, branch, step, occurrence, discarded"
_IS_MODEL = "fingerprint NOT GLOB '*:*'"
_KINDS = get_args(Kind)
STATUSES = get_args(Status)


class StepRange(NamedTuple):
    """Consecutive steps of a branch, with the branch that stored them: itself or an ancestor."""

    branch: int
    first: int
    last: int


class History:
    def __init__(self, database: Database, run: int) -> None:
        self.run = run
        self._database = database
        self._forks: dict[int, tuple[int | None, int]] = {}
        self._kinds: dict[int, BranchKind] = {}
        self._is_imported: bool | None = None
        self._graphs: dict[str, Graph] = {}
        self._unpacker = Unpacker(database, run)
        self._recent: deque[tuple[int, int, Json]] = deque(maxlen=2)
        """Steps shortly before the last one loaded, each as (owning branch, step, values)."""

    async def step_ranges(self, branch: int, first: int = 0, last: int = TIP) -> list[StepRange]:
        """Splits these steps of `branch` by the branch that stored them, oldest first."""
        if branch not in self._forks:
            rows = await self._database.read(
                "SELECT number, parent, fork FROM branches WHERE run = ? AND number > ?",
                self.run,
                max(self._forks, default=0),
            )
            self._forks.update((number, (parent, fork)) for number, parent, fork in rows)
        found = []
        owner: int | None = branch
        while owner in self._forks and last >= first:
            parent, fork = self._forks[owner]
            if last > fork:
                found.append(StepRange(owner, max(first, fork + 1), last))
            owner, last = parent, min(last, fork)
        return found[::-1]

    async def parent(self, branch: int) -> int | None:
        await self.step_ranges(branch, 0, 0)
        return self._forks[branch][0]

    async def kind(self, branch: int) -> BranchKind:
        """Returns how a branch began. A live branch that another user made counts as a re-run."""
        if branch not in self._kinds:
            rows = await upgrades.read_kinds_or_intents(
                self._database,
                "SELECT kind, launch FROM branches JOIN runs ON id = run"
                " WHERE run = ? AND number = ?",
                self.run,
                branch,
            )
            kind, launch = rows[0] if rows else ("rerun", b"")
            if kind == "live" and is_sealed(self._database, unpack_launch(self._database, launch)):
                self._kinds[branch] = "live"
            else:
                self._kinds[branch] = "dry" if kind == "dry" else "rerun"
        return self._kinds[branch]

    async def is_imported(self) -> bool:
        """Returns True if the run was read from a thread. Every format marks that by a notice."""
        if self._is_imported is None:
            self._is_imported = any(
                isinstance(event, NoticeEvent) and event.text.startswith(IMPORTED_FROM)
                for _, event in await self.events(1, 0, 0)
            )
        return self._is_imported

    async def intents(self, branch: int) -> list[Intent]:
        rows = await upgrades.read_kinds_or_intents(
            self._database,
            "SELECT intent FROM intents WHERE run = ? AND branch = ? ORDER BY number",
            self.run,
            branch,
        )
        return [from_json(Intent, from_blob(self._database, row[0])) for row in rows]

    def lock(self, branch: int) -> BranchLock:
        return BranchLock(self._database.path, Ref(self.run, branch))

    async def standing(self, branch: int) -> Standing:
        is_running = self.lock(branch).is_held()
        return Standing(await self.kind(branch), is_running, await self.intents(branch))

    async def tip(self, branch: int) -> int:
        rows = await self._database.read(
            "SELECT coalesce((SELECT max(step) FROM checkpoints WHERE run = b.run"
            " AND branch = b.number), fork) FROM branches b WHERE run = ? AND number = ?",
            self.run,
            branch,
        )
        if not rows:
            await self._database.require_run(self.run)
            raise UsageError(f"there is no branch {Ref(self.run, branch)}", code="no_such_run")
        return int(rows[0][0])

    async def load(self, branch: int, step: int | None = None) -> LoadedCheckpoint:
        """Returns a checkpoint with its values, by default the tip."""
        tip = await self.tip(branch)
        step = tip if step is None else step
        if not 0 <= step <= tip:
            raise UsageError(
                f"{Ref(self.run, branch)} has no step {step}. Its steps are 0 to {tip}"
            )
        try:
            [row] = await self._rows(f"{_FACTS}, base, allowance", branch, step, step)
            [checkpoint] = await self._checkpoints([row])
            values = await self._values(branch, row[-2], step)
        except (LookupError, TypeError, ValueError, AttributeError):
            await self._database.require_run(self.run)
            raise self._database.damaged(f"step {step} of run {self.run} can't be read") from None
        return LoadedCheckpoint(checkpoint, values, row[-2], row[-1])

    async def checkpoints(self, branch: int, first: int = 0, last: int = TIP) -> list[Checkpoint]:
        return await self._checkpoints(await self._rows(_FACTS, branch, first, last))

    async def landmarks(self, branch: int, first: int = 0, last: int = TIP) -> list[Checkpoint]:
        """Returns the checkpoints other than plain steps.

        They are the inputs, interrupts, decisions, edits and failures.
        """
        rows = await self._rows(_FACTS, branch, first, last, "kind != 'step'", index="landmarks")
        if first == 0 and [row[1:3] for row in rows[:1]] != [(0, "input")]:
            await self._database.require_run(self.run)
            raise self._database.damaged(f"the input of run {self.run} is missing")
        return await self._checkpoints(rows)

    async def decisions(self, branch: int, last: int = TIP) -> list[tuple[int, Decision]]:
        """Returns each decision along a branch, with the step that holds it."""
        landmarks = await self.landmarks(branch, 0, last)
        return [(each.step, made) for each in landmarks for made in each.decisions]

    async def all_decisions(self, newest: int) -> list[Decision]:
        """Returns the `newest` decisions on any branch, oldest first."""
        rows = await self._database.read(
            f"SELECT {_FACTS} FROM checkpoints INDEXED BY landmarks WHERE run = ?"
            " AND kind != 'step' AND kind = 'decision' ORDER BY branch DESC, step DESC LIMIT ?",
            self.run,
            newest,
        )
        return [made for each in await self._checkpoints(rows[::-1]) for made in each.decisions]

    async def path(self, branch: int, last: int = TIP) -> list[str]:
        """Returns the nodes that finished, in order."""
        rows = await self._rows("finished", branch, 0, last)
        groups = from_bytes(b"[%b]" % b",".join(verified_data(self._database, r[0]) for r in rows))
        return [node for group in groups for node in group]

    async def patches(self, branch: int, first: int, last: int) -> list[patch.Patch]:
        """Returns each step's patch, which turns the previous step's values into its own."""
        blobs = [row[0] for row in await self._rows("patch", branch, first, last)]
        return list(map(decode_patch, await unpack(self._database, self.run, blobs)))

    async def events(self, branch: int, first: int = 0, last: int = TIP) -> list[tuple[int, Event]]:
        """Returns the events that led to these checkpoints, each with its step."""
        rows = await self._rows("events", branch, first, last)
        groups = enumerate(await self._unpack_repeats([row[0] for row in rows]), max(first, 0))
        return [(step, event) for step, events in groups for event in events_from_stored(events)]

    async def graph(self, code: str) -> Graph:
        """Returns the graph as one version of the code described it."""
        if code not in self._graphs:
            rows = await self._database.read(
                "SELECT graph FROM graphs WHERE run = ? AND code = ?", self.run, code
            )
            if not rows:
                await self._database.require_run(self.run)
                raise self._database.damaged(f"the graph of run {self.run} is missing")
            [data] = await unpack(self._database, self.run, [rows[0][0]])
            self._graphs[code] = from_json(Graph, data)
        return self._graphs[code]

    async def call_sites(self, slot: str, fingerprint: str) -> list[CallSite]:
        rows = await self._database.read(
            f"SELECT {_SITE} FROM calls"
            " WHERE run = ? AND fingerprint = ? AND slot = ? ORDER BY rowid",
            self.run,
            fingerprint,
            slot,
        )
        return [CallSite(*row) for row in rows]

    async def call(self, site: CallSite) -> StoredCall:
        [(data,)] = await self._database.read("SELECT call FROM calls WHERE rowid = ?", site.id)
        return await self._upgraded((await self._unpack_calls([data]))[0], site.branch, site.step)

    async def calls(
        self, branch: int, last: int = TIP, *, first: int = 0, models_only: bool = True
    ) -> list[StoredCall]:
        """Returns a branch's calls in order, without the discarded ones."""
        condition = f"NOT discarded AND {_IS_MODEL if models_only else 'true'}"
        rows = await self._rows("call, step", branch, first, last, condition, table="calls")
        calls = await self._unpack_calls([row[0] for row in rows])
        return [
            await self._upgraded(replace(call, step=row[1]), branch, row[1])
            for call, row in zip(calls, rows, strict=True)
        ]

    async def call_of(self, branch: int, step: int, event: Event) -> StoredCall | None:
        """Returns the stored call that an event of `step` stands for."""
        calls = await self.calls(branch, step, first=step, models_only=False)
        if not (wanted := getattr(event, "call", "")):
            events = [each for _, each in await self.events(branch, step, step)]
            return upgrades.call_without_id(event, events, calls)
        if all(call.id != wanted for call in calls):
            # A parallel task's write is stored with the result of its node.
            calls = await self.calls(branch, first=step + 1, models_only=False)
        return next((call for call in calls if call.id == wanted), None)

    async def start_up_calls(self) -> list[StoredCall]:
        """Returns the newest recording of each call that the run's script makes as it starts."""
        rows = await self._database.read(
            "SELECT call, max(rowid) FROM calls WHERE run = ? AND slot = ?"
            " GROUP BY fingerprint, occurrence ORDER BY 2",
            self.run,
            START_UP_NODE,
        )
        return list(map(upgrades.upgraded_call, await self._unpack_calls([row[0] for row in rows])))

    async def sites_at(self, slot: str, type_: CallType) -> list[CallSite]:
        """Returns the calls of one type at one slot, on any branch, without discarded ones."""
        of_type = _IS_MODEL if type_ == "model" else f"fingerprint GLOB '{type_}:*'"
        rows = await self._database.read(
            f"SELECT {_SITE} FROM calls"
            f" WHERE run = ? AND slot = ? AND {of_type} AND NOT discarded ORDER BY rowid",
            self.run,
            slot,
        )
        return [CallSite(*row) for row in rows]

    async def sites_along(
        self, sites: list[CallSite], branch: int, last: int = TIP
    ) -> list[CallSite]:
        """Returns those of `sites` that lie on `branch`, up to step `last`."""
        ends = {each.branch: each.last for each in await self.step_ranges(branch, 0, last)}
        return [site for site in sites if site.step <= ends.get(site.branch, -1)]

    async def tools_called(self, branch: int, first: int) -> list[tuple[str, str]]:
        """Returns the node and the name of each tool call along a branch, from step `first` on."""
        rows = await self._rows(
            "slot, fingerprint", branch, first, TIP, "fingerprint GLOB 'tool:*'", table="calls"
        )
        return [(node, name_in(fingerprint)) for node, fingerprint in rows]

    async def tool_names(self) -> set[str]:
        """Returns the names of the tools that any branch has called."""
        rows = await self._database.read(
            "SELECT fingerprint FROM calls WHERE run = ? AND fingerprint GLOB 'tool:*'", self.run
        )
        return {name_in(row[0]) for row in rows}

    async def calls_after(self, newest: int) -> list[tuple[str, str, CallSite]]:
        """Returns the slot, the fingerprint and the site of each call after the id `newest`."""
        # The plus sign keeps SQLite from reading the run's whole index for a few new rows.
        run_column = "+run" if newest else "run"
        rows = await self._database.read(
            f"SELECT slot, fingerprint, {_SITE} FROM calls"
            f" WHERE {run_column} = ? AND rowid > ? ORDER BY rowid",
            self.run,
            newest,
        )
        return [(row[0], row[1], CallSite(*row[2:])) for row in rows]

    async def sizes(self) -> tuple[int, dict[str, int]]:
        """Returns the run's number of checkpoints, and of recorded calls by their type."""
        read, run = self._database.read, self.run
        [(checkpoints,)] = await read("SELECT count(*) FROM checkpoints WHERE run = ?", run)
        rows = await read("SELECT fingerprint FROM calls WHERE run = ?", run)
        types = (row[0].partition(":")[0] if ":" in row[0] else "model" for row in rows)
        return checkpoints, dict(Counter(types))

    async def _upgraded(self, call: StoredCall, branch: int, step: int) -> StoredCall:
        if not upgrades.lacks_code(call):
            return upgrades.upgraded_call(call)
        [checkpoint] = await self.checkpoints(branch, step, step)
        return upgrades.upgraded_call(call, checkpoint.code)

    async def _unpack_calls(self, blobs: list[bytes]) -> list[StoredCall]:
        return [from_json(StoredCall, value) for value in await self._unpack_repeats(blobs)]

    async def _unpack_repeats(self, blobs: list[bytes]) -> list[Json]:
        """Unpacks calls or events, and reuses the conversation that earlier ones had."""
        if self._unpacker.is_full:
            self._unpacker = Unpacker(self._database, self.run)
        return await self._unpacker.unpack(blobs)

    async def _values(self, branch: int, base: int, step: int) -> Json:
        """Returns a step's values. It patches recent values if it can, or else those at `base`."""
        at, values = base - 1, None
        for owner, known, kept in list(self._recent):
            if at < known <= step and await self._owner(branch, known) == owner:
                at, values = known, kept
        patches = await self.patches(branch, at + 1, step)
        for stop in (step - LOOK_BACK, step - 1):
            if stop > at:
                values = patch.apply(values, list(chain.from_iterable(patches[: stop - at])))
                at, patches = stop, patches[stop - at :]
                self._recent.append((await self._owner(branch, at), at, values))
        return patch.apply(values, patches[0]) if at < step else values

    async def _owner(self, branch: int, step: int) -> int:
        return (await self.step_ranges(branch, step, step))[0].branch

    async def _rows(
        self,
        columns: str,
        branch: int,
        first: int,
        last: int,
        condition: str = "true",
        *,
        table: str = "checkpoints",
        index: str = "",
    ) -> list[Row]:
        source = f"{table} INDEXED BY {index}" if index else table
        rows = []
        for step_range in await self.step_ranges(branch, first, last):
            rows += await self._database.read(
                f"SELECT {columns} FROM {source} WHERE run = ? AND branch = ?"
                f" AND step BETWEEN ? AND ? AND {condition} ORDER BY step, rowid",
                self.run,
                *step_range,
            )
        if self._forks and not rows:  # A run that is not stored yet has no branches.
            await self._database.require_run(self.run)
        return rows

    async def _checkpoints(self, rows: list[Row]) -> list[Checkpoint]:
        if any(row[2] not in _KINDS or row[3] not in STATUSES for row in rows):
            raise self._database.damaged(f"a step of run {self.run} can't be read")
        all_facts = await unpack(self._database, self.run, [row[6] for row in rows])
        checkpoints = []
        for row, facts in zip(rows, all_facts, strict=True):
            columns = dict(zip(("branch", "step", "kind", "status", "time"), row, strict=False))
            columns |= {"run": self.run, "finished": from_blob(self._database, row[5])}
            checkpoints.append(decode_checkpoint(facts, columns))
        return checkpoints
