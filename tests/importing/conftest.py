import contextlib
import importlib.util
import sqlite3
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from graphdebug.debugger.options import Overrides
from graphdebug.debugger.session.importing import import_thread
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.launches import new_launch
from tests.importing.service import FOLDER
from tests.support.policies import options_with


@pytest.fixture
def source(tmp_path) -> Path:
    """The service's SQLite file, in a folder of its own."""
    (tmp_path / "service").mkdir()
    return tmp_path / "service" / "checkpoints.db"


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.setenv("CASE_TRACE", str(tmp_path / "trace"))
    return tmp_path / "trace"


@pytest.fixture
def load_case(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


@pytest.fixture
def deploy(project, source, monkeypatch):
    """Writes flow.py, and gives its graph with a saver on `source`, which stays in use."""
    with contextlib.closing(sqlite3.connect(source, check_same_thread=False)) as connection:

        def deployed(text: str, **options):
            # The service knows its module by another name than the debugger will.
            spec = importlib.util.spec_from_file_location("app", project.write("flow.py", text))
            module = importlib.util.module_from_spec(spec)
            monkeypatch.setitem(sys.modules, "app", module)
            spec.loader.exec_module(module)
            return module.graph.copy({"checkpointer": SqliteSaver(connection, **options)})

        yield deployed


@pytest.fixture
def imported(project, store, source, open_controller):
    """Imports a thread, and returns a controller at its tip."""

    async def importer(thread: str, target: str = "flow.py", database: str = str(source)):
        launch = new_launch(target, Overrides(), project.folder)
        return await open_controller(
            await import_thread(
                store, launch, database, thread, options_with(branch="rerun"), Listener()
            )
        )

    return importer
