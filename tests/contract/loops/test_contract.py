"""What every engine for an agent loop does."""

import contextlib
import itertools
import json
import subprocess
import sys

import pytest

from graphdebug.core.graph import END, START, Edge
from tests.contract.loops.bench import APPROVE, BOTH, LOOK_UP, PAID, REFUND, REJECT
from tests.contract.loops.model import results_in, texts_in
from tests.contract.test_breakpoints import run_with_breakpoint
from tests.support.controllers import (
    add_stub,
    controller_on,
    listed_calls,
    refused,
    try_call,
    typed,
)
from tests.support.mock_openai import Refusal, call
from tests.support.policies import dry, options_with

pytestmark = pytest.mark.asyncio(loop_scope="session")

_numbers = itertools.count()


def delegating() -> tuple:
    """Each question is new, or the sub-agent would get another test's recorded replies."""
    question = call("ask_stock", input=f"Is C3 on shelf {next(_numbers)}?")
    return question, call("look_up", order="C3"), "It is."


@contextlib.contextmanager
def switched(toggle, is_on=True):
    for _ in range(is_on):
        toggle()
    try:
        yield
    finally:
        for _ in range(is_on):
            toggle()


def ledger(bench) -> list[str]:
    return (bench.folder / "ledger").read_text().splitlines()


async def test_it_describes_its_agents_and_tools(bench):
    graph = await bench.controller.load()
    assert (graph.engine, graph.name, graph.takes_messages) == (bench.engine, "support", True)
    assert {node.path: node.kind for node in graph.nodes} == {
        "support": "agent",
        "look_up": "tools",
        "refund": "tools",
        "ask_stock": "subgraph",
        "ask_stock/stock": "agent",
        "ask_stock/look_up": "tools",
    }
    labels = {(edge.source, edge.target): edge.label for edge in graph.edges}
    assert (labels["support", "refund"], labels["support", "look_up"]) == ("needs approval", "")
    assert {(START, "support"), ("support", END)} <= labels.keys()
    assert "def refund(" in graph.node("refund").source.text


async def test_a_step_is_one_call(bench, model):
    await bench.begin(LOOK_UP, "Broken.")
    assert (bench.at.next, model.requests) == (("support",), [])
    await bench.controller.run(1)
    assert (bench.at.finished, bench.at.next_tools) == (("support",), ("look_up",))
    assert (len(model.requests), bench.ran(), bench.seen) == (1, [], [])
    await bench.controller.run(1)
    assert (bench.at.finished, bench.at.next) == (("look_up",), ("support",))
    assert (len(model.requests), bench.ran(), bench.seen) == (1, ["look_up"], ["A1"])
    assert Edge("look_up", "support") in bench.at.edges
    assert bench.state["messages"][-1]["content"] == "A1 is broken"
    await bench.controller.run(1)
    assert (bench.at.status, bench.output) == ("done", "Broken.")


async def test_events_name_their_agent_or_tool(bench):
    await bench.run(*delegating())
    inner = "ask_stock/stock"
    assert [each.node for each in await bench.events("model")] == [
        "support",
        inner,
        inner,
        "support",
    ]
    assert [(each.node, each.result) for each in await bench.events("tool")] == [
        ("ask_stock/look_up", "C3 is broken"),
        ("ask_stock", "It is."),
    ]
    assert [each.node for each in await bench.events("print")] == ["ask_stock/look_up"]


async def test_a_decision_is_stored_before_the_tool_runs(bench):
    await bench.run(LOOK_UP, REFUND)
    [asked] = bench.at.interrupts
    assert (asked.path, asked.payload["args"]) == ("refund", {"order": "A1", "amount": 40})
    await bench.controller.answer(asked.id, typed("approve"))
    assert (await bench.answers(), ledger(bench)) == ([APPROVE], [])
    await bench.controller.run()
    assert (bench.output, ledger(bench)) == (PAID, ["A1 40"])


async def test_a_replay_as_rejected_repeats_no_call(bench, model):
    await bench.run(LOOK_UP, REFUND, answers=[APPROVE])
    bench.ran()
    await bench.back_to_decision(1)
    await bench.answer(REJECT)
    assert bench.output.startswith("Done: A1 is broken | ") and "Too much." in bench.output
    assert (bench.ran(), len(model.requests), bench.seen) == ([], 4, ["A1"])


@pytest.mark.parametrize("first", [0, 1])
async def test_two_questions_are_answered_in_any_order(bench, first):
    await bench.run(BOTH)
    assert bench.ran() == ["look_up"]
    asked = bench.at.interrupts
    await bench.controller.answer(asked[first].id, APPROVE)
    await bench.controller.run()
    assert [each.id for each in bench.at.interrupts] == [asked[1 - first].id]
    assert (await bench.answer(REJECT)).reason == "done"
    assert ledger(bench) == [["A1 40"], ["B2 7"]][first]


