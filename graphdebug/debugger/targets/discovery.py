"""The graphs that can be opened: the samples, and those in a folder's files. It imports none."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.errors import UsageError
from graphdebug.debugger.targets.manifest import MANIFEST, read_manifest

SAMPLES = {
    "approval": "A model drafts an action, and you approve or reject it",
    "bank": "An agent moves money, but only with your approval",
    "external_tool": "An agent calls a tool whose result you supply",
    "support": "An agent's approved refund writes a ledger file",
}


_ANY_ENGINE = "|".join(spec.file_pattern for spec in ENGINE_SPECS)
_MAKES_A_GRAPH = re.compile(rf"^[^#\n]*({_ANY_ENGINE})".encode(), re.MULTILINE)
_LOADS_AN_ENV_FILE = re.compile(rb"load_dotenv|dotenv_values|env_file")
_SKIPPED = {"node_modules", "site-packages", "__pycache__", "build", "dist", "venv", "tests"}
_MAX_FILES = 3_000
_MAX_DEPTH = 5
_MAX_BYTES = 500_000


def find_targets(folder: Path) -> list[str]:
    """Returns the targets in `folder`, relative to it, those of manifests first. It may be slow."""
    listed, files = [], []
    for parent, names in _walk(folder):
        here = parent.relative_to(folder)
        if MANIFEST in names:
            listed += _listed(folder, here / MANIFEST)
        files += [str(here / name) for name in names if _has(parent / name, _MAKES_A_GRAPH)]
    return listed + files


def loads_an_env_file(folder: Path) -> bool:
    """Returns True if any of a project's code seems to load an env file itself."""
    files = (parent / name for parent, names in _walk(folder) for name in names)
    return any(_has(file, _LOADS_AN_ENV_FILE) for file in files)


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yields a project's own folders, each with the names of its files."""
    seen = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED)
        if len(Path(parent).relative_to(folder).parts) >= _MAX_DEPTH or "pyvenv.cfg" in names:
            folders.clear()
        yield Path(parent), sorted(names)
        seen += 1 + len(names)
        if seen > _MAX_FILES:
            return


def _listed(folder: Path, manifest: Path) -> list[str]:
    try:
        return [f"{manifest}:{name}" for name in read_manifest(folder / manifest).graphs]
    except UsageError:
        # Opening it says what is wrong.
        return [str(manifest)]


def _has(file: Path, pattern: re.Pattern[bytes]) -> bool:
    if file.suffix == ".py" and not file.name.startswith("test_") and os.path.isfile(file):
        with contextlib.suppress(OSError), file.open("rb") as source:
            return bool(pattern.search(source.read(_MAX_BYTES)))
    return False
