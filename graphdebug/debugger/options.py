"""The options that a command gives a controller. It imports little, so the TUI starts fast."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from graphdebug.core.launch import Mode, Script
from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.values import Json
from graphdebug.debugger.replay.policy import Policy

if TYPE_CHECKING:
    from graphdebug.debugger.replay.cassette import TraceCassette


@dataclass(frozen=True, slots=True)
class Options:
    """The options that last for one command. The run does not remember them."""

    policy: Policy = field(default_factory=Policy)
    stream: bool = False
    trusts: bool = False
    """True if someone else's run may start its code, from now on."""
    stubs: Mapping[str, Json] = field(default_factory=dict)
    """What each of these tools and nodes returns without running, in stored form."""
    fails: Mapping[str, str] = field(default_factory=dict)
    """The text of the error that each of these raises without running."""
    max_steps: int = MAX_STEPS
    attach: int | None = None
    """The port on which each worker waits for an IDE's debugger. With 0, the system picks one."""
    cassette: "TraceCassette | None" = None
    """Recordings that take the place of the run's own, as a test's do."""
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
    env_files: tuple[str, ...] = ()
    script: Script | None = None
    """For a new run only."""
    typed_input: str | None = None
    """The text of `--input`, which a new run's script may read."""


import_group = ContextVar("import_group", default=0)
"""Workers of different groups never share a template. In group 0, one worker is expected."""


@contextlib.contextmanager
def sharing_imports(group: int = 0) -> Iterator[None]:
    """Says that many workers will follow, so that even the first is forked from a template."""
    token = import_group.set(group or import_group.get() or 1)
    try:
        yield
    finally:
        import_group.reset(token)
