"""Makes a run's Launch from a command's options, and updates it from a later command's."""

import contextlib
import dataclasses
import os
import re
import shutil
import sys
import uuid
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import MODEL_VARIABLES, GraphLocation, Launch, Script
from graphdebug.core.prompting import Prompts
from graphdebug.core.syntax import parse_file
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.targets.targets import Target, path_from, project_root, resolve_target

_TOP_LEVEL_CONFIG = ("configurable", "recursion_limit", "max_concurrency", "tags", "metadata")


def new_launch(
    target: str, overrides: Overrides, folder: Path | None = None, *, may_be_script: bool = True
) -> Launch:
    """Returns a new run's launch.

    With `may_be_script`, a file that prompts as it is imported is run as a whole script.
    """
    folder = folder or Path.cwd()
    resolved = resolve_target(target, folder)
    script = overrides.script
    if may_be_script and not script and _prompts_on_import(resolved.location):
        script = Script(is_whole=True)
    session = str(uuid.uuid4())
    python = _default_python(resolved, folder)
    if script and script.is_whole:
        if resolved.location.name:
            raise UsageError("--script runs a whole file. Name the file alone, or give --main")
    elif script or resolved.location.is_notebook:
        script = dataclasses.replace(script or Script(), line=overrides.typed_input)
        session = ""  # The script picks its own.
    launch = Launch(target, str(folder), session, python, script=script)
    return with_overrides(launch, overrides)


def _prompts_on_import(location: GraphLocation) -> bool:
    tree = parse_file(Path(location.file)) if location.file.endswith(".py") else None
    return bool(tree and not location.name and Prompts(tree).on_import())


def with_overrides(launch: Launch, overrides: Overrides) -> Launch:
    for_graphs = (overrides.config, overrides.context, overrides.context_from, overrides.rewound)
    if launch.is_whole_script and any(for_graphs):
        raise UsageError(
            "a script takes no --config, --context or --rewind. Give its arguments after --"
        )
    changes: dict[str, Json] = {}
    if overrides.python:
        changes["python"] = _interpreter(overrides.python)
    elif launch.shared_folder and not launch.python:
        # A shared run can be browsed where its code is missing.
        with contextlib.suppress(UsageError):
            changes["python"] = _default_python(
                resolve_target(launch.target, Path(launch.folder)), Path(launch.folder)
            )
    if overrides.model:
        changes |= {"model": overrides.model, "model_is_pinned": True}
    elif not (launch.model_is_pinned or launch.shared_folder):
        changes["model"] = next(filter(None, map(os.environ.get, MODEL_VARIABLES)), launch.model)
    if overrides.config is not None:
        changes["config"] = _config(overrides.config)
    if overrides.context is not None:
        changes |= {"context": overrides.context, "context_from": ""}
    if overrides.context_from:
        changes |= {"context": None, "context_from": _context_name(overrides)}
    if overrides.env_files:
        folder = Path(launch.folder)
        changes["env_files"] = tuple(_env_file(file, folder) for file in overrides.env_files)
    if overrides.mode != "auto":
        changes["mode"] = overrides.mode
    if overrides.rewound:
        names = (*launch.rewound, *map(_global_name, overrides.rewound))
        changes["rewound"] = tuple(dict.fromkeys(names))
    return dataclasses.replace(launch, **changes)


def _env_file(given: str, folder: Path) -> str:
    """Returns the path to remember. One in the project moves with it."""
    path = path_from(Path.cwd(), given)
    is_inside = path.is_relative_to(project_root(folder))
    return os.path.relpath(path, folder) if is_inside else str(path)


def _global_name(text: str) -> str:
    module, _, name = text.rpartition(".")
    if not (name.isidentifier() and all(module.split("."))):
        raise UsageError(f"--rewind takes MODULE.NAME, as in bank.BALANCE, not {brief(text, 40)}")
    return text


def _context_name(overrides: Overrides) -> str:
    if overrides.context is not None:
        raise UsageError("--context and --context-from both give the context. Keep one")
    if not re.fullmatch(r".+:\w+(\.\w+)*", overrides.context_from):
        raise UsageError("--context-from takes MODULE:NAME, as in app.deps:make_context")
    return overrides.context_from


def _config(value: Json) -> dict[str, Json]:
    if not isinstance(value, dict) or not isinstance(value.get("configurable", {}), dict):
        raise UsageError(
            f'--config takes an object, as in {{"user": "ada"}}, not {brief(value, 40)}'
        )
    config = {key: item for key, item in value.items() if key in _TOP_LEVEL_CONFIG}
    if bare := {key: item for key, item in value.items() if key not in config}:
        config["configurable"] = bare | config.get("configurable", {})
    return config


def _default_python(target: Target, folder: Path) -> str:
    if target.is_sample:
        return ""
    active, own = os.environ.get("VIRTUAL_ENV"), ".venv/bin/python"
    # One repository may hold several projects, and one environment for them all.
    above = (each for each in target.folder.parents if each.is_relative_to(folder))
    found = [active and f"{active}/bin/python", target.location.nearest(own)]
    found += (str(each / own) for each in (target.folder, *above))
    python = next((Path(each) for each in found if each and os.path.isfile(each)), None)
    if python is None or python.parents[1].resolve() == Path(sys.prefix).resolve():
        return ""
    return str(python)


def _interpreter(given: str) -> str:
    path = os.path.expanduser(given)
    found = shutil.which(os.path.join(path, "bin", "python") if os.path.isdir(path) else path)
    if not found:
        raise UsageError(f"--python {given} is no interpreter. Give one such as .venv/bin/python")
    # Python finds a virtual environment by the link's folder, so the link is not followed.
    return str(path_from(Path.cwd(), found))
