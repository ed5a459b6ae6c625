"""How far a script has got. It is the engine's snapshot, so the field names are stored."""

from dataclasses import dataclass, field

from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class Position:
    node: str = ""
    """The function in which it waits, or "" if it has not started."""
    prompts: int = 0
    """How many prompts it has gone past."""
    is_asking: bool = False
    """True if it waits at a prompt, and not before a model call."""
    is_answered: bool = False
    failures: dict[str, Json] = field(default_factory=dict)
    """How each model call has failed that has no recording."""
    uncommitted: tuple[str, ...] = ()
    """The databases in which it has an open transaction that has written."""
    forks: int = 0
    """How often model calls have begun to overlap."""
    is_in_fork: bool = False
    has_forked: bool = False
    """True if calls have overlapped since the last prompt, and so may come in another order."""
