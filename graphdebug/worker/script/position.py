"""How far a script has got. It is the engine's snapshot, so the field names are stored."""

from dataclasses import dataclass, field

from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Position:
    node: str = ""
    """The function in which it waits, or "" if it has not started."""
    calls: int = 0
    """How many model calls it has begun."""
    prompts: int = 0
    """How many prompts it has gone past."""
    is_asking: bool = False
    """True if it waits at a prompt, and not before a model call."""
    is_answered: bool = False
    unanswered: dict[str, Json] = field(default_factory=dict)
    """The model calls that have no reply: each one's failure, or None if it is under way."""
    uncommitted: tuple[str, ...] = ()
    """The databases in which it has an open transaction that has written."""
    fork: int = 0
    """Set while model calls overlap: the number of the first of them."""
    is_done: bool = False
