import pytest

from graphdebug.debugger.explore import Explorer, ExtraAnswers, Limits
from tests.support.policies import options_with


@pytest.fixture
def explore(open_controller):
    async def explore(target, given=None, tries=(), options=None, **limits):
        controller = await open_controller(
            target, options or options_with(branch="rerun", yes=True)
        )
        graph = await controller.load()
        explorer = Explorer(controller, graph, Limits(**limits), ExtraAnswers(tries, graph))
        await controller.start(given or None)
        return await explorer.run()

    return explore
