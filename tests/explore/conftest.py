import pytest

from graphdebug.debugger.explore import Explorer, ExtraAnswers, Limits


@pytest.fixture
def explore(open_controller):
    async def explore(target, given=None, tries=(), options=None, **limits):
        controller = await open_controller(target, options)
        graph = await controller.load()
        explorer = Explorer(controller, graph, Limits(**limits), ExtraAnswers(tries, graph))
        await controller.start(given or None)
        return await explorer.run()

    return explore
