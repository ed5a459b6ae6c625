"""Reads threads from the databases of LangGraph's SQLite and PostgreSQL savers."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

from graphdebug.core.saved_threads import Page
from graphdebug.engines.langgraph.importing.database import Database
from graphdebug.engines.langgraph.importing.listing import page_of
from graphdebug.engines.langgraph.importing.player import Playback
from graphdebug.engines.langgraph.importing.postgres import open_postgres
from graphdebug.engines.langgraph.importing.sqlite import open_sqlite
from graphdebug.engines.langgraph.importing.thread import SavedThread
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.saved_threads import Copied


class SavedThreads:
    def __init__(self, address: str, structure: Structure) -> None:
        self._address, self._structure = address, structure

    def page(self, skip: int, size: int) -> Page:
        with self._open() as database:
            return page_of(database, self._structure.graphs[""], skip, size)

    def copy(self, thread: str, keep: Callable[[Copied], None]) -> None:
        with self._open() as database:
            Playback(SavedThread(database, thread), self._structure, keep).play()

    def _open(self) -> AbstractContextManager[Database]:
        return (open_sqlite if os.path.isabs(self._address) else open_postgres)(self._address)
