"""Acts on a module when the user's code imports it, without importing it ourselves."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType


class _ImportWatcher:
    def __init__(self) -> None:
        self.actions: dict[str, list[Callable[[ModuleType], None]]] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        actions = self.actions.pop(name, None)
        if not actions:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            # A library may only be asking whether the module is there, and import it later.
            self.actions[name] = actions
        if not (spec and spec.loader):
            return None
        execute = spec.loader.exec_module

        def execute_then_act(module: ModuleType) -> None:
            execute(module)
            for action in self.actions.pop(name, ()):
                action(module)

        spec.loader.exec_module = execute_then_act  # type: ignore[method-assign]
        return spec


_watcher = _ImportWatcher()


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    _watcher.actions.setdefault(name, []).append(action)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
