"""Reads a `langgraph.json`."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.text import read_text
from graphdebug.core.values import Json

MANIFEST = "langgraph.json"


@dataclass(frozen=True, slots=True)
class Manifest:
    graphs: dict[str, str]
    """Each graph's `file.py:name` or `module:name`, by its id."""
    dependencies: tuple[Path, ...]
    named_env_files: list[str]
    env: dict[str, str]
    settings: dict[str, Json]
    """All of it but `env`."""


def read_manifest(path: Path) -> Manifest:
    try:
        data = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path} is not valid JSON: {error.msg} on line {error.lineno},"
            f" column {error.colno}. Fix it"
        ) from None
    entries = data.get("graphs") if isinstance(data, dict) else None
    if not isinstance(entries, dict) or not entries:
        raise UsageError(f'{path} lists no graphs. Add "graphs": {{"agent": "./agent.py:graph"}}')
    graphs = {name: _spec_of(entry) for name, entry in entries.items()}
    folders = (path.parent / name for name in _texts(data.get("dependencies")))
    env = data.get("env")
    return Manifest(
        graphs,
        tuple(Path(os.path.abspath(folder)) for folder in folders if folder.is_dir()),
        list(filter(None, _texts(env))),
        _variables(env) if isinstance(env, dict) else {},
        {key: value for key, value in data.items() if key != "env"},
    )


def _variables(env: dict[str, Json]) -> dict[str, str]:
    """A null sets nothing. Any other value is set as the manifest spells it."""
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in env.items()
        if value is not None
    }


def _spec_of(entry: Json) -> str:
    spec = entry.get("path") if isinstance(entry, dict) else entry
    return spec if isinstance(spec, str) else ""


def _texts(value: Json) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
