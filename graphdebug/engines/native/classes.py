"""Names a class in a snapshot, and finds it again in another process."""

import contextlib
import functools
import importlib
from typing import Any

from graphdebug.core.errors import UsageError


class Classes:
    def __init__(self) -> None:
        self._known: dict[str, type] = {}

    def name(self, kind: type) -> str:
        name = _name_of(kind)
        self._known[name] = kind
        return name

    def find(self, name: str) -> Any:
        if name not in self._known:
            found = _by_import(name) or _by_search(name)
            if found is None:
                raise UsageError(
                    f"the stored state holds a {name.replace(':', '.')}, which the code no longer"
                    " has. Bring that class back, or start a new run"
                )
            self._known[name] = found
        return self._known[name]


def _name_of(kind: type) -> str:
    return f"{getattr(kind, '__module__', '')}:{kind.__qualname__}"


def _by_import(name: str) -> type | None:
    module, _, path = name.partition(":")
    with contextlib.suppress(ImportError, AttributeError):
        found: object = functools.reduce(getattr, path.split("."), importlib.import_module(module))
        return found if isinstance(found, type) else None
    return None


def _by_search(name: str) -> type | None:
    """Finds a class that has no importable name: a local class, or a parametrised generic."""
    seen: set[int] = set()
    classes: list[type] = [object]
    while classes:
        kind = classes.pop()
        if _name_of(kind) == name:
            return kind
        children: list[type] = type.__subclasses__(kind)
        below = [child for child in children if id(child) not in seen]
        seen.update(map(id, below))
        classes += below
    return None
