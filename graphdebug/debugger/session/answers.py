"""Answers and turns that were given before the graph asks for them."""

from collections import Counter
from dataclasses import dataclass, field

from graphdebug.core.chat import is_same_question
from graphdebug.core.checkpoints import Checkpoint, Decision, Interrupt
from graphdebug.core.text import brief, plural
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import ForAll, UserInput
from graphdebug.store.history import History


@dataclass(slots=True)
class OldTurn:
    """What a person did in one turn of a branch."""

    number: int
    start: Checkpoint
    decisions: list[Decision] = field(default_factory=list)
    edits: list[tuple[Checkpoint, Checkpoint]] = field(default_factory=list)
    """Each edit or update, after the checkpoint at which it was made."""


@dataclass(slots=True)
class AnswerQueue:
    given: list[UserInput] = field(default_factory=list)
    """Each goes to the next question, in order."""
    first_interrupt: str | None = None
    """The id of the interrupt that is answered first, where several wait."""
    kept: list[Decision] = field(default_factory=list)
    """Old decisions, each made again if its node asks with the same payload."""
    goto: str = ""
    """Goes with the first of `given`, as `update` does."""
    update: Json = None
    turns: list[OldTurn] = field(default_factory=list)
    """The turns that are still to be sent again."""
    _unanswered: set[str] = field(default_factory=set)
    """The interrupts that a ForAll is still due to, where an engine takes one answer at a time."""
    _turn: OldTurn | None = None
    _may_differ: bool = True
    """True in the turn that was changed, and once the user has been told of a difference."""

    def __bool__(self) -> bool:
        return bool(self.given or self.kept or self.turns or (self._turn and self._turn.edits))

    async def keep_turns(self, history: History, branch: int, step: int) -> None:
        """Queues the inputs, answers and updates that follow `step` on `branch`."""
        turns: list[OldTurn] = []
        for each in await history.landmarks(branch):
            if each.kind == "input":
                turns.append(OldTurn(len(turns) + 1, each))
            elif each.step > step and each.decision:
                turns[-1].decisions.extend(each.decisions)
            elif each.step > step and each.kind == "edit":
                [before] = await history.checkpoints(branch, each.step - 1, each.step - 1)
                turns[-1].edits.append((before, each))
        self.turns = [turn for turn in turns if turn.start.step > step]
        self._turn = turns[-len(self.turns) - 1]
        self.kept = self._turn.decisions

    def next_move(self, head: Checkpoint) -> Checkpoint | None:
        """Returns the old input or update that is due at `head`, if one is."""
        for before, edit in self._turn.edits[:1] if self._turn else ():
            if edit.update and (before.kind, before.next) == (head.kind, head.next):
                return edit
        if not self.turns or self._left_over():
            return None
        start = self.turns[0].start
        is_waiting = head.status == "paused" or head.static_pause
        is_skipped = start.skips_question and is_waiting and not self.next_answer(head.interrupts)
        return start if head.status == "done" or is_skipped else None

    def mark_made(self, move: Checkpoint) -> None:
        if move.kind == "input":
            self._turn, self._may_differ = self.turns.pop(0), False
            self.kept = self._turn.decisions
        elif self._turn:
            del self._turn.edits[0]

    def explain_stop(self, head: Checkpoint) -> str:
        """Returns why the old turns no longer fit at `head`, or "". It says so only once."""
        if not (self._turn and (self.turns or self.kept)):
            return ""
        if head.status == "paused":
            cause = f"{head.interrupts[0].node} asks what it did not ask before"
        elif not (self.turns and (cause := self._left_over())):
            return ""
        self._may_differ = True
        unsent = f". {plural(len(self.turns), 'later turn')} not sent yet" if self.turns else ""
        return f"turn {self._turn.number} no longer fits: {cause}{unsent}"

    def next_question(self, waiting: tuple[Interrupt, ...]) -> Interrupt:
        """Returns the interrupt to answer: `first_interrupt`, else the first that takes one."""
        return min(waiting, key=lambda i: (i.id != self.first_interrupt, bool(i.unanswerable)))

    def next_answer(self, waiting: tuple[Interrupt, ...]) -> tuple[Interrupt, UserInput] | None:
        """Returns one of the waiting interrupts with its answer, if the queue has one."""
        if not waiting:
            return None
        first = self.next_question(waiting)
        if self.given:
            return first, self.given[0]
        for interrupt in (first, *waiting):
            if old := self._kept_for(interrupt):
                return interrupt, UserInput(old.answer, is_stored=True)
        return None

    def for_all(self, waiting: tuple[Interrupt, ...]) -> dict[str, UserInput]:
        """If the next answer is a ForAll, returns it by each interrupt that can take it now."""
        if not (self.given and isinstance(self.given[0], ForAll)):
            return {}
        due = self._due_for_all(waiting)
        return {each.id: self.given[0] for each in due if not each.unanswerable}

    def mark_all_answered(self, waiting: tuple[Interrupt, ...]) -> None:
        due = self._due_for_all(waiting)
        self._unanswered = {each.id for each in due if each.unanswerable and not each.needs_edit}
        self.first_interrupt, self.goto, self.update = None, "", None
        answered = Counter(each.path for each in due if not each.unanswerable)
        for old in list(self.kept):
            if answered[old.interrupt.path]:
                answered[old.interrupt.path] -= 1
                self.kept.remove(old)
        if not self._unanswered:
            del self.given[0]

    def extras_for(self, interrupt: Interrupt) -> tuple[str, Json]:
        """Returns the node to go to and the update that go with `next_answer`."""
        source = (not self.given and self._kept_for(interrupt)) or self
        return source.goto, source.update

    def mark_answered(self, interrupt: Interrupt) -> None:
        self.first_interrupt, self.goto, self.update = None, "", None
        del self.given[:1]
        if old := self._kept_for(interrupt):
            self.kept.remove(old)

    def _due_for_all(self, waiting: tuple[Interrupt, ...]) -> list[Interrupt]:
        return [each for each in waiting if each.id in self._unanswered or not self._unanswered]

    def _kept_for(self, interrupt: Interrupt) -> Decision | None:
        of_node = (each for each in self.kept if each.interrupt.path == interrupt.path)
        same = (d for d in of_node if is_same_question(d.interrupt.payload, interrupt.payload))
        return next(same, None)

    def _left_over(self) -> str:
        """Names what happened in this turn before and has not happened now, or returns ""."""
        if self._may_differ or not self._turn:
            return ""
        if self.kept:
            asked = self.kept[0].interrupt
            return f"{asked.node} did not ask {brief(asked.payload, 80)} again"
        return "its state was edited, and that is not done again" if self._turn.edits else ""
