"""The four moves: start a turn, continue, answer an interrupt, and edit the state."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from graphdebug.core.checkpoints import Change
from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Start:
    """Begins a turn."""

    kind: ClassVar = "start"
    input: Json = None


@dataclass(frozen=True, slots=True)
class Continue:
    """Runs the next step. At a pause, the waiting nodes ask again."""

    kind: ClassVar = "continue"


@dataclass(frozen=True, slots=True)
class Answer:
    kind: ClassVar = "answer"
    interrupt: str
    value: Json = None


@dataclass(frozen=True, slots=True)
class Edit:
    kind: ClassVar = "edit"
    changes: tuple[Change, ...]


Move: TypeAlias = Start | Continue | Answer | Edit
