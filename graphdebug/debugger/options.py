"""The options that a command gives a controller. It imports little, so the TUI starts fast."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from graphdebug.core.launch import Mode, Script
from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.values import Json

if TYPE_CHECKING:
    from graphdebug.core.calls import Stub
    from graphdebug.store.model import StoredCall


class Replies(Protocol):
    """Recordings that are kept outside the run, as an exported test's are."""

    def response_for(self, call: "StoredCall") -> Json:
        """Returns the recorded response, or None for a live call. A UsageError fails the step."""

    def is_approximate(self, call: "StoredCall") -> bool:
        """Returns True if the response just given for `call` is that of an unequal request."""

    def recording_for(self, call: "StoredCall", fits: Callable[[Json], bool]) -> Json:
        """Returns the recorded response of a tool, a node or a request that `fits`, or None."""

    def stub_for(self, call: "StoredCall") -> "Stub | None":
        """Returns the stub that this call of a tool or a node had when it was recorded."""

    def recorded_nodes(self) -> Iterable[str]:
        """Returns the nodes whose own results are recorded."""

    def streamed_nodes(self) -> tuple[str, ...]:
        """Returns the nodes whose next recorded request asks for a stream."""


@dataclass(frozen=True, slots=True)
class Options:
    """The options that last for one command. The run does not remember them."""

    live: bool = False
    offline: bool = False
    stream: bool = False
    dry_run: bool = False
    allowed: tuple[str, ...] = ()
    """The tools and nodes that really run, in a dry run too, and without a question."""
    repeats_effects: bool = False
    """True if the user has said `--yes`, so that a front end need not ask."""
    stubs: Mapping[str, Json] = field(default_factory=dict)
    """What each of these tools and nodes returns without running, in stored form."""
    fails: Mapping[str, str] = field(default_factory=dict)
    """The text of the error that each of these raises without running."""
    replays_tools: bool = False
    """True if, in a dry run, even a tool that only reads gets its recorded result."""
    max_steps: int = MAX_STEPS
    replies: Replies | None = None
    credentials: Mapping[str, str] = field(default_factory=dict)
    """Credentials by name, for a copy of a run that has no database to keep them beside."""
    allows_dummy_credentials: bool = False
    lets_work_finish: bool = False
    """True if closing waits for the graph's background work, as Python does when a program ends."""


@dataclass(frozen=True, slots=True)
class Overrides:
    """The options that say how the graph is loaded, and the mode. The run remembers these."""

    python: str = ""
    model: str = ""
    config: Json = None
    context: Json = None
    mode: Mode = "auto"
    rewound: tuple[str, ...] = ()
    context_from: str = ""
    script: Script | None = None
    """For a new run only."""
    typed_input: str | None = None
    """The text of `--input`, which a new run's script may read."""
