"""The globals that are rewound with no option: whatever steps change in the user's modules."""

import threading
from collections.abc import Callable, Iterable, Set
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from graphdebug.core.references import map_text
from graphdebug.core.secrets import names_credential
from graphdebug.core.values import Json, same
from graphdebug.engines.support.contents import (
    contents_of,
    is_users_module,
)
from graphdebug.worker.rewinding.changes import Changes
from graphdebug.worker.rewinding.loaded import LoadedObjects
from graphdebug.worker.rewinding.restoring import Restoring
from graphdebug.worker.rewinding.showing import Shown, shown
from graphdebug.worker.rewinding.table import Table


class FoundGlobals:
    def __init__(
        self, engine: object, context: object, conceal: Callable[[str, str], None]
    ) -> None:
        """`conceal` is given each credential in a table, with its name, before that is returned."""
        self.loaded = LoadedObjects(engine, context)
        self._changes, self._conceal = Changes(self.loaded), conceal
        self._lock = threading.RLock()
        self._table: Table = {}
        self.shown = Shown({}, [])
        """As of the last `capture`."""
        self._concealed: set[str] = set()
        self._watch_imports()

    @property
    def not_rewound(self) -> list[str]:
        return self.loaded.libraries + self._changes.left_alone

    def capture(self) -> Table:
        with self._lock:
            table, old = self._changes.capture(), self._table
            if table is not old:
                self._table, self.shown = table, shown(self._changes)
                for address, entry in table.items():
                    if entry is not old.get(address):
                        self._conceal_in(self.object_at(address), entry)
                imported = [{path[-1]: value} for path, value in self.shown.imported]
                map_text([self.shown.now, imported], self._note_member)
            return table

    def restore(self, table: Table) -> None:
        """Raises UsageError if that can't be done exactly."""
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
            for name, member in members.items() if type(members) is dict else ():
                if type(member) is str and type(name) is str:
                    self._note_member(member, name)

    def _note_member(self, text: str, name: str) -> str:
        # Ordinary records have a `key` too.
        if name.lower() != "key" and text not in self._concealed and names_credential(name):
            self._concealed.add(text)
            self._conceal(name, text)
        return text
