"""Each step of each LangGraph case ends as it did, when it runs again for its lines."""

import pytest

from tests.langgraph_engine.cases import EXPECTED, Trace, case_file, play, straight
from tests.support.controllers import steps_with_lines


@pytest.mark.long
@pytest.mark.sampled("functional", "nested", "send")
@pytest.mark.parametrize("name", EXPECTED)
async def test_every_step(name, project, open_controller, rerunner, monkeypatch):
    trace, case = Trace(project.folder, monkeypatch), EXPECTED[name]
    live = await open_controller(case_file(name))
    await live.start(case["input"])
    await straight(live)
    await play(live, case["scripts"][0]["answers"], trace, straight)
    lines = 0
    for checkpoint in await steps_with_lines(live):
        found = await rerunner.run(live.ref, checkpoint.step)
        assert found.difference == "", checkpoint
        lines += len(found.lines)
    assert lines and not trace.take()
