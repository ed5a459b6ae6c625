"""The four moves: start a turn, continue, answer an interrupt, and edit the state."""

from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from graphdebug.core.checkpoints import Change, Update
from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Start:
    """Begins a turn."""

    kind: ClassVar = "start"
    input: Json = None
    skips_question: bool = False
    """True if it abandons a turn that has not finished."""


@dataclass(frozen=True, slots=True)
class Continue:
    """Runs the next step. At a pause, the waiting nodes ask again."""

    kind: ClassVar = "continue"
    has_new_code: bool = False
    """True if the code has changed since the checkpoint."""


@dataclass(frozen=True, slots=True)
class Answer:
    kind: ClassVar = "answer"
    interrupt: str
    value: Json = None
    goto: str = ""
    update: Json = None
    others: dict[str, Json] = field(default_factory=dict)
    """The answers to other waiting interrupts, by their ids."""

    @property
    def by_interrupt(self) -> dict[str, Json]:
        return {self.interrupt: self.value, **self.others}


@dataclass(frozen=True, slots=True)
class Edit:
    kind: ClassVar = "edit"
    changes: tuple[Change, ...] = ()
    update: Update | None = None


Move: TypeAlias = Start | Continue | Answer | Edit
