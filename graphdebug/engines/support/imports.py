"""Acts on a module when the user's code imports it, without importing it ourselves."""

import functools
import importlib.util
import itertools
import operator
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
_MARK = ModuleType("_graphdebug_libraries_end")


def mark_libraries_end() -> None:
    """Notes that no module loaded so far is the user's, apart from `__main__`."""
    sys.modules.pop(_MARK.__name__, None)
    sys.modules[_MARK.__name__] = _MARK


def possible_users_modules() -> list[ModuleType]:
    """Returns the loaded modules, without the libraries that a template imported.

    Looking at those would make a fork copy their pages.
    """
    newest = reversed(sys.modules.values())
    # Another thread may be importing, so no Python code runs while the modules are read.
    modules = list(itertools.takewhile(functools.partial(operator.is_not, _MARK), newest))[::-1]
    return [sys.modules["__main__"], *modules] if _MARK.__name__ in sys.modules else modules


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    _watcher.actions.setdefault(name, []).append(action)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
