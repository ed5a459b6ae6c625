"""The options that a command gives a controller. It imports little, so the TUI starts fast."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from graphdebug.core.launch import Mode
from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.values import Json

if TYPE_CHECKING:
    from graphdebug.store.model import StoredCall


class Replies(Protocol):
    """Recordings that are kept outside the run, as an exported test's are."""

    def response_for(self, call: "StoredCall") -> Json:
        """Returns the recorded response, or None for a live call. A UsageError fails the step."""

    def streamed_nodes(self) -> tuple[str, ...]:
        """Returns the nodes whose next recorded request asks for a stream."""


@dataclass(frozen=True, slots=True)
class Options:
    """The options that last for one command. The run does not remember them."""

    live: bool = False
    offline: bool = False
    stream: bool = False
    max_steps: int = MAX_STEPS
    replies: Replies | None = None
    credentials: Mapping[str, str] = field(default_factory=dict)
    """Credentials by name, for a copy of a run that has no database to keep them beside."""
    allows_dummy_credentials: bool = False
    lets_work_finish: bool = False
    """True if closing waits for the graph's background work, as Python does when a program ends."""


@dataclass(frozen=True, slots=True)
class Overrides:
    """`--python`, `--model`, `--config`, `--context` and the mode. The run remembers these."""

    python: str = ""
    model: str = ""
    config: Json = None
    context: Json = None
    mode: Mode = "auto"
