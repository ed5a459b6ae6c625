"""Copies the branches that differ from a check's copy of a run into the run itself."""

from collections.abc import AsyncIterator
from dataclasses import replace

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.values import Json, same
from graphdebug.store.history import History
from graphdebug.store.model import KEPT_NAME, LoadedCheckpoint, Ref
from graphdebug.store.store import Store
from graphdebug.store.writer import NewCheckpoint, Writer


class Keeper:
    def __init__(self, store: Store, copy: History) -> None:
        self._store, self._copy = store, copy
        self._places: dict[tuple[int, int], Ref] = {}
        """The stored branch that has each checkpoint of the copy, by its branch and step."""
        self._tips: dict[tuple[int, int], Ref] = {}
        self._writers: dict[int, Writer] = {}

    async def keep(self, checked: Ref, end: Checkpoint, first_difference: int) -> Ref:
        """Returns a stored branch that ends at `end`. Branches that went alike get the same one."""
        key = (end.branch, end.step)
        name = f"{KEPT_NAME}{checked}"
        if key not in self._tips:
            if not (kept := await self._kept_earlier(name, end)):
                kept = await self._store_up_to(checked, end, shares_input=first_difference > 0)
                await self._store.name_branch(kept, name)
            self._tips[key] = kept
        return self._tips[key]

    async def _kept_earlier(self, name: str, end: Checkpoint) -> Ref | None:
        for ref in await self._store.branches_named(name):
            tip = await self._store.history(ref.run).load(ref.branch)
            places = [(each.code, each.step, each.kind) for each in (tip.checkpoint, end)]
            if places[0] == places[1] and same(
                tip.state, (await self._copy.load(end.branch, end.step)).state
            ):
                return ref
        return None

    async def _store_up_to(self, checked: Ref, end: Checkpoint, *, shares_input: bool) -> Ref:
        """Stores the copy's branch up to `end`, in a new run if its first checkpoint differs."""
        checkpoints = await self._copy.checkpoints(end.branch, 0, end.step)
        keys = [(each.branch, each.step) for each in checkpoints]
        step = max((step for _, step in self._places.keys() & keys), default=0)
        values = (await self._copy.load(end.branch, step)).values
        ref = self._places.get(keys[step])
        is_fork = True
        if ref is None and shares_input:
            ref = checked
        elif ref is None:
            launch = (await self._store.run(checked.run)).launch
            first = await anext(self._new_checkpoints(end.branch, checkpoints[:1], {}))
            stored = (await self._store.writer().begin(launch, first)).checkpoint
            credentials = self._store.vault.read(checked.run, launch.session)
            if credentials:
                self._store.vault.add(stored.run, launch.session, credentials)
            ref = self._places[keys[0]] = Ref(stored.run, stored.branch)
            is_fork = False
        writer = self._writers.setdefault(ref.run, self._store.writer(ref.run))
        parent: LoadedCheckpoint = await self._store.history(ref.run).load(ref.branch, step)
        if keys[step] not in self._places:
            parent = replace(parent, allowance=-1)  # Its ids differ, so no patch fits it.
        if is_fork:
            ref = Ref(ref.run, await writer.branch_off(ref.branch, step))
        async for new in self._new_checkpoints(end.branch, checkpoints[step + 1 :], values):
            parent = await writer.append(ref.branch, parent, new, fork=False)
            self._places[new.checkpoint.branch, new.checkpoint.step] = ref
        return ref

    async def _new_checkpoints(
        self, branch: int, checkpoints: list[Checkpoint], values: dict[str, Json]
    ) -> AsyncIterator[NewCheckpoint]:
        for checkpoint in checkpoints:
            step = checkpoint.step
            [changes] = await self._copy.patches(branch, step, step)
            values = patch.apply(values, changes)
            events = [event for _, event in await self._copy.events(branch, step, step)]
            calls = await self._copy.calls(branch, step, first=step, models_only=False)
            graph = await self._copy.graph(checkpoint.code)
            yield NewCheckpoint(checkpoint, values, changes, events, calls, graph)
