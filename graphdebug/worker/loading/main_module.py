"""Compiles a script or a notebook as the module `__main__`."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from graphdebug.core.launch import GraphLocation, Script
from graphdebug.worker.loading.importing import spec_of_target
from graphdebug.worker.loading.notebooks import (
    compile_cells,
    compile_script,
    is_exported,
    notebook_globals,
    run_code,
)
from graphdebug.worker.loading.versions import SourceTracker

_MAIN = ModuleType("__main__")


def set_up_main(script: Script, path: str, *, is_in_package: bool) -> None:
    """Sets `__main__`, `sys.argv` and `sys.path` as Python does. A template may have done so."""
    if not is_in_package and sys.modules["__main__"] is not _MAIN:
        sys.path.insert(0, str(Path(path).resolve().parent))
    sys.modules["__main__"] = _MAIN
    _MAIN.__file__ = path
    sys.argv[:] = [path, *script.arguments]


class MainModule:
    def __init__(
        self,
        script: Script,
        location: GraphLocation,
        sources: SourceTracker,
        notify: Callable[[str], None],
    ) -> None:
        self.module = module = _MAIN
        # `python FILE` imports none of the packages around the file.
        spec = None if script.is_whole and location.file else spec_of_target(location)
        path = location.file
        if not path and spec:
            path = spec.origin or ""
        self.path = path
        if spec and spec.parent:
            module.__package__, module.__spec__ = spec.parent, spec
        set_up_main(script, path, is_in_package=bool(module.__package__ or not location.file))
        data = Path(path).read_bytes()
        if location.is_notebook or is_exported(data):
            vars(module).update(notebook_globals(notify))
        if location.is_notebook:
            cells = compile_cells(path, data, notify)
            sources.note_notebook(path, data, [cell.text for cell in cells])
            self._parts = [cell.code for cell in cells]
        else:
            sources.note_source(path, data)
            self._parts = [compile_script(data, path)]

    def run(self) -> None:
        for code in self._parts:
            run_code(code, vars(self.module))
