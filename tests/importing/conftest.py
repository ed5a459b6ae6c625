import contextlib
import importlib
import runpy
import sqlite3
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from graphdebug.debugger.importing import import_thread
from graphdebug.debugger.listener import Listener
from graphdebug.debugger.loading.launches import new_launch
from graphdebug.debugger.options import Overrides
from tests.importing.service import FOLDER


@pytest.fixture
def source(tmp_path) -> Path:
    """The service's SQLite file, in a folder of its own."""
    (tmp_path / "service").mkdir()
    return tmp_path / "service" / "checkpoints.db"


@pytest.fixture
def load_case(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


@pytest.fixture
def deploy(project, source):
    """Writes flow.py, and gives its graph with a saver on `source`, which stays in use."""
    with contextlib.closing(sqlite3.connect(source, check_same_thread=False)) as connection:

        def deployed(text: str, **options):
            names = runpy.run_path(str(project.write("flow.py", text)), run_name="__main__")
            return names["graph"].copy({"checkpointer": SqliteSaver(connection, **options)})

        yield deployed


@pytest.fixture
def imported(project, store, source, open_session):
    """Imports a thread, and gives a session at its tip."""

    async def importer(thread: str, target: str = "flow.py", database: str = str(source)):
        launch = new_launch(target, Overrides(), project.folder)
        return await open_session(await import_thread(store, launch, database, thread, Listener()))

    return importer
