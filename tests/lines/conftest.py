import pytest

from tests.lines.graphs import one_node
from tests.support.controllers import line_rerunner


@pytest.fixture
async def rerunner(store):
    async with line_rerunner(store) as opened:
        yield opened


@pytest.fixture
def lines_of(project, open_controller, rerunner):
    """Runs a graph whose one node is `work`, and returns the lines of that step."""

    async def run(source, given=None):
        project.write("flow.py", one_node(source))
        live = await open_controller("flow.py")
        await live.start(given or {})
        await live.run()
        return await rerunner.run(live.ref, 1)

    return run
