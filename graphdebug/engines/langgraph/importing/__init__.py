"""Reads threads from LangGraph's SQLite and PostgreSQL savers, and from its server."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

from graphdebug.core.saved_threads import ThreadFilter, ThreadPage
from graphdebug.engines.base import ImportedCheckpoint
from graphdebug.engines.langgraph.importing.database import ThreadSource
from graphdebug.engines.langgraph.importing.player import ThreadPlayer
from graphdebug.engines.langgraph.importing.savers import open_postgres, open_sqlite
from graphdebug.engines.langgraph.importing.thread import SavedThread
from graphdebug.engines.langgraph.structure import Structure


class SavedThreads:
    def __init__(self, address: str, headers: dict[str, str], structure: Structure) -> None:
        self._address, self._headers, self._structure = address, headers, structure

    def page(self, skip: int, size: int, wanted: ThreadFilter) -> ThreadPage:
        with self._open() as database:
            return database.page(self._structure.graphs[""], skip, size, wanted)

    def copy(self, thread: str, keep: Callable[[ImportedCheckpoint], None]) -> None:
        with self._open() as database:
            ThreadPlayer(SavedThread(database, thread), self._structure, keep).play()

    def _open(self) -> AbstractContextManager[ThreadSource]:
        if self._address.startswith(("http://", "https://")):
            from graphdebug.engines.langgraph.importing.server_api import open_server

            return open_server(self._address, self._headers)
        if os.path.isabs(self._address):
            return open_sqlite(self._address)
        return open_postgres(self._address)
