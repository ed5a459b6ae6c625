import contextlib

import pytest

from graphdebug.debugger.session.controller import Activity
from tests.contract.bench import input_of
from tests.support.controllers import break_at
from tests.support.mock_openai import call

pytestmark = pytest.mark.asyncio(loop_scope="session")


@contextlib.contextmanager
def breakpoint_set(bench, kind: str, subject: str, enabled: bool = True):
    controller = bench.controller
    break_at(controller, kind, subject, enabled=enabled)
    try:
        yield
    finally:
        controller.breakpoints = None


async def run_with_breakpoint(bench, *point, **options):
    with breakpoint_set(bench, *point, **options):
        return await bench.controller.run()


@pytest.mark.parametrize(
    ("kind", "subject", "amounts"),
    [
        ("node", "count", [0, 1, 2]),
        ("condition", "amount == 2", [2]),
        ("change", "amount", [1, 2]),
    ],
)
async def test_where_a_loop_stops(bench, kind, subject, amounts):
    await bench.begin("loop", amount=0)
    seen = []
    while (await run_with_breakpoint(bench, kind, subject)).reason == "breakpoint":
        seen.append(bench.state["amount"])
    assert (seen, bench.at.status, bench.state["amount"]) == (amounts, "done", 3)


async def test_a_node_has_not_started_at_its_breakpoint(bench):
    await bench.begin("order")
    halt = await run_with_breakpoint(bench, "node", "gate")
    assert (halt.detail, bench.ran()) == ("breakpoint before gate", ["intake", "price"])
    assert (await run_with_breakpoint(bench, "node", "gate")).reason == "paused"


async def test_one_that_is_off_stops_nothing(bench):
    await bench.begin("loop", amount=0)
    assert (await run_with_breakpoint(bench, "node", "count", enabled=False)).reason == "done"


async def test_a_condition_that_raises_stops_the_run(bench):
    await bench.begin("loop", amount=0)
    halt = await run_with_breakpoint(bench, "condition", "1 / amount")
    assert (halt.reason, "ZeroDivisionError" in halt.detail) == ("breakpoint", True)


async def test_a_tool_stops_before_its_call(bench, model):
    model.script(call("look_up", item="pens"), "Seven.")
    await bench.begin("agent")
    halt = await run_with_breakpoint(bench, "tool", "look_up")
    assert (halt.reason, bench.ran()) == ("breakpoint", ["intake"])
    assert (await run_with_breakpoint(bench, "tool", "look_up")).reason == "done"
    assert (bench.ran(), len(model.requests)) == (["look_up"], 2)


async def test_each_call_of_a_tool_stops_and_nothing_is_made_twice(bench, model):
    model.script(call("look_up", item="ink"), call("look_up", item="nibs"), "Seven each.")
    await bench.begin("agent")
    stops = []
    for _ in range(3):
        halt = await run_with_breakpoint(bench, "tool", "look_up")
        stops.append((halt.reason, bench.ran(), len(model.requests)))
    assert stops == [
        ("breakpoint", ["intake"], 1),
        ("breakpoint", ["look_up"], 2),
        ("done", ["look_up"], 3),
    ]


async def test_a_new_turn_stops_before_its_first_node(bench):
    await bench.run("")
    with breakpoint_set(bench, "node", "intake"):
        async with bench.controller.operation(Activity.RUNNING):
            await bench.controller.start(input_of("order"))
            bench.ran()
            stop = await bench.controller.run()
    assert (stop.detail, bench.ran()) == ("breakpoint before intake", [])
