import os
import subprocess
import sys
import tempfile

import pytest

from graphdebug.debugger.export import Exporter
from tests.explore.conftest import explore

__all__ = ["explore"]


@pytest.fixture
def export(project, store):
    async def export(*refs, file="test_flow.py", **options):
        exporter = await Exporter.prepare(store, refs, project.folder / file, **options)
        return await exporter.run()

    return export


@pytest.fixture
def tool(project):
    """Runs pytest or ruff in a folder, as someone with no key and no model would."""

    def tool(*words, folder=project.folder, status=0):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")}
        done = subprocess.run(
            [sys.executable, "-m", *words],
            cwd=folder,
            env=environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return tool


@pytest.fixture(autouse=True)
def failed_runs_stay_in_the_project(project, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(project.folder))