@pytest.mark.parametrize(
    ("replies", "answers"),
    [((LOOK_UP, BOTH), [APPROVE, REJECT]), ((*delegating(), REFUND), [APPROVE])],
    ids=["both", "delegating"],
)
async def test_going_on_from_any_checkpoint_gives_the_same_end(bench, model, replies, answers):
    await bench.run(*replies, answers=answers)
    controller, end, ran, sent = bench.controller, bench.state, bench.ran(), len(model.requests)
    branch, path = controller.branch, await bench.path()
    calls = [(each.type, each.name) for each in await listed_calls(controller, branch)]
    prints = len(await bench.events("print"))
    for step in reversed(range(bench.first_step, bench.at.step)):
        await controller.seek(branch, step, fork=True)
        await controller.session.store_fork()
        done = [each for each in await bench.events("tool") if each.name != "ask_stock"]
        await controller.run()
        for answer in answers[len(await bench.answers()) :]:
            await bench.answer(answer)
        assert (bench.state, await bench.path(), bench.ran()) == (end, path, ran[len(done) :]), step
        made = await listed_calls(controller)
        assert [(each.type, each.name) for each in made] == calls, step
        assert (len(model.requests), len(await bench.events("print"))) == (sent, prints), step


@pytest.mark.sampled("openai")
async def test_a_new_worker_goes_on_inside_a_sub_agent(bench, model):
    await bench.begin(*delegating(), REFUND)
    await bench.controller.run(4)
    assert (bench.at.finished, bench.ran()) == (("ask_stock/look_up",), ["look_up"])
    assert bench.controller.head.scopes["ask_stock"]["messages"][-1]["content"] == "C3 is broken"
    async with controller_on(
        bench.controller.store, bench.controller.ref, options_with(yes=True)
    ) as controller:
        await controller.run()
        await controller.answer(controller.waiting().id, APPROVE)
        await controller.run()
        assert controller.head.state["output"] == "Done: It is. | 40 on A1 to ada after ['C3']"
    assert (bench.ran(), len(model.requests)) == (["refund"], 5)


@pytest.mark.sampled("openai-agents-whole", "pydantic-ai-streamed", "genkit-whole")
@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
async def test_it_sends_what_the_plain_framework_sends(bench, model, streams):
    texts, answers = ["Hi", f"Both, {streams}", "And C3?"], [APPROVE, REJECT, APPROVE]
    replies = [LOOK_UP, BOTH, "One is paid.", *delegating(), REFUND]
    await bench.begin(*replies, text=texts[1])
    model.numbers, outputs = itertools.count(1000), []
    bench.watch.tokens.clear()
    with switched(bench.controller.session.toggle_streaming, streams):
        await bench.controller.run()
        await bench.answer(answers[0])
        await bench.answer(answers[1])
        outputs.append(bench.output)
        await bench.controller.start(texts[2])
        await bench.controller.run()
        await bench.answer(answers[2])
        outputs.append(bench.output)
    assert "".join(text for _, text in bench.watch.tokens) == "".join(outputs * streams)
    sent = list(model.requests)

    model.forget()
    model.script("Hello.", *replies)
    # Only the Responses API numbers a reply that has no tool call.
    model.numbers = itertools.chain([1] * ("input" in sent[0]), itertools.count(1000))
    command = [sys.executable, bench.controller.launch.target]
    command += map(json.dumps, (texts, answers, streams))
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert json.loads(printed.splitlines()[-1])[1:] == outputs
    assert model.requests[1:] == sent


@pytest.mark.parametrize(
    ("point", "ran"),
    [
        (("tool", "look_up"), []),
        (("node", "ask_stock/look_up"), []),
        (("change", "seen"), ["look_up"]),
    ],
)
async def test_breakpoints(bench, point, ran):
    await bench.begin(*delegating())
    kind, subject = point
    subject = f"{bench.context_key}.seen" if kind == "change" else subject
    assert ((await run_with_breakpoint(bench, kind, subject)).reason, bench.ran()) == (
        "breakpoint",
        ran,
    )
    assert (await run_with_breakpoint(bench, kind, subject)).reason == "done"


@pytest.mark.parametrize("steps", [0, 2, 3], ids=["at the input", "after a tool", "at a pause"])
async def test_an_edit_of_the_context_is_what_later_calls_see(bench, model, steps):
    await bench.begin(LOOK_UP, REFUND)
    await bench.controller.run(steps)
    await bench.edit(f"{bench.context_key}.customer=bob")
    await bench.controller.run()
    await bench.answer(APPROVE)
    assert (bench.output, bench.ran()) == (PAID.replace("ada", "bob"), ["look_up", "refund"])
    assert ["Help bob" in json.dumps(each) for each in model.requests] == [
        steps == 0,
        steps < 3,
        True,
    ]


