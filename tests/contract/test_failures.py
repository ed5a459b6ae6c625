"""A step that does not end well is run again with the same answers, and nothing else is."""

import asyncio

import pytest

from tests.contract.bench import NO, YES
from tests.support.mock_openai import Refusal

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def retry(bench) -> None:
    bench.fault("")
    bench.ran()
    assert (await bench.controller.run()).reason == "done"


async def test_a_failure_has_its_node_line_and_locals(bench):
    bench.fault("pay raises")
    assert (await bench.run("order", YES)).reason == "failed"
    failure = bench.at.failure
    assert (failure.node, failure.message) == ("pay", "ValueError: the bank is closed")
    assert (failure.source.name, failure.locals["name"]) == ("ran", '"pay"')
    assert "site-packages" not in failure.traceback
    assert (bench.state["log"], bench.at.next) == (["intake", "price", "gate"], ("pay",))


@pytest.mark.parametrize("fault", ["raises", "exits", pytest.param("dies", marks=pytest.mark.long)])
@pytest.mark.parametrize(("node", "again"), [("gate", ["gate", "pay"]), ("pay", ["pay"])])
async def test_a_retry_keeps_the_decision(bench, node, again, fault):
    await bench.run("order")
    bench.fault(f"{node} {fault}")
    assert (await bench.answer(YES)).reason == "failed"
    assert bench.at.failure.node == node
    await retry(bench)
    assert (bench.ran(), await bench.answers()) == (again, [YES])
    assert bench.state["log"] == ["intake", "price", "gate", "paid 10"]


async def test_a_retry_may_fail_again(bench):
    await bench.run("twice", {"city": "Oslo"})
    bench.fault("book raises")
    await bench.answer({"nights": 2})
    assert (await bench.controller.run()).reason == "failed"
    await retry(bench)
    assert bench.state["log"] == ["intake", "2 in Oslo at 5"]


async def test_a_failure_among_parallel_nodes_loses_no_answer(bench):
    await bench.run("parallel", YES)
    last = bench.controller.waiting().node
    bench.fault(f"{last} raises")
    assert (await bench.answer(NO)).reason == "failed"
    await retry(bench)
    assert bench.ran() == [last, "close"]
    assert (len(bench.state["log"]), f"{last} no" in bench.state["log"]) == (5, True)


async def test_a_node_may_fail_while_its_siblings_ask(bench):
    bench.fault("audit raises")
    assert (await bench.run("parallel")).reason == "failed"
    bench.fault("")
    assert (await bench.controller.run()).reason == "paused"
    await bench.answer(YES)
    await bench.answer(YES)
    assert sorted(bench.state["log"]) == ["audit", "closed 5", "finance yes", "intake", "legal yes"]


async def test_a_refused_model_call_is_shown_and_made_again(bench, model):
    model.script(Refusal(400, "Too long"), "Seven.")
    await bench.run("agent")
    [refused] = await bench.events("model")
    assert (refused.node, "Too long" in refused.error) == ("clerk", True)
    if bench.engine == "trpc":
        # Its LLM node takes a refusal for an empty reply, with or without a debugger.
        assert (bench.at.status, bench.state["last_response"]) == ("done", "")
        await bench.controller.seek(bench.controller.branch, bench.first_step)
    else:
        assert (bench.at.failure.node, "Too long" in bench.at.failure.message) == ("clerk", True)
    await retry(bench)
    assert model.requests[0]["messages"] == model.requests[1]["messages"]
    assert bench.state["messages"][-1]["content"] == "Seven."


@pytest.mark.long
async def test_a_runaway_node_is_stopped_and_the_decision_stands(bench):
    await bench.run("order")
    bench.fault("gate hangs")
    running = asyncio.create_task(bench.answer(YES))
    await asyncio.wait_for(bench.watch.is_hanging.wait(), 60)
    bench.controller.stop()
    assert ((await running).reason, bench.at.kind) == ("stopped", "decision")
    await retry(bench)
    assert (bench.ran(), bench.state["log"][-1]) == (["gate", "pay"], "paid 10")
