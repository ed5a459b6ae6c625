"""What a form is."""

from dataclasses import dataclass
from typing import Literal

from graphdebug.core.values import Json
from graphdebug.debugger.forms.shapes import Shape, shape_of

FormSource = Literal["declared", "known", "inferred", "none"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """A line of the user's source that reads the answer."""

    file: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Form:
    source: FormSource
    schema: Json = None
    """JSON Schema of the answer, or None where anything goes."""
    origin: str = ""
    """Where the shape came from, in a few words for the user."""
    evidence: tuple[Evidence, ...] = ()
    precedes_choice: bool = False
    """It has nothing to choose, but the same function goes on to a question that has."""
    gist: tuple[tuple[str, Json], ...] = ()
    """Each action to decide on, with its arguments, where the payload buries them."""

    @property
    def shape(self) -> Shape:
        return shape_of(self.schema)


@dataclass(frozen=True, slots=True)
class Accepted:
    value: Json
    """Exactly what the graph will get."""
    warning: str = ""
