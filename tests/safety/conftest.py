import shutil

import pytest

from tests.support.commands import CASES


@pytest.fixture
def case(project):
    """Copies one of the programs in `cases/faults` into the project, and returns its name."""

    def case(name: str) -> str:
        shutil.copy(CASES / "faults" / name, project.folder)
        return name

    return case


@pytest.fixture
def payments(project):
    """Returns a function that counts the lines of the ledger."""
    ledger = project.folder / "ledger.txt"
    return lambda: len(ledger.read_text().splitlines()) if ledger.exists() else 0
