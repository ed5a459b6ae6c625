"""A subgraph that the code does not show, as when a tool looks its sub-agent up in a dict."""

import pytest
from langgraph.types import Command

FLOW = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class Bed(TypedDict, total=False):
    litres: int

def make_agents():
    def water(state):
        return {"litres": interrupt("How much?")}

    return {"gardener": StateGraph(Bed).add_node(water).add_edge(START, "water").compile()}

def delegating(agents):
    return lambda state: next(iter(agents.values())).invoke({})

builder = StateGraph(Bed).add_node("task", delegating(make_agents()))
graph = builder.add_edge(START, "task").compile()
"""


@pytest.mark.long
async def test_its_decision_is_imported_and_replayed(deploy, imported):
    service, config = deploy(FLOW), {"configurable": {"thread_id": "b"}}
    service.invoke({}, config)
    service.invoke(Command(resume=3), config)
    controller = await imported("b")
    [(step, decision)] = await controller.history.decisions(controller.branch)
    assert (decision.interrupt.path, decision.answer) == ("task/water", 3)
    await controller.seek(controller.branch, step - 1)
    await controller.answer(decision.interrupt.id, 9)
    await controller.run()
    assert controller.head.state == {"litres": 9}
