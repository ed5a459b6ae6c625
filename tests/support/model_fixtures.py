import pytest

from tests.support.mock_openai import MockOpenAI


@pytest.fixture
def mock_model(monkeypatch, clean_environment):
    """A running mock. Every graph that the test starts talks to it."""
    with MockOpenAI() as mock:
        for name, value in mock.environment.items():
            monkeypatch.setenv(name, value)
        yield mock
