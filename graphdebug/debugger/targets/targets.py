"""Resolves a TARGET to its graph's location and the environment that it runs in."""

import dataclasses
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation
from graphdebug.core.text import listing
from graphdebug.debugger.targets.discovery import SAMPLES, find_targets
from graphdebug.debugger.targets.manifest import MANIFEST, read_manifest

_PROJECT_MARKS = (MANIFEST, "pyproject.toml", ".git")
_ENTRY_FILES = ("agent/agent.py", "agent.py", "graph.py")
_MODULE_NAME = r"\w+(\.\w+)*"
_MAX_LISTED = 8
_JAVASCRIPT = (".ts", ".mts", ".cts", ".js", ".mjs", ".cjs")


@dataclass(frozen=True, slots=True)
class Target:
    location: GraphLocation
    folder: Path
    """The graph's working folder."""
    env: dict[str, str] = field(default_factory=dict)
    is_sample: bool = False
    notices: tuple[str, ...] = ()
    """What the user should hear each time that it is loaded."""

    @property
    def nearby_env(self) -> str:
        """The nearest `.env`, or "". It is loaded only if something names it."""
        own = self.folder / ".env"
        return self.location.nearest(".env") or (str(own) if os.path.isfile(own) else "")


def resolve_target(text: str, folder: Path) -> Target:
    if text in SAMPLES:
        location = GraphLocation(str(folder), module=f"sample_graphs.{text}", name="graph")
        return Target(location, folder, is_sample=True)
    where, name = _split(text, folder)
    path = path_from(folder, where)
    if os.path.isfile(path / MANIFEST):
        return _from_manifest(path / MANIFEST, name)
    if os.path.isfile(path):
        if path.suffix.lower() == ".json":
            return _from_manifest(path, name)
        return _of_file(path, name, folder)
    if entry := next((path / file for file in _ENTRY_FILES if os.path.isfile(path / file)), None):
        return _of_file(entry, name, folder)
    if os.path.isdir(path) and not (path / "__init__.py").exists():
        return resolve_target(f"{_only_target_in(path, where)}:{name}", folder)
    is_module = re.fullmatch(_MODULE_NAME, where)
    if not is_module or where.lower().endswith((".py", ".ipynb", ".json")):
        raise UsageError(f"there is no file {where} in {folder}. Check the path")
    paths = _import_paths(folder, project_root(folder))
    return Target(GraphLocation(str(folder), module=where, name=name, import_paths=paths), folder)


def path_from(folder: Path, text: str) -> Path:
    """Returns a typed path as an absolute one that can be compared with the working folder.

    The system spells that folder without links, where a shell's $PWD, or /tmp on macOS, has some.
    """
    path = Path(os.path.abspath(folder / os.path.expanduser(text)))
    if path.is_relative_to(folder):
        return path
    return path.resolve() if os.path.isdir(path) else Path(os.path.realpath(path.parent), path.name)


def _split(text: str, folder: Path) -> tuple[str, str]:
    """Splits a target into its path and its graph's name. Either may hold a colon."""
    for match in re.finditer(":|$", text):
        if os.path.exists(folder / os.path.expanduser(text[: match.start()])):
            return text[: match.start()], text[match.end() :]
    where, _, name = text.partition(":")
    return where, name


def _only_target_in(path: Path, where: str) -> str:
    """Returns the one manifest or graph in or below a folder. Raises UsageError otherwise."""
    found = [os.path.join(where, each) for each in find_targets(path)]
    manifests = {each.partition(MANIFEST)[0] + MANIFEST for each in found if MANIFEST in each}
    if len(likeliest := list(manifests) or found) == 1:
        return likeliest[0]
    if not found:
        raise UsageError(
            f"{where} has no {MANIFEST}, and no file that makes a graph."
            f" Name the graph's file, as in {os.path.join(where, 'flow.py')}"
        )
    more = f" and {len(found) - _MAX_LISTED} more" if len(found) > _MAX_LISTED else ""
    raise UsageError(
        f"{where} has several graphs. Pick one: {', '.join(found[:_MAX_LISTED])}{more}"
    )


def _of_file(file: Path, name: str, folder: Path) -> Target:
    if file.suffix.lower() not in (".py", ".ipynb", ""):
        raise UsageError(
            f"{file.name} is not a Python file. Name a .py file, a notebook or a {MANIFEST}"
        )
    root = project_root(file.parent)
    if not _is_project(root) and file.is_relative_to(folder):
        root = folder
    while (root / "__init__.py").exists() and not _is_project(root):
        root = root.parent
    location = GraphLocation(
        str(root),
        file=str(file),
        name=name,
        import_paths=_import_paths(root, folder),
        hosted=(root / MANIFEST).exists(),
    )
    # Jupyter starts a notebook's kernel in the notebook's folder.
    return Target(location, file.parent if location.is_notebook else folder)


def _from_manifest(path: Path, name: str) -> Target:
    manifest = read_manifest(path)
    names = list(manifest.graphs)
    if not name and len(names) > 1:
        raise UsageError(
            f"{path.name} has {len(names)} graphs: {', '.join(names)}."
            f" Pick one, as in {os.path.relpath(path)}:{names[0]}"
        )
    name = name or names[0]
    if name not in names:
        raise UsageError(f"{path.name} has no graph {name!r}. It has {listing(names)}")
    where, _, attribute = manifest.graphs[name].partition(":")
    root = path.parent
    paths = _import_paths(root, *manifest.dependencies)
    # A dependency that is itself a package is imported by its folder's name.
    packages = (each for each in manifest.dependencies if (each / "__init__.py").exists())
    paths += tuple(str(package.parent) for package in packages)
    env_files = [root / file for file in manifest.named_env_files or [".env"]]
    if manifest.env:
        env_files.append(path)
    location = GraphLocation(
        str(root),
        name=attribute,
        import_paths=paths,
        hosted=True,
        env_files=tuple(map(os.path.abspath, env_files)),
        manifest=manifest.settings,
        graph_id=name,
    )
    file = Path(os.path.abspath(root / where))
    if os.path.isfile(file) and file.suffix.lower() == ".py":
        location = dataclasses.replace(location, file=str(file))
    elif where.endswith(_JAVASCRIPT):
        raise UsageError(
            f"{name} is in {where}, and graphdebug runs only Python graphs. Name one of those"
        )
    elif re.fullmatch(_MODULE_NAME, where) and not where.endswith(".py"):
        location = dataclasses.replace(location, module=where)
    else:
        raise UsageError(
            f"{path.name} puts {name} in {where!r}, which is no Python file. Fix that path"
        )
    missing = [file for file in manifest.named_env_files if not (root / file).is_file()]
    notices = (f"{path.name} names the env file {file}, which does not exist" for file in missing)
    return Target(location, root, manifest.env, notices=tuple(notices))


def _import_paths(*folders: Path) -> tuple[str, ...]:
    paths = (path for folder in folders for path in (folder, folder / "src") if path.is_dir())
    return tuple(dict.fromkeys(map(str, paths)))


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS)


def project_root(folder: Path) -> Path:
    return next(filter(_is_project, (folder, *folder.parents)), folder)
