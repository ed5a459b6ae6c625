"""An agent node is one step, but a breakpoint still stops before its tool."""

from pathlib import Path

import pytest

from graphdebug.debugger.options import Overrides
from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.session.breakpoints import Breakpoint, Breakpoints
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store
from tests.support.mock_openai import call

pytestmark = pytest.mark.long

OFFICE = Path(__file__).parent / "graphs" / "office.py"


@pytest.mark.wide
async def test_a_breakpoint_and_a_replay_pay_for_no_call_twice(project, model):
    model.script("Drafted.", call("stock", item="pens"), "Seven.")
    launch = new_launch(str(OFFICE), Overrides(), project.folder)
    async with await Store.open(project.database) as store, Controller(store, launch) as controller:
        controller.breakpoints = Breakpoints(store, "office", [Breakpoint("tool", "stock")])
        await controller.start("draft it")
        await controller.run()
        await controller.answer(controller.waiting().id, {"who": "ada"})
        stop = await controller.run()
        assert (stop.reason, controller.head.checkpoint.held.tool) == ("breakpoint", "stock")
        assert len(model.requests) == 2
        assert (await controller.run()).reason == "done"
        assert len(model.requests) == 3

        controller.breakpoints = None
        step, _ = await find_decision(controller.history, 1, 1)
        await controller.seek(1, step, fork=True)
        await controller.answer(controller.waiting().id, {"who": "ada"})
        assert (await controller.run()).reason == "done"
        assert len(model.requests) == 3
