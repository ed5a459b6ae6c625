"""Twelve parallel workers that write, in sync and in async."""

import pytest

from tests.support.policies import options_with

FLOW = """
import operator, time
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

class All(TypedDict, total=False):
    done: Annotated[list, operator.add]

class One(All, total=False):
    n: int

def note(name):
    with open(name, "a") as file:
        file.write("x")

def draft(state):
    time.sleep(state["n"] % 4 * 0.01)
    note("drafts")
    time.sleep(state["n"] % 3 * 0.02)

def pay(state):
    if state["n"] == 3:
        note("early")
        if interrupt("Pay?") != "yes":
            return {"done": ["refused"]}
    note("payments")
    return {"done": [state["n"]]}

worker = StateGraph(One, output_schema=All).add_sequence([draft, pay]).add_edge(START, "draft")
graph = StateGraph(All).add_node("worker", worker.compile())
graph.add_conditional_edges(START, lambda _: [Send("worker", {"n": n}) for n in range(12)])
"""


async def finish(controller, answer):
    while (stop := await controller.run()).reason == "paused":
        await controller.answer(controller.waiting().id, answer)
    return stop.reason


@pytest.mark.sampled("async")
@pytest.mark.long
@pytest.mark.parametrize("mode", ["sync", "async"])
async def test_no_write_happens_twice(project, open_controller, mode):
    def written():
        return [
            len((project.folder / name).read_text()) for name in ("drafts", "early", "payments")
        ]

    project.write("flow.py", FLOW)
    first = await open_controller(
        "flow.py", options_with(dry_run=True, allowed=("draft",)), mode=mode
    )
    await first.start({})
    assert (await finish(first, "yes"), first.head.checkpoint.held.node) == ("held", "worker/pay")
    await first.close()

    real = await open_controller("1.1")
    assert await finish(real, "yes") == "done"
    assert written() == [12, 2, 12]

    dry = await open_controller("1.1", options_with(dry_run=True))
    for answer in ("no", "yes"):
        await dry.seek(1, 0)
        assert await finish(dry, answer) == "done"
    assert (dry.head.state, written()) == (real.head.state, [12, 2, 12])
