"""How a run's graph is started. A run remembers it, so later commands need only a REF."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from graphdebug.core.values import Json

MODEL_VARIABLES = ("OPENAI_MODEL", "TRPC_AGENT_MODEL_NAME")
URL_VARIABLES = ("OPENAI_BASE_URL", "TRPC_AGENT_BASE_URL")
KEY_VARIABLES = ("OPENAI_API_KEY", "TRPC_AGENT_API_KEY")

Mode = Literal["auto", "sync", "async"]


@dataclass(frozen=True, slots=True)
class Launch:
    target: str
    folder: str
    """Where the command was given. The target is relative to it."""
    session: str
    """The session or thread id that the graph sees, on every branch."""
    python: str = ""
    """The interpreter, or "" for our own."""
    model: str = ""
    model_is_pinned: bool = False
    """`--model` named it, so a variable in a later command's environment does not replace it."""
    config: dict[str, Json] = field(default_factory=dict)
    context: Json = None
    format: int = 1
    """The stored format that the run began in. A run keeps the rules that it was made under."""
    mode: Mode = "auto"
    """Whether the graph is called as by `invoke` or by `ainvoke`. Loading decides `auto`."""
    has_streamed: bool = False
    """True once a step has run with `--stream`, so that some recordings may be of streams."""
    data_files: dict[str, str] = field(default_factory=dict)
    """The project's files that the graph has written, each with its part in the code's version."""
    secret_names: tuple[str, ...] = ()
    """The names of the run's credentials that have no variable."""
    seal: str = ""
    """Proves that this user made or approved the run. See `store/launches.py`."""

    @property
    def is_first_release(self) -> bool:
        return self.format == 1


@dataclass(frozen=True, slots=True)
class GraphLocation:
    """Where the worker finds a target's graph."""

    root: str
    """The project's folder."""
    file: str = ""
    module: str = ""
    name: str = ""
    import_paths: tuple[str, ...] = ()
    hosted: bool = False
    """True if it is written for a server, which would give it a store."""
    env_files: tuple[str, ...] = ()
    """The files from which the debugger took the worker's environment."""
    manifest: dict[str, Json] = field(default_factory=dict)
    """The contents of the target's manifest, if it has one, without `env`."""
    graph_id: str = ""
    """The graph's key in that manifest."""

    def nearest(self, name: str) -> str:
        """Returns the nearest project file called `name` above the graph's file, or ""."""
        above = (each for each in Path(self.file).parents if each.is_relative_to(self.root))
        paths = (os.path.join(folder, name) for folder in (*above, Path(self.root)))
        return next(filter(os.path.isfile, paths), "")
