import pytest
import pytest_asyncio

from tests.contract.bench import Watch
from tests.contract.loops.bench import DESKS, LoopBench
from tests.contract.loops.model import MockModel
from tests.support.controllers import controller_with_database
from tests.support.policies import options_with

ENGINES = ["openai-agents", "pydantic-ai", "genkit"]


@pytest.fixture(scope="module")
def model():
    with MockModel() as mock:
        yield mock


@pytest_asyncio.fixture(
    scope="module",
    loop_scope="session",
    params=[pytest.param(name, marks=pytest.mark.long) for name in ENGINES],
)
async def shared_bench(request, tmp_path_factory):
    folder, watch = tmp_path_factory.mktemp(request.param), Watch()
    target = DESKS / f"on_{request.param.replace('-', '_')}.py"
    context = {"customer": "ada"}
    if request.param == "genkit":
        context = {"state": {**context, "seen": []}}
    async with controller_with_database(
        folder / "runs.db", target, options_with(yes=True), watch, folder=folder, context=context
    ) as controller:
        yield LoopBench(request.param, folder, controller, watch)


@pytest.fixture
def bench(shared_bench, model, monkeypatch, clean_environment) -> LoopBench:
    for name, value in {**model.environment, "CONTRACT_FOLDER": shared_bench.folder}.items():
        monkeypatch.setenv(name, str(value))
    shared_bench.model = model
    shared_bench.fault("")
    for name in ("trace", "ledger"):
        (shared_bench.folder / name).write_text("")
    model.forget()
    return shared_bench
