"""What a form is."""

from dataclasses import dataclass
from typing import Literal

from graphdebug.core.values import Json

FormSource = Literal["declared", "known", "inferred", "none"]


@dataclass(frozen=True, slots=True)
class Form:
    source: FormSource
    schema: Json = None
    """JSON Schema of the answer, or None where anything goes."""
    origin: str = ""
    """Where the shape came from, in a few words for the user."""


@dataclass(frozen=True, slots=True)
class Accepted:
    value: Json
    """Exactly what the graph will get."""
    warning: str = ""
