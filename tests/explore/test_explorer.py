import pytest

from graphdebug.debugger.explore import Explorer, outcome_groups
from tests.explore.graphs import nodes_run, write_graph
from tests.support.controllers import refused
from tests.support.policies import options_with

LOOP = """
graph = ending_in(chain(draft=says("draft"), review=review), pay=says("pay"))
graph.add_conditional_edges("review", lambda s: s.verdict, {"approved": "pay", "rejected": "draft"})
"""
THREE_GATES = """
graph = ending_in(
    chain(a=says("a"), one=review, b=says("b"), two=review, c=says("c"), three=review), d=says("d")
)
graph.add_edge("three", "d")
"""
FREE_TEXT = """
graph = chain(ask=lambda s: {"log": [interrupt("Name?")]})
graph.add_edge("ask", END)
"""


def decisions(result) -> list[str]:
    return [" ".join(found.decisions) for found in result.branches]


async def test_no_step_before_a_fork_runs_twice(project, explore):
    result = await explore(write_graph(project, THREE_GATES))
    assert len(set(decisions(result))) == 8 and result.complete
    assert [nodes_run(project).count(node) for node in "abcd"] == [1, 2, 4, 8]


@pytest.mark.parametrize(("limits", "rounds"), [({}, 2), ({"loops": 3}, 3)])
async def test_a_loop_is_followed_up_to_its_limit(project, explore, limits, rounds):
    result = await explore(write_graph(project, LOOP), **limits)
    finished = [f"{'rejected ' * n}approved" for n in range(rounds)]
    assert decisions(result) == [*finished, " ".join(["rejected"] * rounds)]
    assert outcome_groups(result)[-1].text == "paused at review"
    assert result.reasons == [
        f"the loop back to review was followed {rounds} times. Raise --max-loops"
    ]


@pytest.mark.parametrize(
    ("limits", "found", "way_out"),
    [
        ({"depth": 2}, 4, "--max-depth"),
        ({"branches": 3}, 3, "--max-branches"),
        ({"options": options_with(max_steps=4)}, 1, "--max-steps"),
    ],
)
async def test_a_limit_is_named_with_its_option(project, explore, limits, found, way_out):
    result = await explore(write_graph(project, THREE_GATES), **limits)
    assert len(result.found) == found and not result.complete
    assert [reason.rpartition(" ")[2] for reason in result.reasons] == [way_out]


async def test_a_question_with_no_choices_needs_a_try(project, explore):
    result = await explore(write_graph(project, FREE_TEXT))
    assert result.reasons == ["ask has no answer to try. Give one with --try ask=V"]
    result = await explore("flow.py", tries=["ask=a=b", 'ask={"n": 1}'])
    assert [found.tip.state["log"] for found in result.found] == [["a=b"], [{"n": 1}]]
    assert result.complete


async def test_other_required_fields_get_marked_placeholders(project, explore):
    source = """
        class Signed(Review):
            by: str
            note: str = ""

        graph = chain(ask=lambda s: {"verdict": interrupt("?", response_schema=Signed).by})
        graph.add_edge("ask", END)
    """
    result = await explore(write_graph(project, source), tries=[])
    assert decisions(result) == ["approved", "rejected"]
    assert {found.tip.state["verdict"] for found in result.found} == {"<placeholder>"}


async def test_tries_that_cannot_be_sent(project, explore):
    write_graph(project)
    for text, words in {
        "reviw=approved": "names no node of .* It has draft, review, pay and drop",
        "review": "has no answer. Write it as in",
        "review={": "not valid JSON",
        "review=maybe": 'not "maybe"',
    }.items():
        with refused(words):
            await explore("flow.py", tries=[text])
    assert nodes_run(project) == []
    result = await explore("flow.py", tries=["pay=1", "review=approved"])
    assert decisions(result) == ["approved", "rejected"]
    assert result.warnings == ["--try pay=1 was not sent: that node asked nothing"]


async def test_it_starts_from_a_stored_checkpoint_and_can_be_stopped(project, open_controller):
    controller = await open_controller(write_graph(project, THREE_GATES))
    await controller.start({})
    await controller.run()
    await controller.answer(controller.waiting().id, {"status": "rejected"})
    step = controller.head.checkpoint.step
    await controller.run()
    await controller.seek(1, step)
    explorer = Explorer(
        controller, await controller.load(), on_found=lambda found: controller.stop()
    )
    result = await explorer.run()
    assert decisions(result) == ["approved approved"]
    assert result.reasons == ["it was stopped"]
    assert nodes_run(project) == ["a", "b", "c", "d"]
