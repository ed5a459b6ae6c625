"""Tracks the checkpoint that the user has selected. Each move starts from there."""

import contextlib
import dataclasses
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import Change, Checkpoint, Decision, Interrupt, StopReason
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Task
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.parsing.user_input import ForAll, UserInput
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.replayer import Replayer
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.controller import Controller
from graphdebug.store.model import Branch, LoadedCheckpoint, Ref
from graphdebug.tui.models.conversation import ChatStep, Conversation, has_messages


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
        self.conversation = Conversation()
        """The selected branch's messages. They are read only if the state has some."""
        self.later_turns: dict[int, Replayer] = {}
        """By branch, the old turns that it is still to send again."""
        self.given_turns: list[UserInput] = []
        """The turns from `--input` and `--inputs` that are still to be sent."""
        self._last_given = 0
        """The number of the turn that the last of those began."""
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
        """False only if the branch has no decision. It reads nothing, so it errs towards True."""
        selection = self.selection
        return bool(selection and (totals_of(selection.loaded).decisions or not self.is_at_tip))

    @property
    def has_later_turns(self) -> bool:
        later = self.later_turns.get(self.selected.branch)
        return bool(later and later.inputs_left)

    async def is_given_turn_due(self) -> bool:
        """Returns True if the selected branch is ready for the next turn of `--input`.

        A replay of an earlier turn is not, until it has come as far.
        """
        if not (self.given_turns and self.selected.checkpoint.status == "done" and self.is_at_tip):
            return False
        return await self._turns_so_far() >= self._last_given

    async def _turns_so_far(self) -> int:
        landmarks = await self.controller.history.landmarks(self.selected.branch)
        return sum(each.kind == "input" for each in landmarks)

    async def policy(self) -> Policy:
        """Returns the policy of the selected branch."""
        policy = self.controller.policy
        if not self.selection:
            return policy
        kind = await self.controller.history.kind(self.selection.branch)
        return dataclasses.replace(policy, branch=kind)

    async def read_branches(self) -> None:
        if self.controller.has_started:
            run = await self.controller.store.run(self.controller.history.run)
            self.branches = {each.ref.branch: each for each in run.branches}

    async def select(self, branch: int, step: int | None = None) -> None:
        self.selection = await self.selection_at(branch, step)

    async def selection_at(self, branch: int, step: int | None = None) -> Selection:
        loaded = await self._load(branch, step)
        head, step = self._head, loaded.checkpoint.step
        if head and (head.branch, head.step) == (branch, step):
            return head
        return Selection(branch, loaded, await self._load(branch, step - 1) if step else None)

    async def _load(self, branch: int, step: int | None) -> LoadedCheckpoint:
        history, conversation = self.controller.history, self.conversation
        if branch == conversation.branch and step is not None and step < len(conversation.steps):
            return await conversation.load(history, step)
        return await history.load(branch, step)

    async def conversation_step(self, selection: Selection) -> ChatStep | None:
        """Reads the selection's branch, and returns its step. None if the run is no chat."""
        if not (self.conversation.steps or has_messages(selection.loaded)):
            return None
        tip = max(self.branches[selection.branch].tip, selection.step)
        await self.conversation.read(self.controller.history, selection.branch, tip)
        return self.conversation.step_at(selection.checkpoint)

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
        is_paused = self.selection is not None and self.selection.checkpoint.status == "paused"
        await self.controller.start(given, skip_question=is_paused)
        self.later_turns.pop(self.selected.branch, None)

    async def run(
        self, *, one_step: bool = False, answers: AnswerQueue | None = None
    ) -> StopReason:
        await self.seek_to_selection()
        steps, start = 1 if one_step else None, self.selected
        if self.is_at_tip and (later := self.later_turns.get(self.selected.branch)):
            stop = await later.carry_over(steps, answers)
        else:
            stop = await self.controller.run(steps, answers=answers)
        while stop.reason == "done" and self.is_following and await self.is_given_turn_due():
            if one_step and self.selected is not start:
                break
            await self.controller.start(self.given_turns[0])
            del self.given_turns[0]
            self._last_given = await self._turns_so_far()
            stop = StopReason("stepped") if one_step else await self.controller.run()
        return stop

    async def answer(
        self, asked: tuple[Interrupt, ...], value: Json, goto: str = ""
    ) -> AnswerQueue:
        """Gives each question the same answer. Returns a queue for those that must wait."""
        await self.seek_to_selection()
        if len(asked) == 1:
            await self.controller.answer(asked[0].id, value, goto)
            return AnswerQueue()
        queue = AnswerQueue([ForAll(value)])
        await self.controller.answer_several(queue.for_all(asked), goto)
        queue.mark_all_answered(asked)
        return queue

    async def edit(self, changes: Sequence[Change], at: Selection | None = None) -> None:
        self.selection = at or self.selection
        await self.seek_to_selection()
        await self.controller.edit(changes)

    async def reload(self) -> None:
        """Loads the source again. If it can't continue from the selection, nothing changes."""
        await self.controller.reload(self.selection.loaded if self.selection else None)

    async def pause_to_replay(self, step: int, task: Task | None) -> int:
        """Returns the step of the pause whose decision is nearest to `step` of the selected branch.

        That is the last one up to `step`, unless only a later one is in the same turn. If `task`
        has decisions, only those count.
        """
        history, selected = self.controller.history, self.selected
        decisions = await history.decisions(selected.branch)
        if not decisions:
            raise UsageError(f"{selected.ref} has no decision to replay yet")
        own = [(at, made) for at, made in decisions if task and task.holds(made.interrupt.task)]
        pauses = [at - 1 for at, _ in own or decisions]
        inputs = [c.step for c in await history.landmarks(selected.branch) if c.kind == "input"]
        turn = bisect_right(inputs, step)
        pauses = [each for each in pauses if bisect_right(inputs, each) == turn] or pauses
        return max((each for each in pauses if each <= step), default=pauses[0])

    async def decision_after_selection(self) -> Decision | None:
        """Returns the branch's decision at the selected pause, if it made one."""
        branch, step = self.selected.branch, self.selected.step + 1
        following = await self.controller.history.checkpoints(branch, step, step)
        return following[0].decision if following else None
