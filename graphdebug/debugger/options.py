"""What a command's options ask of a session. It imports little, as the first frame waits for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.values import Json

if TYPE_CHECKING:
    from graphdebug.store.model import Call


class Replies(Protocol):
    """Recordings that are kept outside the run, as an exported test's are."""

    def response_for(self, call: "Call") -> Json:
        """The recorded response, or None for a live call. UsageError fails the step."""


@dataclass(frozen=True, slots=True)
class Options:
    """These hold for one session."""

    live: bool = False
    offline: bool = False
    max_steps: int = MAX_STEPS
    replies: Replies | None = None


@dataclass(frozen=True, slots=True)
class Overrides:
    """`--python`, `--model`, `--config` and `--context`, where given. The run remembers these."""

    python: str = ""
    model: str = ""
    config: Json = None
    context: Json = None
