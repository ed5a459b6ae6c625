"""Stepping, asking, replaying and taking turns."""

import pytest

from graphdebug.core.engine_specs import Capability
from graphdebug.core.graph import END, START, Edge
from tests.contract.bench import NO, YES, input_of
from tests.support.controllers import controller_on, output_of, refused
from tests.support.mock_openai import call
from tests.support.policies import options_with

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_it_describes_its_graph(bench):
    graph = await bench.controller.load()
    assert (graph.engine, graph.takes_messages) == (bench.engine, True)
    edges = {(edge.source, edge.target): edge.conditional for edge in graph.edges}
    assert (edges[START, "intake"], edges["price", "gate"]) == (False, False)
    assert (edges["gate", "pay"], edges["gate", END]) == (True, True)
    assert graph.node("gate").source.text.lstrip().startswith("def gate(")
    assert graph.node("gate").kind == "function"
    assert graph.node("clerk").kind in ("llm", "agent")
    assert [node.tools for node in graph.nodes if node.tools] == [("look_up",)]
    assert {"plan", "amount"} <= graph.input_schema["properties"].keys()


async def test_a_step_runs_one_node_and_no_more(bench):
    await bench.begin("order")
    assert (bench.at.kind, bench.at.next, bench.state["amount"]) == ("input", ("intake",), 5)
    for node, following, amount in [("intake", "price", 5), ("price", "gate", 10)]:
        await bench.controller.run(1)
        assert (bench.at.finished, bench.at.next) == ((node,), (following,))
        assert (bench.at.status, bench.state["amount"]) == ("stopped", amount)
        assert Edge(node, following) in bench.at.edges
        assert bench.ran() == [node]


async def test_a_loop_takes_a_step_each_time_and_heeds_the_limit(bench):
    await bench.begin("loop", amount=0)
    assert (await bench.controller.run(steps=3)).reason == "stepped"
    assert bench.state["amount"] == 2
    assert (await bench.controller.run()).reason == "done"
    assert await bench.path() == bench.ran() == ["intake", "count", "count", "count"]


async def test_events_name_their_node(bench):
    await bench.run("order")
    [printed] = await bench.events("print")
    assert (printed.node, printed.text.strip()) == ("price", "pricing")
    intake, price = await bench.events("node")
    assert (intake.node, price.node, price.update["amount"]) == ("intake", "price", 10)


async def test_an_interrupt_has_its_node_payload_and_source(bench):
    assert (await bench.run("order")).reason == "paused"
    [asked] = bench.at.interrupts
    assert (asked.node, asked.payload, asked.stack[0].name) == ("gate", {"amount": 10}, "gate")
    assert await bench.path() == ["intake", "price"]


async def test_a_decision_is_stored_before_a_node_runs_on_it(bench):
    await bench.run("order")
    bench.ran()
    await bench.controller.answer(bench.controller.waiting().id, YES)
    assert (bench.at.kind, await bench.answers(), bench.ran()) == ("decision", [YES], [])
    assert (await bench.controller.run()).reason == "done"
    assert bench.ran() == ["gate", "pay"]
    assert bench.state["log"] == ["intake", "price", "gate", "paid 10"]


async def test_a_node_may_ask_twice(bench):
    await bench.run("twice", {"city": "Oslo"})
    assert bench.controller.waiting().payload == {"ask": "nights", "city": "Oslo", "amount": 5}
    await bench.answer({"nights": 2})
    assert bench.state["log"] == ["intake", "2 in Oslo at 5"]


async def test_parallel_interrupts_are_answered_one_at_a_time(bench):
    await bench.run("parallel")
    first, second = bench.at.interrupts
    assert {first.node, second.node} == {"legal", "finance"}
    await bench.answer(YES)
    assert [each.id for each in bench.at.interrupts] == [second.id]
    assert (await bench.answer(NO)).reason == "done"
    expected = ["intake", "audit", f"{first.node} yes", f"{second.node} no", "closed 5"]
    assert sorted(bench.state["log"]) == sorted(expected)
    assert bench.ran().count("audit") == 1
    assert sorted(await bench.path()) == ["audit", "close", "finance", "intake", "legal"]


async def test_either_interrupt_may_go_first_unless_a_limit_says_not(bench):
    await bench.run("parallel")
    first, second = bench.at.interrupts
    if (await bench.controller.load()).lacks(Capability.ANSWER_IN_ANY_ORDER):
        with refused(f"Answer {first.node} first"):
            await bench.controller.answer(second.id, YES)
    else:
        await bench.controller.answer(second.id, YES)
        await bench.controller.run()
        assert [each.id for each in bench.at.interrupts] == [first.id]


