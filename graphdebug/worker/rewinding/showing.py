"""Shows the globals that steps have changed, as plain JSON."""

from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.paths import MISSING, with_default
from graphdebug.core.values import ATOMS, Json
from graphdebug.engines.support.contents import Contents, contents_of, is_mutable_data
from graphdebug.engines.support.plain import is_message, plain
from graphdebug.worker.rewinding.changes import Changes
from graphdebug.worker.rewinding.loaded import is_value
from graphdebug.worker.rewinding.table import TooLarge

_MAX_SHOWN = 5_000
"""The values in a global that is shown."""


class Shown(NamedTuple):
    now: dict[str, Json]
    """By module and then by name."""
    imported: list[Json]
    """For each of those that there was then, its path and its value as it was imported."""


def shown(changes: Changes) -> Shown:
    def as_imported(value: object) -> Contents:
        return changes.loaded.contents.get(id(value)) or contents_of(value)

    now: dict[str, Json] = {}
    imported = []
    for path, (old, new) in sorted(_changed_variables(changes).items()):
        if ".".join(path) not in changes.left_alone:
            now = with_default(now, path, _plain(new, contents_of))
            imported += [] if old is MISSING else [[list(path), _plain(old, as_imported)]]
    return Shown(now, imported)


def _changed_variables(changes: Changes) -> dict[tuple[str, ...], tuple[Any, Any]]:
    """Returns the object that each had on import, and the one that it has now."""
    loaded = changes.loaded
    in_place, assigned = {}, {}
    for key, value in changes.changed.items():
        path = loaded.places[key].variable
        if issubclass(type(value), ModuleType | type | FunctionType):
            old = loaded.contents[key].attributes
            for name, new in changes.difference(value, "attributes").changed.items():
                assigned[*path, name] = old.get(name, MISSING), new
        else:
            root = loaded.objects.get(".".join(path))
            in_place[path] = root, root
    return in_place | assigned


def _plain(root: object, read: Callable[[Any], Contents]) -> Json:
    """As `plain`, but bounded, and with the attributes of the user's objects."""
    left = _MAX_SHOWN

    def opened(value: Any, parents: tuple[int, ...]) -> Any:
        nonlocal left
        kind, left = type(value), left - 1
        if left < 0:
            raise TooLarge
        if kind in ATOMS or is_message(value) or is_value(value):
            return value
        if kind is CellType:
            return opened(read(value).attributes.get("cell_contents"), parents)
        is_opened = is_mutable_data(kind) or issubclass(kind, tuple | frozenset)
        if not is_opened or id(value) in parents or len(parents) > MAX_DEPTH // 2:
            return f"<{value.__name__ if kind is FunctionType else kind.__name__}>"
        attributes, items = read(value)
        items = value if issubclass(kind, tuple | frozenset) else items
        if items is None:
            items = {name: each for name, each in attributes.items() if name[:2] != "__"}
        if type(items) is dict:
            return {key: opened(each, (*parents, id(value))) for key, each in items.items()}
        listed = [opened(each, (*parents, id(value))) for each in items]
        return sorted(listed, key=str) if isinstance(value, set | frozenset) else listed

    try:
        return plain(opened(root, ()))
    except TooLarge:
        return f"<over {_MAX_SHOWN:,} values>"
