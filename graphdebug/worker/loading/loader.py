"""Loads a target into an engine, and explains each way in which that can fail."""

import contextlib
import dataclasses
import functools
import gc
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.errors import UsageError
from graphdebug.core.installing import install_command
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine
from graphdebug.engines.registry import engine_for, on_graph_start
from graphdebug.engines.support.failures import traceback_of, unexpected_message
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.contexts import context_file, context_from
from graphdebug.worker.loading.env_files import EnvFiles
from graphdebug.worker.loading.finding import NoGraph, find_graph
from graphdebug.worker.loading.import_guard import guarded_import, needs_main_guard
from graphdebug.worker.loading.importing import import_target
from graphdebug.worker.watching.tracing import remember_queues

_OBJECTS_BETWEEN_COLLECTIONS = 50_001  # Odd, to tell it from a value that the program has set.
# Modules whose package has another name.
_PACKAGES = {
    "dotenv": "python-dotenv",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
    "PIL": "pillow",
    "cv2": "opencv-python",
    "sklearn": "scikit-learn",
    "googleapiclient": "google-api-python-client",
    **{module: package for spec in ENGINE_SPECS for module, package in spec.requirements},
}

_stays_frozen = False


class LoadedGraph(NamedTuple):
    engine: Engine
    launch: Launch
    """As the engine got it, with any live objects."""
    input: Any = None
    """The input that a script gave, if it is one."""
    has_read_input: bool = False
    continues: str = ""
    left_out: str = ""
    """These three are as in `Graph`."""


def target_name(location: GraphLocation) -> str:
    return os.path.basename(location.file) or location.module


def load_engine(
    launch: Launch, location: GraphLocation, host: WorkerHost, env_files: EnvFiles
) -> LoadedGraph:
    """Imports the target's module, and makes an engine for its graph. Raises UsageError."""
    notify = host.notify
    report = functools.partial(notify, is_progress=True)

    try:
        with guarded_import(location.name, notify, report) as started, on_graph_start(started):
            with sparing_the_collector():
                module, script = import_target(location, notify, context_file(launch, location))
            env_files.load_as_main_would(module)
            if launch.context_from:
                launch = dataclasses.replace(launch, context=context_from(launch, location, notify))
            try:
                graph = find_graph(module, location, target_name(location), launch)
            except NoGraph as error:
                raise (needs_main_guard(script) if script else error) from None
        if script:
            notify(f"{script}. The import was stopped there, and the graph above it is used")
        engine = engine_for(graph)
        assert engine
        return LoadedGraph(engine.create(graph, launch, location, host), launch)
    except (Exception, SystemExit) as error:
        raise as_usage_error(error, location) from None


@contextlib.contextmanager
def sparing_the_collector() -> Iterator[None]:
    """Makes garbage collections rare inside the block, since what an import makes mostly stays."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(*usual)
    # This moves them to the oldest generation. Left frozen, `gc.get_objects` would miss them.
    if not _stays_frozen:
        gc.freeze()
        gc.unfreeze()


def freeze_for_forks() -> None:
    """Hides all objects so far from the collector, which would make a fork copy their pages."""
    global _stays_frozen
    _stays_frozen = True
    remember_queues()
    gc.freeze()


def as_usage_error(error: BaseException, location: GraphLocation) -> UsageError:
    """Returns an error of loading as one that says what the user can do about it."""
    if isinstance(error, UsageError):
        return error
    return UsageError(_cause_of(error, location), traceback_of(error))


def _cause_of(error: BaseException, location: GraphLocation) -> str:
    label = target_name(location)
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    if cell := next((file for file in files if file.startswith(f"{location.file} cell ")), ""):
        label = os.path.basename(cell)
    if isinstance(error, ModuleNotFoundError) and error.name and not _is_in_own_package(error.name):
        package = _PACKAGES.get(error.name) or error.name.partition(".")[0].replace("_", "-")
        # A module's name is only a guess at its package's, so the project's own list comes first.
        if requirements := location.nearest("requirements.txt"):
            package = f"-r {requirements}"
        return (
            f"{label} needs {error.name}, which {sys.executable} does not have. Install it there"
            f" ({install_command(package)}), or name the project's interpreter with --python"
        )
    if isinstance(error, SyntaxError) and error.filename:
        file = os.path.basename(error.filename)
        return f"{file} has a syntax error on line {error.lineno}: {error.msg}. Fix it"
    return f"{label} failed while it was loaded: {unexpected_message(error)}"


def _is_in_own_package(name: str) -> bool:
    """Returns True if `name` is in the user's own package, so there is nothing to install."""
    top = sys.modules.get(name.partition(".")[0])
    places = [getattr(top, "__file__", None), *getattr(top, "__path__", ())]
    return any(place and is_users(place) for place in places)
