"""The globals that are rewound with no option: whatever steps change in the user's modules."""

import threading
from collections.abc import Callable, Iterable, Set
from importlib.machinery import SourceFileLoader
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.paths import MISSING, with_default
from graphdebug.core.references import map_text
from graphdebug.core.secrets import names_credential
from graphdebug.core.values import ATOMS, Json, same
from graphdebug.engines.support.contents import (
    Contents,
    contents_of,
    is_mutable_data,
    is_users_module,
)
from graphdebug.engines.support.plain import is_message, plain
from graphdebug.worker.rewinding.changes import Changes
from graphdebug.worker.rewinding.loaded import LoadedObjects, is_value
from graphdebug.worker.rewinding.restoring import Restoring
from graphdebug.worker.rewinding.table import Table, TooLarge

_MAX_SHOWN = 5_000
"""The most values that a global may hold and still be shown."""


class _Shown(NamedTuple):
    now: dict[str, Json]
    """The changed globals, by module and then by name."""
    imported: list[Json]
    """The path and the imported value of each of them that the import had made."""


class FoundGlobals:
    """Captures the changed globals as a table, and restores them from one."""

    def __init__(
        self, engine: object, context: object, conceal: Callable[[str, str], None]
    ) -> None:
        """`conceal` gets each credential's name and value, before a table with it is returned."""
        self.loaded = LoadedObjects(engine, context)
        self._changes = Changes(self.loaded)
        self._conceal = conceal
        self._lock = threading.RLock()
        self._table: Table = {}
        self.shown = _Shown({}, [])
        """The changed globals as they are shown, as of the last `capture`."""
        self._concealed: set[str] = set()
        self._watch_imports()

    @property
    def not_rewound(self) -> list[str]:
        return self.loaded.libraries + self._changes.left_alone

    def capture(self) -> Table:
        with self._lock:
            table, old = self._changes.capture(), self._table
            if table is not old:
                self._table = table
                self.shown = _shown_globals(self._changes)
                for address, entry in table.items():
                    if entry is not old.get(address):
                        self._conceal_in(self.object_at(address), entry)
                imported = [{path[-1]: value} for path, value in self.shown.imported]
                map_text([self.shown.now, imported], self._note_member)
            return table

    def restore(self, table: Table) -> None:
        """Makes the globals as `table` says. Raises UsageError if that can't be done exactly."""
        with self._lock:
            if not same(self._changes.capture(), table):
                Restoring(self._changes, table).run()

    def addresses(self) -> Callable[[object], str | None]:
        """Implements `sharing.UsersGlobals`."""
        self.capture()
        return self._changes.address_of

    def held_among(self, ids: Set[int]) -> set[int]:
        return self._changes.held_among(ids)

    def object_at(self, address: str) -> Any:
        return self._changes.made.get(address, self.loaded.objects.get(address))

    def _watch_imports(self) -> None:
        run = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            run(loader, module)
            if is_users_module(module):
                with self._lock:
                    self._changes.add_module(module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def _conceal_in(self, value: object, entry: Json) -> None:
        parts: Iterable[Any] = ()
        if "class" in entry:
            parts = contents_of(value)
        elif "$" not in entry:
            parts = (self._changes.difference(value, part).changed for part in entry)
        for members in parts:
            if type(members) is not dict:
                continue
            for name, member in members.items():
                if type(member) is str and type(name) is str:
                    self._note_member(member, name)

    def _note_member(self, text: str, name: str) -> str:
        # Ordinary records have a `key` too.
        if name.lower() != "key" and text not in self._concealed and names_credential(name):
            self._concealed.add(text)
            self._conceal(name, text)
        return text


def _shown_globals(changes: Changes) -> _Shown:
    def as_imported(value: object) -> Contents:
        return changes.loaded.contents.get(id(value)) or contents_of(value)

    now: dict[str, Json] = {}
    imported = []
    for path, (old, new) in sorted(_changed_variables(changes).items()):
        if ".".join(path) not in changes.left_alone:
            now = with_default(now, path, _shown_value(new, contents_of))
            if old is not MISSING:
                imported.append([list(path), _shown_value(old, as_imported)])
    return _Shown(now, imported)


def _changed_variables(changes: Changes) -> dict[tuple[str, ...], tuple[Any, Any]]:
    """Returns each changed variable's object on import and its object now, by its path."""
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


def _shown_value(root: object, read: Callable[[Any], Contents]) -> Json:
    """Returns a global as `plain` shows it, with the user's objects opened by `read`.

    `read` may give an object's contents as they were on import, which `plain` alone can't see.
    """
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
