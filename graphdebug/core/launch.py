"""How a run's graph is started. A run remembers it, so later commands need only a REF."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from graphdebug.core.values import Json

MODEL_VARIABLES = ("OPENAI_MODEL", "TRPC_AGENT_MODEL_NAME")
URL_VARIABLES = ("OPENAI_BASE_URL", "TRPC_AGENT_BASE_URL")
KEY_VARIABLES = ("OPENAI_API_KEY", "TRPC_AGENT_API_KEY")
PLACEHOLDER_URL = "https://recorded.invalid/v1"
PLACEHOLDER_ENDING = "-is-needed-for-recorded-calls"
"""Ends each placeholder for a key, which a client needs even if no request is sent."""

Mode = Literal["auto", "sync", "async"]


@dataclass(frozen=True, slots=True)
class Script:
    """How a target is run as `__main__`."""

    arguments: tuple[str, ...] = ()
    line: str | None = None
    """What its first `input()` reads, with `--main`."""
    is_whole: bool = False
    """True with `--script`. With `--main`, it runs only up to its first call of a graph."""

    @property
    def option(self) -> str:
        return "--script" if self.is_whole else "--main"


@dataclass(frozen=True, slots=True)
class Launch:
    target: str
    folder: str
    """Where the command was given. The target is relative to it."""
    session: str
    """The session or thread id that the graph sees, on every branch. A script picks its own."""
    python: str = ""
    """The interpreter, or "" for our own."""
    model: str = ""
    model_is_pinned: bool = False
    """`--model` named it, so a variable in a later command's environment does not replace it."""
    config: dict[str, Json] = field(default_factory=dict)
    context: Json = None
    mode: Mode = "auto"
    """Whether the graph is called as by `invoke` or by `ainvoke`. Loading decides `auto`."""
    has_streamed: bool = False
    """True once a step has run with `--stream`, so that some recordings may be of streams."""
    data_files: dict[str, str] = field(default_factory=dict)
    """The project's files that the graph has written, each with its part in the code's version."""
    secret_names: tuple[str, ...] = ()
    """The names of the run's credentials that have no variable."""
    conditions: tuple[str, ...] = ()
    """What must hold at the end of each branch, as `explore --expect` last gave it."""
    rewound: tuple[str, ...] = ()
    """The globals that `--rewind` has named, each as `module.name`."""
    script: Script | None = None
    """Set with `--script` or `--main`, and for a notebook."""
    context_from: str = ""
    """The `MODULE:NAME` of a live context, which takes the place of `context`."""
    env_files: tuple[str, ...] = ()
    """The files of `--env-file`, relative to `folder` if they are in its project."""
    had_nearby_env: bool = False
    """True in a run that began when a project with no env file of its own was given `.env`."""
    shared_folder: str = ""
    """In a run that `share` wrote: `folder`, relative to the root of a checkout."""
    shared_variables: tuple[str, ...] = ()
    """In such a run: the provider variables that were set. Offline, each has a placeholder."""
    seal: str = ""
    """Proves that this user made or approved the run. See `store/launches.py`."""

    def given_config(self) -> dict[str, Any]:
        """Returns `--config` as it was typed. `config` has most keys under `configurable`."""
        config = dict(self.config)
        filed: dict[str, Any] = config.pop("configurable", {})
        return config | filed

    @property
    def is_whole_script(self) -> bool:
        return bool(self.script and self.script.is_whole)

    @property
    def has_live_context(self) -> bool:
        """True if, in the worker, `context` and `config` may hold any of the program's objects."""
        return bool(self.script or self.context_from)

    @property
    def forced_model(self) -> str:
        """The model that chat requests are sent to, whichever they name, or ""."""
        return self.model if self.model_is_pinned else ""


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

    @property
    def is_notebook(self) -> bool:
        return self.file.lower().endswith(".ipynb")

    def nearest(self, name: str) -> str:
        """Returns the nearest project file called `name` above the graph's file, or ""."""
        above = (each for each in Path(self.file).parents if each.is_relative_to(self.root))
        paths = (os.path.join(folder, name) for folder in (*above, Path(self.root)))
        return next(filter(os.path.isfile, paths), "")
