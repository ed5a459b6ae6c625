"""An LlmAgent, as an agent loop."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import CASES
from tests.support.controllers import edit
from tests.support.mock_openai import Refusal, Reply, call

pytestmark = pytest.mark.long
wide = pytest.mark.wide

YES, NO = {"status": "approved"}, {"type": "edit", "status": 403, "why": ["Too much"]}
FIRST = {"user_input": "Refund", "plan": "pro"}
LOOK_UP, ASK, PAY = call("look_up", order=" A1"), call("ask", amount=40), call("pay", amount=40)
BOTH = Reply(calls=[*LOOK_UP.calls, *call("look_up", order="B2").calls])
TO_BILLING = call("transfer_to_agent", agent_name="billing")

TURNS = {
    "Refund": [BOTH, ASK, PAY, "The secret is paid."],
    "Stock?": [
        *(call("stock", request="Is C3 there?"), call("look_up", order="C3"), "It is."),
        *(call("look_up", order="none"), call("pay", amount=500), call("close")),
    ],
    "Bill me": [TO_BILLING, LOOK_UP, ASK, "Not billed."],
    "Swear": ["Drat."],
}


@pytest.fixture
def desk(project, mock_model):
    shutil.copy(Path(__file__).parent / "graphs" / "llm_desk.py", project.folder)
    return "llm_desk.py"


def take(project, name: str) -> list[str]:
    """Returns a file's lines, and empties it."""
    path = project.folder / name
    lines = path.read_text().splitlines() if path.exists() else []
    path.write_text("")
    return lines


def told(request: dict) -> list:
    return [json.loads(each["content"]) for each in request["messages"] if each["role"] == "tool"]


async def finish_turn(controller, answers: list) -> list:
    await controller.run()
    while controller.head.checkpoint.status == "paused":
        await controller.answer(controller.waiting().id, answers.pop(0))
        await controller.run()
    assert controller.head.checkpoint.status == "done", controller.head.checkpoint.failure
    return [controller.head.state["output"], controller.head.state["session"]]


def test_it_runs_to_the_question_and_goes_on_in_a_new_process(project, mock_model):
    mock_model.script(PAY, "Paid.")
    target = CASES / "faults" / "trpc_llm_agent.py"
    [asked] = project.report("run", target, "--input", "Pay", status=3)["interrupts"]
    pending = {"status": "waiting"}
    assert asked["payload"] == {"tool": "pay", "args": {"amount": 40}, "metadata": pending}
    resumed = project.run("resume", "last", "--answer", "approved", status=0)
    assert "Paid." in resumed.out and "lacks the answer" not in resumed.out + resumed.err
    assert list(map(told, mock_model.requests)) == [[], [YES]]


