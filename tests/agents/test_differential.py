"""Random programs give the same under the debugger as they do from scratch, on their own."""

import itertools
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from graphdebug.debugger.queries.calls import request_and_reply
from tests.contract.loops.model import results_in, texts_in
from tests.support.controllers import listed_calls
from tests.support.mock_openai import call
from tests.support.policies import options_with

ACTIONS = ("count", "note", "route", "till", "open", "add", "trail", "write", "write")
ACTORS = (
    *("buy", "pay", "look", "start", "guardrail", "instructions", "prepare", "history"),
    *("before_model", "rule", "validator", "before_tool", "after_tool", "handoff", "output"),
)
CASES = [
    pytest.param(f"on_{name}.py", seed, marks=pytest.mark.wide if seed else pytest.mark.long)
    for name in ("openai_agents", "pydantic_ai")
    for seed in range(8)
]


class Outcome(NamedTuple):
    output: str
    requests: list[dict]
    ledger: list[str]


@pytest.fixture
def chance(seed, model, project):
    """Writes the seed's program, and has the model call its tools. Returns the seed's generator."""
    chance = random.Random(seed)
    shutil.copytree(Path(__file__).parent / "random_programs", project.folder, dirs_exist_ok=True)
    actions = {name: chance.choices(ACTIONS, k=chance.randint(0, 3)) for name in ACTORS}
    project.write("plan.py", f"ACTIONS = {actions}")
    tools = ["delegate", "pay", "look", "buy", *chance.choices(["buy", "look", "pay"], k=2)]
    chance.shuffle(tools)

    def respond(request):
        done = len(results := results_in(request))
        model.numbers = itertools.count(done)  # So that an equal request gets an equal reply.
        if texts_in(request)[0].startswith("Screen"):
            return "Fine."
        if done == len(tools):
            return " | ".join(results)
        return call(tools[done], **({} if tools[done] == "delegate" else {"item": done}))

    model.respond = respond
    return chance


def take_ledger(project) -> list[str]:
    ledger = project.folder / "ledger.txt"
    lines = ledger.read_text().splitlines() if ledger.exists() else []
    ledger.unlink(missing_ok=True)
    return lines


def take_requests(model) -> list[dict]:
    requests, model.requests = model.requests, []
    return requests


def run_plainly(program, verdicts, model, project) -> Outcome:
    command = [sys.executable, program, json.dumps(verdicts)]
    ran = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    return Outcome(json.loads(ran.stdout), take_requests(model), take_ledger(project))


async def lines_written(controller) -> list[str]:
    """Returns what the branch has added to the ledger, really or not."""
    history, branch, text = controller.history, controller.branch, ""
    for each in await listed_calls(controller):
        if each.type == "file" and each.writes:
            stored = await history.call_of(branch, each.step, each.event)
            text += request_and_reply(each, stored)["request"]["text"]
    return text.splitlines()


async def answer(controller, verdict: bool) -> None:
    await controller.answer(controller.waiting().id, {"type": "approve" if verdict else "reject"})
    await controller.run()


@pytest.mark.parametrize(("program", "seed"), CASES)
async def test_a_random_program(program, chance, model, project, open_controller):
    controller = await open_controller(f"{program}:agent", options_with())
    await controller.start("Go")
    await controller.run()
    verdicts, pauses = [], []
    while controller.head.checkpoint.status == "paused":
        pauses.append((controller.head.checkpoint.step, len(model.requests)))
        verdicts.append(chance.random() < 0.7)
        await controller.reload()
        await answer(controller, verdicts[-1])
    live = Outcome(controller.head.state["output"], take_requests(model), take_ledger(project))

    turned = chance.randrange(len(verdicts))
    others = [*verdicts[:turned], not verdicts[turned]]
    plain, other = (run_plainly(program, each, model, project) for each in (verdicts, others))
    assert live == plain

    # The replay finds the first branch's file, and this worker has that branch's globals.
    project.write("ledger.txt", "".join(f"{line}\n" for line in live.ledger))
    controller.policy = options_with(pretend=True).policy
    step, sent = pauses[turned]
    await controller.seek(1, step, fork=True)
    await answer(controller, others[-1])
    while controller.head.checkpoint.status == "paused":
        await answer(controller, True)
    assert controller.head.state["output"] == other.output
    assert model.requests == [each for each in other.requests[sent:] if each not in live.requests]
    assert await lines_written(controller) == other.ledger
    assert take_ledger(project) == live.ledger
