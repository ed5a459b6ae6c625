import pytest


@pytest.fixture
def payments(project):
    """Returns a function that counts the lines of the ledger."""
    ledger = project.folder / "ledger.txt"
    return lambda: len(ledger.read_text().splitlines()) if ledger.exists() else 0