@pytest.mark.sampled("hooked")
@pytest.mark.parametrize(
    ("agent", "turns"),
    [
        ("hooked", TURNS),
        ("bare", TURNS),
        ("parallel", TURNS),
        ("typed", {"Refund": [ASK, PAY, call("set_model_response", paid=40)]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_it_does_what_the_plain_runner_does_from_any_step(
    agent, turns, desk, project, mock_model, open_controller
):
    def script() -> None:
        mock_model._scripted.clear()
        mock_model.requests.clear()
        mock_model.script(*itertools.chain(*turns.values()))
        mock_model.numbers = itertools.count(1)

    script()
    command = [sys.executable, desk, agent, json.dumps(list(turns)), json.dumps([YES, NO])]
    printed = subprocess.check_output(command, cwd=project.folder, text=True)
    plain_ends, plain_requests = json.loads(printed.splitlines()[-1]), list(mock_model.requests)
    plain_trace, plain_ledger = take(project, "trace"), take(project, "ledger")

    script()
    controller = await open_controller(f"{desk}:{agent}")
    answers, ends, trace, rests = [YES, NO], [], [], []
    for text in turns:
        await controller.start({"user_input": text} if ends else FIRST)
        steps = []
        while (at := controller.head.checkpoint).status != "done":
            assert not at.failure
            steps.append((at.step, list(answers), len(trace)))
            if at.status == "paused":
                await controller.answer(controller.waiting().id, answers.pop(0))
            else:
                await controller.run(1)
            trace += take(project, "trace")
        end = controller.head.state
        ends.append([end["output"], end["session"]])
        rests += [(step, left, trace[count:], end) for step, left, count in steps]
    assert (ends, mock_model.requests, mock_model.refused) == (plain_ends, plain_requests, [])
    assert (trace, take(project, "ledger")) == (plain_trace, plain_ledger)

    # From each step, only the rest of its turn runs. Another request would have no recording.
    branch = controller.branch
    for step, left, rest, end in rests:
        await controller.seek(branch, step, fork=True)
        await finish_turn(controller, left)
        assert (controller.head.state, take(project, "trace")) == (end, rest), step
    assert mock_model.requests == plain_requests


@wide
async def test_calls_that_overtake_each_other_keep_their_own_callbacks(
    desk, mock_model, open_controller
):
    mock_model.script(BOTH, ASK, "Done.")
    controller = await open_controller(f"{desk}:overtaking")
    await controller.start("Refund")
    await controller.run()
    resumed = await open_controller(controller.ref)
    await finish_turn(resumed, [YES])
    before, after = map(told, mock_model.requests[1:])
    assert sorted(each["for"] for each in before) == ["A1", "B2"]
    assert after == [*before, YES]


@wide
@pytest.mark.parametrize("agent", ["bare", "hooked"])
async def test_an_edit_of_the_session_lasts(agent, desk, mock_model, open_controller):
    controller = await open_controller(f"{desk}:{agent}")
    mock_model.script(LOOK_UP, ASK, "Done.")
    await controller.start(FIRST)
    await finish_turn(controller, [YES])
    mock_model.respond = lambda request: "Done." if told(request) else LOOK_UP
    for step in range(1, controller.head.checkpoint.step):
        await controller.seek(1, step, fork=True)
        await edit(controller, f"session.plan=p{step}")
        await edit(controller, 'session.seen=["Z9"]')
        _, state = await finish_turn(controller, [YES])
        assert (state["plan"], state["seen"][0]) == (f"p{step}", "Z9")
        assert f"Plan p{step}, seen ['Z9'" in mock_model.requests[-1]["messages"][0]["content"]


@wide
async def test_edited_messages_stay_their_agents(desk, mock_model, open_controller):
    mock_model.script(TO_BILLING, LOOK_UP, "Billed.")
    controller = await open_controller(f"{desk}:bare")
    await controller.start("Bill me")
    await controller.run()
    for change in ("messages[0].content=Bill Kim", "messages[-1].content=Not billed."):
        await edit(controller, change)
    await controller.start("Sure?")
    await controller.run()
    sent = json.dumps(mock_model.requests[-1]["messages"][1:])
    assert "Bill Kim" in sent and "[billing]: Not billed." in sent


@wide
async def test_a_refused_model_call_fails_its_step_and_is_made_again(
    desk, project, mock_model, open_controller
):
    mock_model.script(PAY, Refusal(400, "Too long"), "Paid.")
    controller = await open_controller(f"{desk}:hooked")
    await controller.start(FIRST)
    await controller.run()
    failure = controller.head.checkpoint.failure
    assert (failure.node, "Too long" in failure.message) == ("desk", True)
    assert (await finish_turn(controller, []))[0] == "Paid."
    assert (take(project, "ledger"), mock_model.requests[1]) == (["40"], mock_model.requests[2])


@wide
@pytest.mark.parametrize(
    ("replies", "config", "warning"),
    [
        ([call("stock", request="Ask"), ASK], {}, "Give it to the root agent"),
        ([TO_BILLING, ASK], {}, "billing's request lacks the answer to ask"),
        ([ASK], {"streaming": False}, "Set streaming in the RunConfig"),
    ],
)
def test_a_question_or_an_answer_that_the_framework_loses_gets_a_warning(
    replies, config, warning, desk, project, mock_model
):
    mock_model.script(*replies)
    options = ["--config", json.dumps(config), *["--answer", "approved"] * (TO_BILLING in replies)]
    ran = project.run("run", f"{desk}:bare", "--input", "Go", *options, status=0)
    assert warning in ran.out + ran.err
    assert "approved" not in json.dumps(mock_model.requests)


@wide
def test_every_command(desk, project, mock_model):
    def respond(request: dict):
        results = told(request)
        if len(results) == 1:
            return PAY if results == [YES] else "Not paid."
        return "Paid." if results else ASK

    mock_model.respond, target = respond, f"{desk}:hooked"
    drawn = project.run("map", target, status=0).out
    assert all(word in drawn for word in ("billing", "stock", "may ask", "must be a JSON object"))

    start = ("run", target, "--input", "Refund", "--answer", "approved")
    assert project.report(*start, "--dry-run")["held"]["tool"] == "pay"
    stubbed = project.report(*start, "--stub", "pay=play money", status=0)
    assert (stubbed["state"]["messages"][-2]["content"], take(project, "ledger")) == (
        {"result": "play money"},
        [],
    )
    project.run(*start, status=0)
    assert "takes an object" in project.refusal("replay", 3, "--decision", 1, "--answer", "[1]")
    project.run("replay", 3.1, "--decision", 1, "--answer", "rejected", status=0)
    explored = project.report("explore", 3.1)
    assert {each["state"]["output"] for each in explored["branches"]} == {"Paid.", "Not paid."}

    made = len(mock_model.requests)
    assert "the same" in project.run("check", 3, status=0).out
    project.run("export", 3.1, 3.2, "--output", "test_exported.py", status=0)
    command = [sys.executable, "-m", "pytest", "-q", "test_exported.py"]
    tested = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "2 passed" in tested.stdout, tested.stdout
    assert (len(mock_model.requests), take(project, "ledger")) == (made, ["40"])


@wide
def test_main_takes_over_a_scripts_runner(desk, project, mock_model):
    project.write(
        "script.py",
        """
        import asyncio
        import llm_desk

        asyncio.run(llm_desk.play(llm_desk.team(), ["Refund"], []))
        """,
    )
    mock_model.script(LOOK_UP, ASK, PAY, "Paid.")
    project.run("run", "script.py", "--main", status=3)
    state = project.report("resume", "last", "--answer", "approved", status=0)["state"]
    assert (state["output"], state["session"]["seen"]) == ("Paid.", [" A1"])
    assert told(mock_model.requests[-1])[1:] == [YES, {"result": "paid 40 on pro"}]


@wide
@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("root = CycleAgent(name='again', sub_agents=[inner])", "again is a CycleAgent"),
        ("inner.sub_agents = [CycleAgent(name='again')]", "again is a CycleAgent"),
        ("inner.code_executor = UnsafeLocalCodeExecutor()", "inner's code_executor runs outside"),
        ("inner.tools = [StreamingProgressTool(crawl)]", "streaming tool crawl runs outside"),
    ],
)
def test_what_it_cannot_step_is_refused(source, complaint, desk, project):
    project.write(
        "agent.py",
        f"""
        from llm_desk import model
        from trpc_agent_sdk.agents import CycleAgent, LlmAgent
        from trpc_agent_sdk.code_executors import UnsafeLocalCodeExecutor
        from trpc_agent_sdk.tools import StreamingProgressTool

        async def crawl():
            yield "Half way"

        inner = LlmAgent(name="inner", model=model)
        {source}
        """,
    )
    assert complaint in project.refusal("run", "agent.py", "--input", "Go")


@wide
def test_it_needs_no_langgraph(project, mock_model):
    shutil.copy(CASES / "faults" / "trpc_llm_agent.py", project.folder)
    project.write(
        "agent.py",
        """
        import sys

        class Hide:
            def find_spec(self, name, *_):
                if name.startswith(("langgraph", "langchain")):
                    raise ModuleNotFoundError(name, name=name)

        sys.meta_path.insert(0, Hide())
        from trpc_llm_agent import root_agent
        """,
    )
    mock_model.script(PAY)
    assert project.report("run", "agent.py", "--input", "Pay", status=3)["interrupts"]
