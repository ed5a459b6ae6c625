"""What services do to a thread besides running it."""

import sys

import pytest
from langgraph.types import Command

from tests.importing.flows import REFUND, refund
from tests.importing.service import config
from tests.support.controllers import back_to_decision, decision_at, refused

pytestmark = pytest.mark.long


async def notices(controller) -> str:
    events = await controller.history.events(controller.branch)
    return "\n".join(event.text for _, event in events if event.kind == "notice")


async def replay(controller, number: int, answer) -> list[str]:
    made = await back_to_decision(controller, number)
    await controller.answer(made.interrupt.id, answer)
    await controller.run()
    return controller.head.state["log"]


async def test_a_failed_thread_retries_with_its_answer(deploy, imported, project):
    with pytest.raises(ValueError, match="negative"):
        refund(deploy(REFUND), "t", "yes", amount=-1)
    project.write("flow.py", REFUND.replace("< 0", "< -9"))
    controller = await imported("t")
    failure = controller.head.checkpoint.failure
    assert (failure.node, "no refund is negative" in failure.message) == ("pay", True)
    await controller.run()
    assert controller.head.state["log"] == ["priced", "yes", "paid -1 on a receipt for -1"]


async def test_each_turn_keeps_its_input_and_its_decision(deploy, imported):
    graph = deploy(REFUND)
    refund(graph, "t", "yes")
    refund(graph, "t", "sure", amount=8)
    controller = await imported("t")
    inputs = [c.input for c in await controller.history.checkpoints(1, 0, 99) if c.kind == "input"]
    assert inputs == [{"amount": 5}, {"amount": 8}]
    assert (await replay(controller, 2, "no"))[1::3] == ["yes", "no"]


async def test_update_state_is_an_edit(deploy, imported):
    graph = deploy(REFUND)
    refund(graph, "t")
    graph.update_state(config("t"), {"amount": 2})
    graph.invoke(None, config("t"))
    graph.invoke(Command(resume="yes"), config("t"))
    controller = await imported("t")
    [edit] = [c for c in await controller.history.checkpoints(1, 0, 99) if c.kind == "edit"]
    assert [(change.path, change.value) for change in edit.changes] == [(("amount",), 2)]
    assert await replay(controller, 1, "no") == ["priced", "no", "paid 2 on a receipt for 5"]


async def test_only_the_newest_fork_is_copied(deploy, imported):
    graph = deploy(REFUND)
    refund(graph, "t", "yes")
    [start] = [each for each in graph.get_state_history(config("t")) if each.next == ("price",)]
    graph.invoke(None, graph.update_state(start.config, {"amount": 3}))
    controller = await imported("t")
    assert (controller.waiting().payload, await controller.history.decisions(1)) == (
        {"amount": 3},
        [],
    )
    assert "on the thread's other forks" in await notices(controller)


async def test_a_thread_saved_only_at_its_exits_resumes(deploy, imported):
    deploy(REFUND).invoke({"amount": 5}, config("t"), durability="exit")
    controller = await imported("t")
    assert "first steps are not in the database" in await notices(controller)
    await controller.answer(controller.waiting().id, "yes")
    await controller.run()
    assert controller.head.state["log"] == ["priced", "yes", "paid 5 on a receipt for 5"]


async def test_an_answer_that_came_with_an_update_is_not_replayed(deploy, imported, store):
    graph = deploy(REFUND)
    refund(graph, "t")
    graph.invoke(Command(resume="yes", update={"amount": 1}), config("t"))
    controller = await imported("t")
    assert controller.head.state["log"][-1] == "paid 1 on a receipt for 5"
    with refused("a Command changed the state together with an answer"):
        await replay(controller, 1, "no")
    assert len((await store.run(1)).branches) == 1
    await controller.seek(1, 0)
    assert (await controller.run()).reason == "paused"
    await controller.answer(controller.waiting().id, "no")


async def test_the_services_config_is_named_and_not_copied(deploy, imported, project):
    where = {"configurable": {"thread_id": "t", "tenant": "acme-7731"}}
    deploy(REFUND).invoke({"amount": 5}, where)
    assert "it ran with tenant in its config" in await notices(await imported("t"))
    assert not any(b"acme-7731" in file.read_bytes() for file in project.database.parent.iterdir())


async def test_a_pause_that_was_resumed_twice_shows_the_answer_that_the_graph_got(deploy, imported):
    graph = deploy(REFUND)
    refund(graph, "t")
    pause = graph.get_state(config("t")).config
    graph.invoke(Command(resume="yes"), pause)
    got = graph.invoke(Command(resume="no"), pause)["log"]
    controller = await imported("t")
    [(_, made)] = await controller.history.decisions(1)
    assert (controller.head.state["log"], made.answer) == (got, got[1])
    with refused("resumed from there more than once"):
        await replay(controller, 1, "maybe")


async def test_a_new_answer_takes_the_class_of_the_imported_one(deploy, imported):
    source = """
        from typing import TypedDict

        from langgraph.graph import START, StateGraph
        from langgraph.types import interrupt
        from pydantic import BaseModel

        class State(TypedDict):
            log: list

        class Ruling(BaseModel):
            approved: bool

        def rule(state):
            return {"log": [each.approved for each in interrupt("Approve?")]}

        graph = StateGraph(State).add_node(rule).add_edge(START, "rule").compile()
    """
    graph = deploy(source)
    graph.invoke({"log": []}, config("t"))
    graph.invoke(Command(resume=[sys.modules["app"].Ruling(approved=True)]), config("t"))
    controller = await imported("t")
    assert await replay(controller, 1, [{"approved": False}]) == [False]
    step, _ = await decision_at(controller, 1)
    await controller.seek(1, step + 1)
    await controller.run()
    assert controller.head.state["log"] == [True]
