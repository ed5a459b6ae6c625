import pytest

from tests.support.mock_openai import KEY, MODEL


@pytest.fixture
def model(mock_model, monkeypatch):
    """The mock, under the names that tRPC-Agent's programs read."""
    for name, value in {"API_KEY": KEY, "BASE_URL": mock_model.url, "MODEL_NAME": MODEL}.items():
        monkeypatch.setenv(f"TRPC_AGENT_{name}", value)
    return mock_model
