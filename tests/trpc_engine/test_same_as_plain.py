"""A GraphAgent gives the same result, and sends the same prompts, as under the Runner alone."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.controllers import edit
from tests.support.mock_openai import call
from tests.support.policies import options_with

pytestmark = pytest.mark.long

GRAPHS = Path(__file__).parent / "graphs"
KIM = {"who": "Kim"}
SCRIPTS = {
    "turns around a gate": ["draft a note", KIM, "report now", "draft more", {"who": "Lee"}],
    "an agent's tool asks": ["buy pens", {"status": "approved"}, "report now"],
    "a callback ends a turn": ["report now", "closed", "report again"],
}


@pytest.fixture
async def office(model, open_controller):
    def respond(request):
        if request.get("tools") and "tool" not in [each["role"] for each in request["messages"]]:
            return call(request["tools"][0]["function"]["name"], item="pens")
        return f"Reply to {len(request['messages'])} messages."

    model.respond = respond
    target = f"{GRAPHS / 'office.py'}:root_agent"
    return await open_controller(
        target, options_with(recordings="fresh", yes=True), context={"user": "kim"}
    )


def take_prompts(model) -> list:
    """Without the timings and the call ids, which differ in every run."""
    text = re.sub(
        r"[\d.]+ ?ms|call_mock\d+|(_running|interrupt)\W+[0-9a-f]{32}",
        "",
        json.dumps(model.requests),
    )
    model.requests.clear()
    return json.loads(text)


async def play(controller, script: list, *, restoring: bool = False) -> None:
    for move in script:
        if isinstance(move, dict):
            await controller.answer(controller.waiting().id, move)
        elif move:
            await controller.start(move)
        while controller.head.checkpoint.status == "stopped":
            if restoring:
                # Moving the head away and back makes the worker restore the snapshot.
                branch, step = controller.branch, controller.head.checkpoint.step
                await controller.seek(1, 1 if step == 0 else 0)
                await controller.seek(branch, step)
            await controller.run(1)


@pytest.mark.sampled("an agent's tool asks")
@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
async def test_straight_through_and_restored_at_each_step(script, office, model):
    command = [sys.executable, GRAPHS / "plain_runner.py", json.dumps(script)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected, prompts = json.loads(json.loads(printed.splitlines()[-1])), take_prompts(model)

    await play(office, script)
    said = [getattr(event, "text", "") for _, event in await office.history.events(office.branch)]
    assert "".join(said).count("a call begins") == printed.count("a call begins") == len(script)
    assert json.loads(office.head.state["last_response"]) == expected
    assert take_prompts(model) == prompts

    await office.seek(1, 0)
    await play(office, ["", *script[1:]], restoring=True)
    assert json.loads(office.head.state["last_response"]) == expected
    assert take_prompts(model) == prompts


@pytest.mark.wide
async def test_an_edit_while_an_agent_waits_repeats_no_model_call(office, model):
    await play(office, ["buy pens"])
    asked = office.waiting()
    await edit(office, 'log=["edited"]')
    await office.run()
    assert (office.waiting().payload, len(model.requests)) == (asked.payload, 1)
    await play(office, [{"status": "approved"}])
    assert (office.head.state["log"], len(model.requests)) == (["edited"], 2)
    assert "approved" in json.dumps(model.requests[-1])


@pytest.mark.wide
async def test_a_pause_after_a_nested_graph_carries_a_warning(office):
    await play(office, ["nest it"])
    [warning] = office.head.checkpoint.warnings
    assert (warning.node, "loses state" in warning.message) == ("nest", True)
    await play(office, [KIM])
    assert office.head.state["log"] == ["intake", "signed by Kim"]
    [tool] = [event for _, event in await office.history.events(1) if event.kind == "tool"]
    assert (tool.node, tool.result) == ("tell", {"count": 7})


@pytest.mark.wide
async def test_a_callback_that_costs_the_session_its_checkpoints_gets_a_warning(office):
    await play(office, ["report now", "draft carelessly"])
    [warning] = [event for _, event in await office.history.events(1) if event.kind == "warning"]
    assert "before_agent_callback set ctx.state" in warning.text
