"""Answers that were given before the graph asks for them."""

from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Decision, Interrupt
from graphdebug.core.values import same
from graphdebug.debugger.parsing.user_input import UserInput


@dataclass(slots=True)
class AnswerQueue:
    given: list[UserInput] = field(default_factory=list)
    """Each goes to the next question, in order."""
    first_interrupt: str | None = None
    """The id of the interrupt that is answered first, where several wait."""
    kept: list[Decision] = field(default_factory=list)
    """Old decisions, each made again if its node asks with the same payload."""

    def __bool__(self) -> bool:
        return bool(self.given or self.kept)

    def next_question(self, waiting: tuple[Interrupt, ...]) -> Interrupt:
        """Returns the interrupt to answer: `first_interrupt`, else the first that takes one."""
        return min(waiting, key=lambda i: (i.id != self.first_interrupt, bool(i.unanswerable)))

    def next_answer(self, waiting: tuple[Interrupt, ...]) -> tuple[Interrupt, UserInput] | None:
        """Returns one of the waiting interrupts with its answer, if the queue has one."""
        first = self.next_question(waiting)
        if self.given:
            return first, self.given[0]
        for interrupt in (first, *waiting):
            if old := self._kept_for(interrupt):
                return interrupt, UserInput(old.answer, is_stored=True)
        return None

    def mark_answered(self, interrupt: Interrupt) -> None:
        self.first_interrupt = None
        del self.given[:1]
        if old := self._kept_for(interrupt):
            self.kept.remove(old)

    def _kept_for(self, interrupt: Interrupt) -> Decision | None:
        of_node = (each for each in self.kept if each.interrupt.path == interrupt.path)
        return next((d for d in of_node if same(d.interrupt.payload, interrupt.payload)), None)
