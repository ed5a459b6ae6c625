"""Random agents do the same under graphdebug as under the Runner alone, on a replay too.

TRPC_SEEDS="6 7 102" runs other seeds.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.controllers import output_of
from tests.support.mock_openai import KEY, MODEL, MockOpenAI, Refusal, call
from tests.support.policies import options_with

pytestmark = pytest.mark.long

AGENTS = Path(__file__).parent / "graphs" / "random_agents.py"
SEEDS = os.environ.get("TRPC_SEEDS", "1 3 100 101").split()


@pytest.fixture(scope="module")
def server():
    with MockOpenAI() as mock:

        def respond(request):
            messages = request["messages"]
            if "flaky" in json.dumps(messages[0]) and mock.requests[-2:-1] != [request]:
                return Refusal(503, "Try again")
            if request.get("tools") and messages[-1]["role"] != "tool":
                return call(request["tools"][0]["function"]["name"], item="pens")
            return f"Reply to {len(messages)} messages."

        mock.respond = respond
        yield mock


@pytest.fixture(scope="module")
def settings(server):
    values = {"API_KEY": KEY, "BASE_URL": server.url, "MODEL_NAME": MODEL}
    return {f"TRPC_AGENT_{name}": value for name, value in values.items()}


@pytest.fixture(scope="module")
def play_plainly(settings):
    """One process plays all seeds."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = settings | {"PATH": os.environ["PATH"]}
    with subprocess.Popen([sys.executable, AGENTS], env=environment, **pipes) as process:

        def play(seed: str) -> dict:
            print(seed, file=process.stdin, flush=True)
            line = next(line for line in process.stdout if line.startswith("RESULT "))
            return json.loads(line.removeprefix("RESULT "))

        yield play


def take_requests(server) -> list:
    """Without the timings and the ids, which differ in every run."""
    ids = r"call_mock\d+|[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|chatcmpl-\w+"
    text = re.sub(rf"[\d.]+ ?ms\b|{ids}", "", json.dumps(server.requests))
    server.requests.clear()
    return json.loads(text)


async def finish_turn(controller, keys, *, restoring: bool) -> dict:
    questions = []
    while (status := controller.head.checkpoint.status) != "done":
        assert status != "failed", controller.head.checkpoint.failure
        if restoring:
            # Moving the head away and back makes the worker restore the snapshot.
            branch, step = controller.branch, controller.head.checkpoint.step
            await controller.seek(1, 1 if step == 0 else 0)
            await controller.seek(branch, step)
        if status == "paused":
            questions.append(controller.waiting().payload)
            await controller.answer(controller.waiting().id, {"n": len(questions)})
        else:
            await controller.run(1)
    values = {key: controller.head.state.get(key) for key in keys}
    return {"questions": questions, "output": output_of(controller), "values": values}


@pytest.mark.wide
@pytest.mark.parametrize("seed", SEEDS)
async def test_straight_through_and_restored_at_each_step(
    seed, server, settings, play_plainly, open_controller, monkeypatch
):
    server.requests.clear()
    plain, requests = play_plainly(seed), take_requests(server)
    assert requests
    for name, value in {**settings, "SEED": seed}.items():
        monkeypatch.setenv(name, value)
    controller = await open_controller(
        f"{AGENTS}:from_environment",
        options_with(recordings="fresh", yes=True),
        config=plain["config"],
        context={"metadata": {"plan": "gold"}},
    )
    for restoring in (False, True):
        for turn, expected in zip(plain["turns"], plain["results"], strict=True):
            if restoring and turn == plain["turns"][0]:
                await controller.seek(1, 0, fork=True)
            else:
                await controller.start(turn)
            got = await finish_turn(controller, expected["values"], restoring=restoring)
            assert got == expected, (turn, restoring)
        assert take_requests(server) == requests, restoring
