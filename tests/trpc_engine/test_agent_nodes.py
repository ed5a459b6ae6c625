"""An agent node is one step, but a breakpoint still stops before its tool."""

from pathlib import Path

import pytest

from tests.support.controllers import back_to_decision, break_at
from tests.support.mock_openai import call
from tests.support.policies import options_with

pytestmark = pytest.mark.long

OFFICE = Path(__file__).parent / "graphs" / "office.py"


@pytest.mark.wide
async def test_a_breakpoint_and_a_replay_pay_for_no_call_twice(model, open_controller):
    model.script("Drafted.", call("stock", item="pens"), "Seven.")
    controller = await open_controller(OFFICE, options_with())
    break_at(controller, "tool", "stock")
    await controller.start("draft it")
    await controller.run()
    await controller.answer(controller.waiting().id, {"who": "ada"})
    stop = await controller.run()
    assert (stop.reason, controller.head.checkpoint.held.tool) == ("breakpoint", "stock")
    assert len(model.requests) == 2
    assert (await controller.run()).reason == "done"
    assert len(model.requests) == 3

    controller.breakpoints = None
    await back_to_decision(controller, 1)
    await controller.answer(controller.waiting().id, {"who": "ada"})
    assert (await controller.run()).reason == "done"
    assert len(model.requests) == 3
