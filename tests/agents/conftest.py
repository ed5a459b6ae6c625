import shutil
from pathlib import Path

import pytest

from tests.contract.loops.model import MockModel


@pytest.fixture
def model(monkeypatch, clean_environment, project):
    """A running mock, and a project that has this folder's programs."""
    shutil.copytree(Path(__file__).parent / "programs", project.folder, dirs_exist_ok=True)
    with MockModel() as mock:
        mock.forget()
        for name, value in mock.environment.items():
            monkeypatch.setenv(name, value)
        yield mock