@pytest.mark.long
async def test_a_new_worker_goes_on_from_a_pause(bench):
    await bench.run("twice", {"city": "Oslo"})
    bench.ran()
    async with controller_on(
        bench.controller.store, bench.controller.ref, options_with(yes=True)
    ) as controller:
        await controller.answer(controller.waiting().id, {"nights": 2})
        await controller.run()
        assert (controller.ref, bench.ran()) == (bench.controller.ref, ["book"])
        assert controller.head.state["log"] == ["intake", "2 in Oslo at 5"]


async def test_a_replay_takes_the_new_answer_and_runs_no_earlier_node(bench):
    await bench.run("order", YES)
    old, before = bench.controller.branch, bench.state
    bench.ran()
    await bench.back_to_decision(1)
    await bench.answer(NO)
    assert (bench.state["log"], bench.ran()) == (["intake", "price", "gate"], ["gate"])
    assert bench.controller.branch != old
    assert (await bench.controller.history.load(old)).state == before


async def test_a_replay_keeps_earlier_decisions_and_asks_later_ones_again(bench):
    await bench.run("twice", {"city": "Oslo"}, {"nights": 2})
    await bench.back_to_decision(2)
    await bench.answer({"nights": 9})
    assert bench.state["log"] == ["intake", "9 in Oslo at 5"]
    await bench.back_to_decision(1)
    assert (await bench.answer({"city": "Rome"})).reason == "paused"
    assert bench.controller.waiting().payload["city"] == "Rome"


@pytest.mark.parametrize(
    ("plan", "answers"),
    [("order", [YES]), ("parallel", [YES, NO]), ("twice", [{"city": "Oslo"}, {"nights": 2}])],
)
async def test_going_on_from_any_checkpoint_gives_the_same_end(bench, plan, answers):
    await bench.run(plan, *answers)
    controller, end = bench.controller, bench.state
    branch, path = controller.branch, await bench.path()
    for step in range(bench.first_step, bench.at.step):
        await controller.seek(branch, step, fork=True)
        await controller.session.store_fork()
        finished = await bench.path()
        bench.ran()
        await controller.run()
        for answer in answers[len(await bench.answers()) :]:
            await bench.answer(answer)
        assert bench.state == end, step
        assert sorted(await bench.path()) == sorted(path), step
        assert not set(bench.ran()) & set(finished), step


async def test_a_turn_sees_the_turns_before_it(bench, model):
    model.script("We have pens.", "Yes, blue.")
    await bench.run("agent")
    assert output_of(bench.controller) == "We have pens."
    await bench.controller.start({"messages": [{"role": "user", "content": "Blue ones?"}]})
    await bench.controller.run()
    assert output_of(bench.controller) == "Yes, blue."
    said = [message["content"] for message in model.requests[-1]["messages"]]
    assert said[-3:] == [bench.question, "We have pens.", "Blue ones?"]
    assert [message["type"] for message in bench.state["messages"][-3:]] == ["ai", "human", "ai"]


async def test_tokens_arrive_once_each(bench, model):
    model.script("We have pens.")
    bench.watch.tokens.clear()
    bench.controller.session.toggle_streaming()
    try:
        await bench.run("agent")
    finally:
        bench.controller.session.toggle_streaming()  # The controller is shared with the next test.
    nodes, texts = zip(*bench.watch.tokens, strict=True)
    assert (set(nodes), "".join(texts)) == ({"clerk"}, "We have pens.")


async def test_a_turn_does_not_start_at_a_pause(bench):
    await bench.run("order")
    with refused("this turn has not finished"):
        await bench.controller.start(input_of("loop"))


async def test_model_and_tool_calls_are_events_and_a_replay_makes_no_request(bench, model):
    model.script(call("look_up", item="pens"), "Seven.")
    await bench.run("agent")
    [tool] = await bench.events("tool")
    assert (tool.name, tool.args) == ("look_up", {"item": "pens"})
    assert "7 of pens" in str(tool.result)
    await bench.controller.seek(bench.controller.branch, bench.first_step, fork=True)
    await bench.controller.run()
    assert (output_of(bench.controller), len(model.requests)) == ("Seven.", 2)
    calls = [(event.node, event.origin) for event in await bench.events("model")]
    assert calls == [("clerk", "recorded")] * 2
