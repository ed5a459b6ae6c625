"""A chat's earlier messages are converted once, and still follow what the code does to them."""

import itertools
import json
import subprocess
import sys

import pytest

from tests.agents.test_differential import take_requests
from tests.contract.loops.model import texts_in
from tests.support.mock_openai import call
from tests.support.policies import options_with

pytestmark = pytest.mark.long

TURNS = ["one", "two", "three", "four", "forget", "five", "six", "forget", "seven"]


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai"])
async def test_a_message_is_changed_in_place(
    framework, model, project, open_controller, monkeypatch
):
    def respond(request):
        model.numbers = itertools.count(len(request["messages"]))
        last = request["messages"][-1]["content"]
        return call("forget") if last == "forget" else f"You said {last}"

    model.respond = respond
    monkeypatch.setenv("FRAMEWORK", framework)
    command = [sys.executable, "censors.py", json.dumps(TURNS)]
    subprocess.run(command, cwd=project.folder, check=True, timeout=120)
    plain = take_requests(model)
    assert texts_in(plain[-1])[0] == "one (forgotten) (forgotten)"

    controller = await open_controller("censors.py:agent", options_with())
    for text in TURNS:
        await controller.start(text)
        if text == "forget":
            # The failed try has changed the message too, and its retry must not see that.
            broken = project.write("broken", "")
            assert (await controller.run()).reason == "failed"
            broken.unlink()
        while (await controller.run(1)).reason != "done":
            assert controller.head.checkpoint.failure is None
        said = [each["content"] for each in controller.head.state["messages"]]
        assert said[0] == texts_in(model.requests[-1])[0]
        assert said[-1].startswith("You said")
    assert model.requests == plain
    stored = await controller.history.load(controller.branch)
    assert stored.state == controller.head.state
