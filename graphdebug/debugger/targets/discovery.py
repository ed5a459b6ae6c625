"""Finds the graphs in a folder by reading its files. Nothing is imported."""

import contextlib
import os
import re
from pathlib import Path

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.errors import UsageError
from graphdebug.debugger.targets.manifest import MANIFEST, read_manifest

_ANY_ENGINE = "|".join(spec.file_pattern for spec in ENGINE_SPECS)
_MAKES_A_GRAPH = re.compile(rf"^[^#\n]*({_ANY_ENGINE})".encode(), re.MULTILINE)
_SKIPPED = {"node_modules", "site-packages", "__pycache__", "build", "dist", "venv", "tests"}
_MAX_FILES = 3_000
_MAX_DEPTH = 5
_MAX_BYTES = 500_000


def find_targets(folder: Path) -> list[str]:
    """Targets relative to `folder`, those of manifests first. It may take a moment."""
    listed, files, seen = [], [], 0
    for parent, folders, names in os.walk(folder):
        here = Path(parent).relative_to(folder)
        seen += 1 + len(names)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED)
        if len(here.parts) >= _MAX_DEPTH or "pyvenv.cfg" in names:
            folders.clear()
        if MANIFEST in names:
            listed += _listed(folder, here / MANIFEST)
        files += [str(here / name) for name in sorted(names) if _has_graph(Path(parent, name))]
        if seen > _MAX_FILES:
            break
    return listed + files


def _listed(folder: Path, manifest: Path) -> list[str]:
    try:
        return [f"{manifest}:{name}" for name in read_manifest(folder / manifest).graphs]
    except UsageError:
        # Opening it says what is wrong.
        return [str(manifest)]


def _has_graph(file: Path) -> bool:
    if file.suffix == ".py" and not file.name.startswith("test_") and os.path.isfile(file):
        with contextlib.suppress(OSError), file.open("rb") as source:
            return bool(_MAKES_A_GRAPH.search(source.read(_MAX_BYTES)))
    return False
