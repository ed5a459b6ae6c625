"""The four things that a graph can be told."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Change
from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Start:
    """Begin a turn."""

    input: Json = None


@dataclass(frozen=True, slots=True)
class GoOn:
    """Run the next step. At a pause, the waiting nodes ask again."""


@dataclass(frozen=True, slots=True)
class Answer:
    interrupt: str
    value: Json = None


@dataclass(frozen=True, slots=True)
class Edit:
    changes: tuple[Change, ...]


Move = Start | GoOn | Answer | Edit

MOVES: dict[str, type[Move]] = {kind.__name__: kind for kind in (Start, GoOn, Answer, Edit)}
