"""The variables that a graph's process starts with, and those of a `.env` that it is not given."""

import contextlib
import io
import os
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.text import read_text
from graphdebug.debugger.targets.discovery import loads_an_env_file
from graphdebug.debugger.targets.targets import Target, resolve_target

_TRUE = ("1", "true", "t", "yes", "y")


def given_env_files(launch: Launch, target: Target) -> list[str]:
    """Returns the paths of the files that `--env-file` has named."""
    if launch.had_nearby_env and not (launch.env_files or target.location.manifest):
        is_used = target.nearby_env and not loads_an_env_file(Path(target.location.root))
        return [target.nearby_env] if is_used and not target.is_sample else []
    return [os.path.abspath(os.path.join(launch.folder, file)) for file in launch.env_files]


def starting_environment(launch: Launch) -> dict[str, str]:
    """Returns the shell's variables, over those of `--env-file`, over those of a manifest."""
    target = resolve_target(launch.target, Path(launch.folder))
    variables = dict(target.env)
    is_disabled = os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in _TRUE
    # A manifest is among its own env files if it has variables, and those are in `env`.
    files = [file for file in target.location.env_files if not file.lower().endswith(".json")]
    given = given_env_files(launch, target)
    for file in given if is_disabled else [*files, *given]:
        if os.path.exists(file) and not os.path.isdir(file):
            variables |= _read(Path(file), is_strict=bool(launch.env_files) and file in given)
    return variables | os.environ


def environment_of(launch: Launch) -> dict[str, str]:
    """Returns the variables that the graph is likely to have once it has loaded its own."""
    target = resolve_target(launch.target, Path(launch.folder))
    nearby = nearby_variables(target)
    is_own = nearby and loads_an_env_file(Path(target.location.root))
    return (nearby if is_own else {}) | starting_environment(launch)


def nearby_variables(target: Target) -> dict[str, str]:
    """Returns the variables of the nearest `.env`. Nobody has named it, so it may be broken."""
    with contextlib.suppress(UsageError):
        if target.nearby_env:
            return _read(Path(target.nearby_env), is_strict=False)
    return {}


def _read(path: Path, *, is_strict: bool) -> dict[str, str]:
    """Returns an env file's variables. Unless `is_strict`, a bad line is skipped."""
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    text = read_text(path)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{path} has UTF-16 text from line {line} on. Save all of it as UTF-8")
    lines = list(parse_stream(io.StringIO(text)))
    if is_strict and (bad := next((line.original for line in lines if line.error), None)):
        number = bad.line + bad.string.removesuffix(bad.string.lstrip()).count("\n")
        raise UsageError(f"line {number} of {path} is not NAME=VALUE. Fix it, or close its quote")
    pairs = [(line.key, line.value) for line in lines if line.key]
    # Without `override`, the shell wins inside ${VAR} too.
    values = resolve_variables(pairs, override=False)
    return {name: value for name, value in values.items() if value is not None}
