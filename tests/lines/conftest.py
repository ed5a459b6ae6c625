import pytest

from graphdebug.debugger.lines.rerun import LineRerunner
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.session.listener import Listener
from tests.lines.graphs import one_node


@pytest.fixture
async def rerunner(store):
    async with LineRerunner(store, Listener(), Overrides()) as opened:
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
