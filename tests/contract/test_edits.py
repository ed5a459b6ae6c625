"""An edit makes a new branch, on which the value set is the value that results."""

import pytest

from graphdebug.core.paths import parse_path, value_at
from tests.contract.bench import NO, YES, input_of
from tests.support.controllers import refused

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.parametrize(
    ("assignment", "result"),
    [
        ("amount=3", 3),
        ("highest=1", 1),
        ('tags={"new": 2}', {"new": 2}),
        ("tags={}", {}),
        ("tags.priced=4", 4),
        ("log[0]=first", "first"),
    ],
)
@pytest.mark.parametrize("steps", [2, 3], ids=["between nodes", "at a pause"])
async def test_the_value_set_results_whatever_the_reducer(bench, steps, assignment, result):
    await bench.begin("order")
    await bench.controller.run(steps=steps)
    _, path = parse_path(assignment.partition("=")[0])
    await bench.edit(assignment)
    assert (bench.at.kind, bench.at.changed) == ("edit", path[:1])
    assert value_at(bench.state, path) == result
    await bench.controller.run()
    assert (await bench.answer(YES)).reason == "done"
    assert value_at(bench.state, path) == result


async def test_a_list_is_replaced_and_then_grows_as_before(bench):
    await bench.run("order")
    await bench.edit('log=["only"]', "amount=1")
    await bench.controller.run()
    await bench.answer(YES)
    assert bench.state["log"] == ["only", "gate", "paid 1"]


async def test_the_old_branch_is_kept(bench):
    await bench.run("order")
    old, before = bench.controller.branch, bench.controller.head
    await bench.edit("amount=1")
    assert bench.controller.branch != old
    await bench.controller.seek(old)
    assert bench.controller.head.state == before.state
    await bench.answer(YES)
    assert bench.state["log"][-1] == "paid 10"


async def test_an_edit_at_the_input_changes_the_route(bench):
    await bench.begin("order")
    await bench.edit("plan=loop", "amount=2")
    await bench.controller.run()
    assert bench.ran() == ["intake", "count"]


async def test_an_edit_at_a_pause_asks_again_from_the_new_state(bench):
    await bench.run("order")
    asked = bench.controller.waiting()
    bench.ran()
    await bench.edit("amount=99")
    assert (await bench.controller.run()).reason == "paused"
    [again] = bench.at.interrupts
    assert (again.id, again.payload, bench.ran()) == (asked.id, {"amount": 99}, ["gate"])
    await bench.answer(YES)
    assert await bench.path() == ["intake", "price", "gate", "pay"]


async def test_an_edit_at_a_second_question_keeps_the_first_answer(bench):
    await bench.run("twice", {"city": "Oslo"})
    for amount in (7, 8):
        await bench.edit(f"amount={amount}")
        await bench.controller.run()
        assert bench.controller.waiting().payload == {
            "ask": "nights",
            "city": "Oslo",
            "amount": amount,
        }
    await bench.answer({"nights": 2})
    assert bench.state["log"] == ["intake", "2 in Oslo at 8"]


async def test_an_edit_after_a_decision_keeps_it(bench):
    await bench.run("order")
    await bench.controller.answer(bench.controller.waiting().id, YES)
    await bench.edit("amount=7")
    assert (await bench.controller.run()).reason == "done"
    assert bench.state["log"][-1] == "paid 7"


async def test_an_edit_among_parallel_nodes_reruns_none_that_finished(bench):
    await bench.run("parallel", YES)
    last = bench.controller.waiting().node
    bench.ran()
    await bench.edit("amount=7")
    await bench.controller.run()
    assert [each.payload for each in bench.at.interrupts] == [{"team": last, "amount": 7}]
    await bench.answer(NO)
    assert bench.ran() == [last, last, "close"]
    first = {"legal": "finance", "finance": "legal"}[last]
    expected = ["intake", "audit", f"{first} yes", f"{last} no", "closed 7"]
    assert sorted(bench.state["log"]) == sorted(expected)


async def test_an_edit_replaces_what_a_finished_sibling_wrote(bench):
    await bench.run("parallel", YES)
    last = bench.controller.waiting().node
    await bench.edit("log=[]")
    assert bench.state["log"] == []
    await bench.controller.run()
    await bench.answer(NO)
    assert bench.state["log"] == [f"{last} no", "closed 5"]


async def test_an_edit_at_a_failure_is_what_the_retry_sees(bench):
    await bench.run("order")
    bench.fault("gate raises")
    await bench.answer(YES)
    bench.fault("")
    await bench.edit("amount=7")
    assert (await bench.controller.run()).reason == "done"
    assert bench.state["log"][-1] == "paid 7"


@pytest.mark.parametrize("steps", [2, 5], ids=["in a turn", "between turns"])
async def test_the_next_turn_starts_from_the_edit(bench, steps):
    await bench.run("order", NO)
    await bench.controller.seek(bench.controller.branch, bench.first_step + steps)
    await bench.edit("amount=7", "highest=1", 'tags={"new": 2}')
    if (await bench.controller.run()).reason == "paused":
        await bench.answer(NO)
    await bench.controller.start({"plan": "", "messages": [{"role": "user", "content": "Again"}]})
    await bench.controller.run()
    assert [bench.state[key] for key in ("amount", "highest", "tags")] == [7, 1, {"new": 2}]


@pytest.mark.parametrize(
    ("assignment", "before"),
    [
        ("messages[-1].content=We sell ink.", ["We sell ink."]),
        ('messages=[{"role": "user", "content": "Ink?"}]', ["Ink?"]),
        ("messages=[]", []),
    ],
)
async def test_the_model_gets_the_edited_messages(bench, model, assignment, before):
    await bench.run("agent")
    await bench.edit(assignment)
    await bench.controller.start(input_of("agent", text="Blue?"))
    await bench.controller.run()
    said = [each["content"] for each in model.requests[-1]["messages"] if each["role"] != "system"]
    assert said[-2:] == [*before, "Blue?"]


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("amuont=1", "has no key 'amuont'. Its keys are .*amount"),
        ("amount=many", 'amount can\'t be "many"'),
        ("amount.cents=1", "amount has no 'cents'"),
        ("log=3", "log can't be 3"),
        ("log[9]=x", "log has no 9"),
        ("tags.priced=high", "tags.priced can't be"),
        ("messages=[3]", "messages"),
        ("inner/amount=1", "no subgraph inner"),
    ],
)
async def test_a_wrong_path_or_type_is_refused_with_nothing_stored(bench, assignment, complaint):
    await bench.run("order")
    tips, branch = await bench.tips(), bench.controller.branch
    with refused(complaint):
        await bench.edit("amount=1", assignment)
    assert await bench.tips() == tips
    await bench.answer(YES)
    assert (bench.controller.branch, bench.state["log"][-1]) == (branch, "paid 10")


async def test_an_edit_inside_a_subgraph(bench):
    if not any(node.scope for node in (await bench.controller.load()).nodes):
        pytest.skip("this engine has no subgraphs to step into")
    await bench.run("nested", {"who": "Kim"})
    bench.ran()
    await bench.edit("review/amount=7", 'notes=["skimmed"]')
    await bench.controller.run()
    [asked] = bench.at.interrupts
    assert (asked.path, asked.payload) == ("review/sign", {"amount": 7, "notes": ["skimmed"]})
    assert bench.state["amount"] == 5
    await bench.answer(YES)
    assert (bench.state["verdict"], bench.ran()) == (
        "Kim: yes to 7 after ['skimmed']",
        ["sign"] * 2,
    )
