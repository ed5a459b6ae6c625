"""The options that a command gives a controller. It imports little, so the TUI starts fast."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.values import Json

if TYPE_CHECKING:
    from graphdebug.store.model import StoredCall


class Replies(Protocol):
    """Recordings that are kept outside the run, as an exported test's are."""

    def response_for(self, call: "StoredCall") -> Json:
        """Returns the recorded response, or None for a live call. A UsageError fails the step."""


@dataclass(frozen=True, slots=True)
class Options:
    """The options that last for one command. The run does not remember them."""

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