@pytest.mark.parametrize(
    ("assignment", "before"),
    [
        ("messages[-1].content=It is fine.", ["It is fine."]),
        ('messages=[{"role": "user", "content": "Ink?"}]', ["Ink?"]),
        ("messages=[]", []),
    ],
)
async def test_the_model_gets_the_edited_messages(bench, model, assignment, before):
    await bench.run(LOOK_UP)
    await bench.edit(assignment)
    await bench.controller.start("Sure?")
    await bench.controller.run()
    assert texts_in(model.requests[-1])[-2:] == [*before, "Sure?"]
    assert results_in(model.requests[-1]) == ["A1 is broken"] * ("content=" in assignment)


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("mesages=[]", "has no key 'mesages'"),
        ("{}.seen=3", "seen can't be 3"),
        ("{}.name=x", "has no 'name'"),
        ("messages=[3]", "messages can't hold 3"),
        ("messages=[]", "only at a turn's input or end"),
        ("output=x", "output is only shown"),
    ],
)
async def test_a_wrong_edit_is_refused_with_nothing_stored(bench, assignment, complaint):
    if (bench.engine, assignment) == ("genkit", "{}.name=x"):
        pytest.skip("a session's custom state is a dict, which takes any key")
    await bench.run(LOOK_UP, REFUND)
    tips = await bench.tips()
    with refused(complaint):
        await bench.edit(assignment.format(bench.context_key))
    assert await bench.tips() == tips
    await bench.answer(APPROVE)
    assert bench.output == PAID


@pytest.mark.parametrize(
    ("fault", "message"),
    [("raises", "ValueError: the bank is closed"), ("exits", "it exited with sys.exit(4)")],
)
async def test_a_retry_keeps_the_decision_and_runs_only_what_failed(bench, model, fault, message):
    await bench.run(LOOK_UP, REFUND)
    bench.fault(f"refund {fault}")
    assert (await bench.answer(APPROVE)).reason == "failed"
    failure = bench.at.failure
    assert (failure.node, failure.message, failure.source.name) == ("refund", message, "ran")
    bench.fault("")
    bench.ran()
    await bench.controller.run()
    assert (bench.output, bench.ran(), len(model.requests)) == (PAID, ["refund"], 3)


async def test_a_refused_model_call_is_made_again(bench, model):
    await bench.run(LOOK_UP, Refusal(400, "Too long"))
    assert (bench.at.failure.node, "Too long" in bench.at.failure.message) == ("support", True)
    await bench.controller.run()
    assert (bench.output, bench.ran()) == ("Done: A1 is broken", ["look_up"])
    assert model.requests[1] == model.requests[2]


async def test_a_context_that_cannot_be_stored_fails_the_step(bench):
    bench.fault("look_up keeps a file")
    await bench.run(LOOK_UP)
    assert f"look_up: {bench.context_key}.seen holds a " in str(bench.at.failure)
    bench.fault("")
    await bench.controller.run()
    assert (bench.at.status, bench.seen) == ("done", ["A1"])


async def test_a_dry_replay_runs_a_tool_on_its_recorded_write(bench, model):
    await bench.run(LOOK_UP, REFUND, answers=[APPROVE])
    end = bench.state
    with dry(bench.controller):
        await bench.back_to_decision(1)
        await bench.answer(APPROVE)
    assert (bench.state, ledger(bench), len(model.requests)) == (end, ["A1 40"], 3)
    assert [each.origin for each in await bench.events("tool")] == ["live", "live"]


async def test_a_dry_run_holds_an_approved_tool_until_it_is_stubbed(bench):
    with dry(bench.controller):
        refund = call("refund", order="D4", amount=1)
        assert (await bench.run(refund, answers=[APPROVE])).reason == "held"
        assert (bench.at.held.tool, bench.at.held.effect) == ("refund", "file ledger")
        add_stub(bench.controller, "tool", "refund", "return", "play money")
        await bench.controller.run()
    assert (bench.output, ledger(bench)) == ("Done: play money", [])


async def test_a_write_inside_a_sub_agent_is_held(bench, model):
    bench.fault("look_up writes")
    with dry(bench.controller):
        assert (await bench.run(*delegating())).reason == "held"
        assert (bench.at.held.node, ledger(bench)) == ("ask_stock/look_up", [])
    await bench.controller.run()
    assert (bench.output, ledger(bench), len(model.requests)) == ("Done: It is.", ["looked"], 4)


async def test_a_sub_agent_can_be_stubbed_and_a_tool_failed(bench, model):
    await bench.begin(delegating()[0], LOOK_UP)
    add_stub(bench.controller, "tool", "ask_stock", "return", "Yes.")
    add_stub(bench.controller, "tool", "look_up", "fail", "no ink")
    await bench.controller.run()
    assert (results_in(model.requests[-1]), bench.ran()) == (["Yes."], [])
    assert str(bench.at.failure) == "look_up: StubbedFailure: no ink"


async def test_a_reply_can_be_replaced(bench):
    await bench.run(LOOK_UP, REFUND, answers=[APPROVE])
    reply = {"tool_calls": [{"name": "refund", "args": {"order": "A1", "amount": 6}}]}
    await try_call(bench.controller, 4, reply=reply)
    await bench.controller.run()
    assert bench.controller.waiting().payload["args"]["amount"] == 6


async def test_steering_is_refused_with_the_reason(bench):
    await bench.run(REFUND)
    with refused("can't be skipped"):
        await bench.controller.start("Never mind", skip_question=True)
    with refused("no goto or update"):
        await bench.controller.answer(bench.controller.waiting().id, APPROVE, goto="look_up")
    assert (await bench.answer(APPROVE)).reason == "done"
