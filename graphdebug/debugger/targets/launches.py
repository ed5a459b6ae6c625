"""Makes a run's Launch from a command's options, and updates it from a later command's."""

import dataclasses
import os
import shutil
import sys
import uuid
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import MODEL_VARIABLES, Launch
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.targets.targets import Target, resolve_target
from graphdebug.store.schema import FORMAT

_TOP_LEVEL_CONFIG = ("configurable", "recursion_limit", "max_concurrency", "tags", "metadata")


def new_launch(target: str, overrides: Overrides, folder: Path | None = None) -> Launch:
    folder = folder or Path.cwd()
    python = _default_python(resolve_target(target, folder))
    launch = Launch(target, str(folder), str(uuid.uuid4()), python, format=FORMAT)
    return with_overrides(launch, overrides)


def with_overrides(launch: Launch, overrides: Overrides) -> Launch:
    changes: dict[str, Json] = {}
    if overrides.python:
        changes["python"] = _interpreter(overrides.python)
    if overrides.model:
        changes |= {"model": overrides.model, "model_is_pinned": True}
    elif not launch.model_is_pinned:
        changes["model"] = next(filter(None, map(os.environ.get, MODEL_VARIABLES)), launch.model)
    if overrides.config is not None:
        changes["config"] = _config(overrides.config)
    if overrides.context is not None:
        changes["context"] = overrides.context
    if overrides.mode != "auto":
        changes["mode"] = overrides.mode
    return dataclasses.replace(launch, **changes)


def _config(value: Json) -> dict[str, Json]:
    if not isinstance(value, dict) or not isinstance(value.get("configurable", {}), dict):
        raise UsageError(
            f'--config takes an object, as in {{"user": "ada"}}, not {brief(value, 40)}'
        )
    config = {key: item for key, item in value.items() if key in _TOP_LEVEL_CONFIG}
    if bare := {key: item for key, item in value.items() if key not in config}:
        config["configurable"] = bare | config.get("configurable", {})
    return config


def _default_python(target: Target) -> str:
    if target.is_sample:
        return ""
    active, own = os.environ.get("VIRTUAL_ENV"), ".venv/bin/python"
    found = (active and f"{active}/bin/python", target.location.nearest(own), target.folder / own)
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
    return os.path.abspath(found)
