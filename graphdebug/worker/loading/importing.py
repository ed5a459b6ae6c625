"""Imports a target's module the way its author would have."""

import ast
import importlib
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation
from graphdebug.engines.support.sources import adopt, is_users
from graphdebug.worker.loading.import_guard import ScriptStarted
from graphdebug.worker.loading.notebooks import is_exported, notebook_globals

_SAMPLES = "sample_graphs"


class _SiblingFinder:
    """An import finder for the modules beside a script. It is tried last.

    On `sys.path`, even at its end, `agent/agent.py` would hide a folder `agent` with no __init__.
    """

    def __init__(self, folder: Path) -> None:
        self._path = [str(folder)]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._path) if path is None else None


def base_of(location: GraphLocation, beside: str = "") -> Path | None:
    """Returns the folder from which a target's file is imported, or None for a module.

    `beside` is a file that is loaded too, and must know the target's package by the same name.
    """
    if not location.file:
        return None
    file = Path(location.file)
    return _root_used_by(beside, file, location) or _import_root(file, location)


def set_up_path(location: GraphLocation, base: Path | None) -> None:
    """Lets the target's imports be found, from `base` for a file. A second call is harmless."""
    sys.path[:0] = [path for path in location.import_paths if path not in sys.path]
    if base:
        if str(base) not in sys.path:
            sys.path.insert(0, str(base))
        sys.meta_path.append(_SiblingFinder(Path(location.file).resolve().parent))
        return
    top = location.module.partition(".")[0]
    if top == _SAMPLES and (samples := str(Path(__file__).parents[3])) not in sys.path:
        sys.path.append(samples)
    package = importlib.util.find_spec(top)
    if package and package.has_location and package.origin and not is_users(package.origin):
        adopt(os.path.dirname(package.origin) if package.parent else package.origin)


def spec_of_target(location: GraphLocation, beside: str = "") -> ModuleSpec:
    """Sets up the path for a target's imports, and returns its module's spec."""
    base = base_of(location, beside)
    set_up_path(location, base)
    return _spec_of_file(Path(location.file), base) if base else _spec_of(location)


def import_target(
    location: GraphLocation, notify: Callable[[str], None], beside: str = ""
) -> tuple[ModuleType, ScriptStarted | None]:
    """Returns the module, and the exception that ended its import early if it is a script."""
    spec = spec_of_target(location, beside)
    if spec.name in sys.modules:
        # Its package has imported it already.
        return sys.modules[spec.name], None
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.argv[:] = [spec.origin or spec.name]
    if location.file and is_exported(Path(location.file).read_bytes()):
        vars(module).update(notebook_globals(notify))
    package, _, name = spec.name.rpartition(".")
    try:
        spec.loader.exec_module(module)
    except ScriptStarted as script:
        return module, script
    finally:
        if package in sys.modules:
            vars(sys.modules[package]).setdefault(name, module)
    return module, None


def _spec_of(location: GraphLocation) -> ModuleSpec:
    package = importlib.util.find_spec(location.module.partition(".")[0])
    try:
        spec = package and importlib.util.find_spec(location.module)
    except ModuleNotFoundError as error:
        if not f"{location.module}.".startswith(f"{error.name}."):
            raise
        spec = None
    if not spec or not spec.loader:
        raise UsageError(
            f"there is no file, sample or module named {location.module}. Give a sample (approval,"
            " bank or external_tool), file.py, package.module or a project's folder"
        )
    return spec


def _spec_of_file(file: Path, base: Path) -> ModuleSpec:
    *packages, stem = file.relative_to(base).with_suffix("").parts
    name = ".".join(packages if stem == "__init__" else [*packages, stem.replace(".", "_")])
    if packages and stem != "__init__":
        importlib.import_module(".".join(packages))
    if name in sys.stdlib_module_names or (
        name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(file)
    ):
        name = f"_{name}_graph"
    spec = importlib.util.spec_from_file_location(
        name, file, loader=SourceFileLoader(name, str(file))
    )
    assert spec
    return spec


def _root_used_by(other: str, file: Path, location: GraphLocation) -> Path | None:
    """Returns the folder from which the file `other` imports the package of `file`, if it does."""
    packages = {name.partition(".")[0] for name in _imported_modules(Path(other))} if other else ()
    roots = (root for root in file.parents[1:] if str(root) in location.import_paths)
    return next((root for root in roots if file.relative_to(root).parts[0] in packages), None)


def _import_root(file: Path, location: GraphLocation) -> Path:
    """Returns the folder from which `file` has the dotted name that its own imports expect."""
    base = file.parent
    while (base / "__init__.py").is_file() and "." not in base.name and base != base.parent:
        base = base.parent
    imported = _imported_modules(file)
    depth = max((len(name) - len(name.lstrip(".")) for name in imported), default=0)
    while len(file.relative_to(base).parts) <= depth and base != base.parent:
        base = base.parent
    # Other modules may know it by a longer name, and two copies would make two of each class.
    for root in reversed(base.parents):
        package = file.relative_to(root).parts[0]
        is_listed = str(root) in location.import_paths
        if is_listed and package in imported:
            return root
        if (is_listed or root.is_relative_to(location.root)) and any(
            name.startswith(f"{package}.") and _is_in(root, name) for name in imported
        ):
            return root
    return base


def _imported_modules(file: Path) -> list[str]:
    """Returns the modules that `file` imports. A relative one keeps its leading dots."""
    if file.suffix.lower() == ".ipynb":
        return []
    with warnings.catch_warnings(action="ignore"):  # The import itself gives any warning.
        tree = ast.parse(file.read_bytes(), str(file))
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules.append("." * node.level + (node.module or ""))
    return modules


def _is_in(root: Path, module: str) -> bool:
    path = root.joinpath(*module.split("."))
    return path.is_dir() or os.path.isfile(f"{path}.py")
