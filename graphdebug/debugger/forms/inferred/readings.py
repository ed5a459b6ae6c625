"""What the source was seen to do with each part of the answer."""

from dataclasses import dataclass, field

from graphdebug.core.paths import MISSING, Path
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms.model import Evidence

TYPE_NAMES = {
    "str": "string",
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "dict": "object",
    "Mapping": "object",
    "list": "array",
    "tuple": "array",
}


@dataclass(frozen=True, slots=True)
class Precondition:
    """Says that some code runs only if the answer has one of `values` at `path`.

    With no values, the code depends on the answer in some other way.
    """

    path: Path = ()
    values: tuple[Json, ...] = ()


@dataclass(slots=True)
class Reading:
    """What the source does with one part of the answer. Each field describes that part."""

    literals: list[Json] = field(default_factory=list)
    """What it is compared with."""
    listed: list[Json] = field(default_factory=list)
    """What the payload offers for it."""
    whole_options: list[Json] = field(default_factory=list)
    """The objects or lists that the payload offers for it, which the source reads parts of."""
    earlier: list[Json] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)
    """Numbers on each side of what it is ordered against."""
    looked_for: list[str] = field(default_factory=list)
    """The `x` of `x in answer`: a key or a piece of text."""
    types: list[str] = field(default_factory=list)
    """The JSON types that it is used as, or tested for."""
    names: list[str] = field(default_factory=list)
    """The variables and keys that hold it."""
    preconditions: list[Precondition | None] = field(default_factory=list)
    """For a key, the precondition around each expression that reads it."""
    default: Json = MISSING
    is_needed: bool = False
    """True if it is a key that is read with no default."""
    is_tested: bool = False
    """True if the source tests it for truth."""
    is_closed: bool = False
    """True if any other value raises, so the gate has no `else` to take."""
    is_folded: bool = False

    @property
    def choices(self) -> list[Json]:
        spelt = {self._spelling(value) for value in self.listed}
        found = [*self.listed, *(v for v in self.literals if self._spelling(v) not in spelt)]
        # As in `answer.get("action", "approve")`, which then looks only for the other actions.
        is_word = isinstance(self.default, str) and self.default
        return [*found, self.default] if found and is_word and self.default not in found else found

    @property
    def lists_the_else(self) -> bool:
        """True if the source never tests for one of the choices, which then takes the `else`."""
        return len(self.choices) > len(self.literals)

    def _spelling(self, value: Json) -> str:
        return repr(value).lower() if self.is_folded else repr(value)


class Readings(dict[Path, Reading]):
    """The reading of each path, in the order in which the source first reads them."""

    def __init__(self) -> None:
        super().__init__()
        self.evidence: list[Evidence] = []

    def __missing__(self, path: Path) -> Reading:
        self[path] = Reading()
        return self[path]

    def keys_in(self, path: Path) -> list[str | int]:
        return [inner[-1] for inner in self if inner and inner[:-1] == path]


def add_new(values: list[Json], *more: Json) -> None:
    for value in more:
        if not any(same(value, old) for old in values):
            values.append(value)


def json_type_of(value: Json) -> str:
    return TYPE_NAMES.get(type(value).__name__, "")
