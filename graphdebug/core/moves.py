"""The four things that a graph can be told."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Change
from graphdebug.core.records import from_json, to_json
from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Start:
    """Begin a turn."""

    input: Json = None


@dataclass(frozen=True, slots=True)
class Continue:
    """Run the next step. At a pause, the waiting nodes ask again."""


@dataclass(frozen=True, slots=True)
class Answer:
    interrupt: str
    value: Json = None


@dataclass(frozen=True, slots=True)
class Edit:
    changes: tuple[Change, ...]


Move = Start | Continue | Answer | Edit

_MOVES: dict[str, type[Move]] = {kind.__name__: kind for kind in (Start, Continue, Answer, Edit)}


def move_to_json(move: Move) -> dict[str, Json]:
    return {"move": type(move).__name__, "fields": to_json(move)}


def move_from_json(data: dict[str, Json]) -> Move:
    return from_json(_MOVES[data["move"]], data["fields"])
