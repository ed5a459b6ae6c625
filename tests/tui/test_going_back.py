"""Going back from the middle of a step, while tasks wait on threads."""

import pytest

from tests.langgraph_engine.flows import write_flow
from tests.langgraph_engine.test_abandoning import WAITING_THREADS
from tests.support.screen import using


@pytest.mark.wide
async def test_stepping_again_while_threads_wait_for_tasks(project):
    async with using(write_flow(project, WAITING_THREADS), input="{}") as user:
        await user.see("stopped before")
        await user.do("s", "fetch", "step 1")
        for branch in (2, 3):
            await user.do("[", "step 0")
            await user.do("s", "y ")
            await user.do("y", f"1.{branch}", "step 1")
            assert "Abandoned" not in user.screen
        await user.do("c", "done", gone=["Abandoned", "Traceback"])
