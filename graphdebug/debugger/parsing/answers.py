"""Answers that were given before the graph asks for them."""

from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import ForAll, UserInput


@dataclass(slots=True)
class AnswerQueue:
    given: list[UserInput] = field(default_factory=list)
    """Each goes to the next question, in order."""
    first_interrupt: str | None = None
    """The id of the interrupt that is answered first, where several wait."""
    goto: str = ""
    """The node to go to. Like `update`, it is sent with the first answer only."""
    update: Json = None
    _unanswered: set[str] = field(default_factory=set)
    """The interrupts left for the current ForAll, where an engine takes one answer at a time."""

    def __bool__(self) -> bool:
        return bool(self.given)

    def next_question(self, waiting: tuple[Interrupt, ...]) -> Interrupt:
        """Returns the interrupt to answer: `first_interrupt`, else the first that takes one."""
        return min(waiting, key=lambda i: (i.id != self.first_interrupt, bool(i.unanswerable)))

    def for_all(self, waiting: tuple[Interrupt, ...]) -> dict[str, UserInput]:
        """If the next answer is a ForAll, maps each interrupt that can take it now to it."""
        if not (self.given and isinstance(self.given[0], ForAll)):
            return {}
        due = self._due_for_all(waiting)
        return {each.id: self.given[0] for each in due if not each.unanswerable}

    def mark_all_answered(self, waiting: tuple[Interrupt, ...]) -> None:
        due = self._due_for_all(waiting)
        self._unanswered = {each.id for each in due if each.unanswerable and not each.needs_edit}
        self.first_interrupt, self.goto, self.update = None, "", None
        if not self._unanswered:
            del self.given[0]

    def mark_answered(self) -> None:
        self.first_interrupt, self.goto, self.update = None, "", None
        del self.given[:1]

    def _due_for_all(self, waiting: tuple[Interrupt, ...]) -> list[Interrupt]:
        return [each for each in waiting if each.id in self._unanswered or not self._unanswered]
