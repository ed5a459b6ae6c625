import pytest

from graphdebug.debugger.explore import Explorer, ExtraAnswers, Limits
from graphdebug.debugger.parsing.inputs import input_for


@pytest.fixture
def explore(open_session):
    async def explore(target, given=None, tries=(), options=None, **limits):
        session = await open_session(target, options)
        graph = await session.load()
        explorer = Explorer(session, graph, Limits(**limits), ExtraAnswers(tries, graph))
        await session.start(given or input_for(graph, None))
        return await explorer.run()

    return explore
