import pytest
import pytest_asyncio

from tests.contract.bench import GRAPHS, Bench, Watch
from tests.support.controllers import controller_with_database
from tests.support.mock_openai import MockOpenAI
from tests.support.policies import options_with

ENGINES = ["native", "langgraph", pytest.param("trpc", marks=pytest.mark.wide)]


@pytest.fixture(scope="package")
def model():
    with MockOpenAI() as mock:
        yield mock


@pytest_asyncio.fixture(scope="package", loop_scope="session", params=ENGINES)
async def shared_bench(request, tmp_path_factory):
    folder, watch = tmp_path_factory.mktemp(request.param), Watch()
    target = GRAPHS / f"on_{request.param}.py"
    async with controller_with_database(
        folder / "runs.db", target, options_with(yes=True), watch, folder=folder
    ) as controller:
        yield Bench(request.param, folder, controller, watch)


@pytest.fixture
def bench(shared_bench, model, monkeypatch, clean_environment) -> Bench:
    for name, value in {**model.environment, "CONTRACT_FOLDER": shared_bench.folder}.items():
        monkeypatch.setenv(name, str(value))
    shared_bench.fault("")
    (shared_bench.folder / "trace").write_text("")
    model.requests.clear()
    return shared_bench
