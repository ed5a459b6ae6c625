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
    """Its parent."""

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
    """Selecting never runs anything, and may be done while the graph runs."""

    def __init__(self, controller: Controller, breakpoints: Breakpoints) -> None:
        self.controller, self.breakpoints = controller, breakpoints
        self.selection: Selection | None = None
        self.branches: dict[int, Branch] = {}
        self._head: Selection | None = None
        self._is_roaming = False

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
        """Whether the selection is where the graph is, so that it moves on with it."""
        return self.selection is self._head

    @property
    def may_have_decisions(self) -> bool:
        """A quick look, which can't see past the selection."""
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
        """Take in a checkpoint that the session has just committed."""
        checkpoint, head = loaded.checkpoint, self._head
        number, step = checkpoint.branch, checkpoint.step
        if self._is_roaming:
            return
        parent = head.branch if head else None
        known = self.branches.get(number) or Branch(
            Ref(checkpoint.run, number), parent, step - 1, step, checkpoint.status
        )
        self.branches[number] = dataclasses.replace(known, tip=step, status=checkpoint.status)
        self._head = Selection(number, loaded, head.loaded if head else None)
        if self.selection is head:
            self.selection = self._head

    async def take_head(self) -> None:
        """Make the selected checkpoint the one that the next move starts from."""
        self._head = selected = self.selected
        await self.controller.seek(selected.branch, selected.step)

    @contextlib.contextmanager
    def roaming(self) -> Iterator[None]:
        """Something else moves the session about. The selection stays where it is."""
        self._head, self._is_roaming = None, True
        try:
            yield
        finally:
            self._is_roaming = False

    async def start(self, given: UserInput | Json) -> None:
        if self.selection:
            await self.take_head()
        await self.controller.start(given)

    async def run(self, *, one_step: bool = False) -> StopReason:
        await self.take_head()
        return await self.controller.run(1 if one_step else None)

    async def answer(self, interrupt_id: str, value: Json) -> None:
        await self.take_head()
        await self.controller.answer(interrupt_id, value)

    async def edit(self, changes: Sequence[Change]) -> None:
        await self.take_head()
        await self.controller.edit(changes)

    async def reload(self) -> None:
        """Load the source again. If it can't go on from the selection, the old worker stays."""
        await self.controller.reload(self.selection.loaded if self.selection else None)

    async def decision_to_replay(self) -> tuple[int, Decision]:
        """The selected decision, else the branch's last, with the step of its pause."""
        selected = self.selected
        decisions = await self.controller.history.decisions(selected.branch)
        if not decisions:
            raise UsageError(f"{selected.ref} has no decision to replay yet")
        made = dict(decisions)
        near = (step for step in (selected.step, selected.step + 1) if step in made)
        step = next(near, decisions[-1][0])
        return step - 1, made[step]

    async def decision_after_selection(self) -> Decision | None:
        """What the branch answered at the selected pause, if it has."""
        branch, step = self.selected.branch, self.selected.step + 1
        following = await self.controller.history.checkpoints(branch, step, step)
        return following[0].decision if following else None
