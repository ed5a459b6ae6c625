"""Builds the object that `--context-from` names."""

import contextlib
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.failures import message_of, traceback_of
from graphdebug.engines.support.sources import users_file_of
from graphdebug.worker.loading import resources
from graphdebug.worker.loading.importing import import_target

_FILES = (".py", ".ipynb")


def context_file(launch: Launch, location: GraphLocation) -> str:
    """Returns the project's file that `--context-from` names, or ""."""
    where = launch.context_from.rpartition(":")[0]
    path = where if where.endswith(_FILES) else where.replace(".", os.sep) + ".py"
    folders = (launch.folder, os.path.dirname(location.file), *location.import_paths)
    files = (os.path.abspath(os.path.join(folder, path)) for folder in folders)
    return next(filter(os.path.isfile, files), "") if where else ""


def context_from(launch: Launch, location: GraphLocation, notify: Callable[[str], None]) -> Any:
    """Returns the object, or what the function returns or yields."""
    where, _, name = launch.context_from.rpartition(":")
    option = f"--context-from {launch.context_from}"
    try:
        value: Any = _module(where, launch, location, notify)
        for part in name.split("."):
            if not hasattr(value, part):
                raise UsageError(f"{option}: {where} has nothing named {name}. Check the name")
            value = getattr(value, part)
        is_maker = inspect.isroutine(value) or isinstance(value, type | functools.partial)
        return _made_by(value) if is_maker else value
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"{option} failed: {message_of(error)}", traceback_of(error)) from None


def _module(
    where: str, launch: Launch, location: GraphLocation, notify: Callable[[str], None]
) -> ModuleType:
    """Imports the module `where`, unless the target has: a second copy would repeat its work."""
    file = context_file(launch, location)
    for module in list(sys.modules.values()):
        if file and users_file_of(module) == file:
            return module
    if not where.endswith(_FILES):
        return importlib.import_module(where)
    if not file:
        raise UsageError(f"--context-from: there is no file {where}. Check the path")
    return import_target(GraphLocation(location.root, file=file), notify)[0]


def _made_by(function: Any) -> Any:
    made = function()
    # Only these are entered. A connection is a context manager too, and is itself the context.
    if isinstance(made, contextlib._GeneratorContextManagerBase):
        return resources.enter(made)
    return run_on_loop(made) if inspect.iscoroutine(made) else made
