"""Tracks the checkpoint that the user has selected. Each move starts from there."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import Change, Checkpoint, Decision
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.controller import Controller, StopReason
from graphdebug.store.model import Branch, LoadedCheckpoint, Ref


@dataclass(frozen=True, slots=True)
class Selection:
    branch: int
    loaded: LoadedCheckpoint
    before: LoadedCheckpoint | None
    """The parent checkpoint."""

    @property
    def checkpoint(self) -> Checkpoint:
        return self.loaded.checkpoint

    @property
    def step(self) -> int:
        return self.loaded.checkpoint.step

    @property
    def ref(self) -> Ref:
        return Ref(self.loaded.checkpoint.run, self.branch)


class RunCursor:
    """The selection and the branches. Selecting runs nothing, and works while the graph runs."""

    def __init__(self, controller: Controller, breakpoints: Breakpoints) -> None:
        self.controller, self.breakpoints = controller, breakpoints
        self.selection: Selection | None = None
        self.branches: dict[int, Branch] = {}
        self._head: Selection | None = None
        self._is_detached = False

    @property
    def selected(self) -> Selection:
        if self.selection is None:
            raise UsageError("the run has no input yet", code="no_input_yet")
        return self.selection

    @property
    def is_at_tip(self) -> bool:
        return self.selected.step >= self.branches[self.selected.branch].tip

    @property
    def is_following(self) -> bool:
        """True if the selection is the controller's head, and so follows each new checkpoint."""
        return self.selection is self._head

    @property
    def may_have_decisions(self) -> bool:
        """False if the branch surely has no decision. It reads nothing past the selection."""
        selection = self.selection
        return bool(selection and (totals_of(selection.loaded).decisions or not self.is_at_tip))

    async def read_branches(self) -> None:
        if self.controller.has_started:
            run = await self.controller.store.run(self.controller.history.run)
            self.branches = {each.ref.branch: each for each in run.branches}

    async def select(self, branch: int, step: int | None = None) -> None:
        history, head = self.controller.history, self._head
        loaded = await history.load(branch, step)
        step = loaded.checkpoint.step
        if head and (head.branch, head.step) == (branch, step):
            self.selection = head
        else:
            before = await history.load(branch, step - 1) if step else None
            self.selection = Selection(branch, loaded, before)

    def note(self, loaded: LoadedCheckpoint) -> None:
        """Records a checkpoint that the controller has just committed."""
        checkpoint, head = loaded.checkpoint, self._head
        number, step = checkpoint.branch, checkpoint.step
        if self._is_detached:
            return
        parent = head.branch if head else None
        known = self.branches.get(number) or Branch(
            Ref(checkpoint.run, number), parent, step - 1, step, checkpoint.status
        )
        self.branches[number] = dataclasses.replace(known, tip=step, status=checkpoint.status)
        self._head = Selection(number, loaded, head.loaded if head else None)
        if self.selection is head:
            self.selection = self._head

    async def seek_to_selection(self) -> None:
        """Makes the selected checkpoint the one that the next move starts from."""
        self._head = selected = self.selected
        await self.controller.seek(selected.branch, selected.step)

    @contextlib.contextmanager
    def detached(self) -> Iterator[None]:
        """Keeps the selection still while something else, such as explore, moves the head."""
        self._head, self._is_detached = None, True
        try:
            yield
        finally:
            self._is_detached = False

    async def start(self, given: UserInput | Json) -> None:
        if self.selection:
            await self.seek_to_selection()
        await self.controller.start(given)

    async def run(self, *, one_step: bool = False) -> StopReason:
        await self.seek_to_selection()
        return await self.controller.run(1 if one_step else None)

    async def answer(self, interrupt_id: str, value: Json) -> None:
        await self.seek_to_selection()
        await self.controller.answer(interrupt_id, value)

    async def edit(self, changes: Sequence[Change]) -> None:
        await self.seek_to_selection()
        await self.controller.edit(changes)

    async def reload(self) -> None:
        """Loads the source again. If it can't continue from the selection, nothing changes."""
        await self.controller.reload(self.selection.loaded if self.selection else None)

    async def decision_to_replay(self) -> tuple[int, Decision]:
        """Returns the selected decision, or else the branch's last, after the step of its pause."""
        selected = self.selected
        decisions = await self.controller.history.decisions(selected.branch)
        if not decisions:
            raise UsageError(f"{selected.ref} has no decision to replay yet")
        made = dict(decisions)
        near = (step for step in (selected.step, selected.step + 1) if step in made)
        step = next(near, decisions[-1][0])
        return step - 1, made[step]

    async def decision_after_selection(self) -> Decision | None:
        """Returns the branch's decision at the selected pause, if it made one."""
        branch, step = self.selected.branch, self.selected.step + 1
        following = await self.controller.history.checkpoints(branch, step, step)
        return following[0].decision if following else None
