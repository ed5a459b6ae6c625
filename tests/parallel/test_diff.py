"""`diff` aligns lists, names the cause of a split, and folds a framework's own keys."""

import random

import pytest

from graphdebug.core.paths import MISSING
from graphdebug.debugger.compare import is_bookkeeping
from graphdebug.debugger.queries.alignment import aligned_differences
from tests.explore.graphs import write_graph
from tests.support.controllers import add_stub

SECTIONS = """
def gate(state):
    keep = interrupt("Keep Pricing?", response_schema=bool)
    titles = "Summary Pricing Legal Security".split()
    return {"log": [{"title": t} for t in titles if keep or t != "Pricing"]}

graph = chain(one=review, gate=gate)
"""


def found(left, right):
    return [(each.path, each.left, each.right) for each in aligned_differences(left, right)]


def test_each_removed_item_is_one_difference():
    chance = random.Random(1)
    for _ in range(50):
        items = [{"n": n, "text": "same"} for n in range(chance.randint(1, 300))]
        gone = sorted(chance.sample(range(len(items)), min(len(items), 3)))
        rest = [item for item in items if item["n"] not in gone]
        assert found(items, rest) == [((n,), items[n], MISSING) for n in gone]
        assert found(rest, items) == [((n,), MISSING, items[n]) for n in gone]


def test_a_changed_item_beside_a_missing_one_is_paired_with_its_own():
    a, b, c = ({"title": title, "text": title.lower()} for title in "ABC")
    assert found([a, b, c], [a, c | {"text": "new"}]) == [
        ((1,), b, MISSING),
        ((2, "text"), "c", "new"),
    ]


@pytest.mark.parametrize("length", [20, 1_536, 20_000])
def test_changes_among_equal_items_stay_in_place(length):
    changed = [0] * length
    changed[3] = changed[-3] = 9
    assert found([0] * length, changed) == [((3,), 0, 9), ((length - 3,), 0, 9)]


async def test_the_cause_is_the_move_or_the_code_that_differs(project, open_controller):
    controller = await open_controller(write_graph(project, SECTIONS))
    await controller.start({})

    def causes():
        right = project.report("diff", "1.1", controller.ref, status=0)["right"]
        return [(cause["kind"], cause["text"]) for cause in right["causes"]]

    async def branch_with(keep):
        await controller.seek(1, 0)
        for answer in ({"status": "approved"}, keep):
            await controller.run()
            await controller.answer(controller.waiting().id, answer)
        await controller.run()
        return causes()

    await branch_with(True)
    assert await branch_with(False) == [("decision", "decision 2 at gate: false")]
    assert await branch_with(True) == []
    await controller.seek(1, 3)
    add_stub(controller, "node", "gate", "return", {"log": []})
    await controller.run()
    assert [text for _, text in causes()] == ['stub: gate returns {"log": []}']
    write_graph(project, SECTIONS.replace("Legal", "Terms"))
    await controller.reload()
    assert await branch_with(True) == [("code", "new code from step 1, in gate")]
    out = project.run("diff", "1.1", "1.2").out
    assert 'log[1]\n    only in 1.1  {"title": "Pricing"}\n' in out and "log[2]" not in out


def test_only_the_frameworks_own_keys_are_bookkeeping():
    assert is_bookkeeping(("thread_tool_call_count", "search"), "langgraph")
    assert is_bookkeeping(("messages", 1, "tool_calls", 0, "id"), "native")
    assert not is_bookkeeping(("thread_tool_call_count",), "native")
    assert not is_bookkeeping(("orders", 0, "id"), "langgraph")
