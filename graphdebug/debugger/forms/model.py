"""The record of a form, and of an answer that it has accepted."""

from dataclasses import dataclass
from typing import Literal

from graphdebug.core.engine_specs import Capability
from graphdebug.core.graph import Graph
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
    """JSON Schema of the answer, or None if any value will do."""
    origin: str = ""
    """Where the shape came from, in a few words for the user."""
    evidence: tuple[Evidence, ...] = ()
    precedes_choice: bool = False
    """True if this form has no choices, but a later question in the same function has."""
    gist: tuple[tuple[str, Json], ...] = ()
    """Each action to decide on, with its arguments, if they are deep in the payload."""
    takes_line: bool = False
    """True for a script's prompt, which gets the text as it was typed, even if that is JSON."""
    takes_object: bool = False
    """True if the engine can send only an object, so that a bare value fills even a guess."""

    @property
    def is_password(self) -> bool:
        return self.takes_line and self.schema.get("format") == "password"

    @property
    def shape(self) -> Shape:
        return shape_of(self.schema)


@dataclass(frozen=True, slots=True)
class Accepted:
    value: Json
    """Exactly what the graph will get."""
    warning: str = ""


def takes_only_objects(graph: Graph) -> bool:
    return Capability.ANY_JSON_ANSWER.value in graph.limits
