import pytest

from tests.langgraph_engine.cases import straight
from tests.langgraph_engine.flows import write_flow


@pytest.fixture
def run_flow(project, open_controller):
    """Writes a graph, and runs it to its first question or its end."""

    async def run_flow(source, given=None, **options):
        controller = await open_controller(write_flow(project, source), **options)
        await controller.start({"log": []} if given is None else given)
        await straight(controller)
        return controller

    return run_flow
