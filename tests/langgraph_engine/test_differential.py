"""Random programs do the same under graphdebug as alone: straight through, and after a replay."""

import contextlib
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.controllers import edit, report_of
from tests.support.mock_openai import USAGE, Raw
from tests.support.policies import options_with

PROGRAMS = Path(__file__).with_name("random_programs.py")
INPUT = {"messages": ["hi"], "log": []}


def respond(request):
    """The same request always gets the same reply, down to its tool call's id."""
    digest = hashlib.sha256(json.dumps(request["messages"]).encode()).hexdigest()[:8]
    if not request.get("tools") or request["messages"][-1]["role"] == "tool":
        return f"reply {digest}"
    function = {"name": "pay", "arguments": '{"amount": 5}'}
    calls = [{"id": f"call_{digest}", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return Raw([json.dumps({"choices": [choice], "usage": USAGE}).encode()], "application/json")


def answer_to(payload, agrees):
    if isinstance(payload, dict):
        return {"decisions": [{"type": "approve" if agrees else "reject"}]}
    return "yes" if agrees else "no"


class Side:
    """Plays programs, and notes all that can be seen of each move."""

    def __init__(self, mock, trace: Path):
        self.mock, self.trace = mock, trace

    def seen(self, asked, values):
        self.waiting = sorted(asked.items(), key=lambda item: json.dumps(item[1]))
        self.trace.touch()
        # Parallel nodes run in any order.
        seen = {
            "questions": [payload for _, payload in self.waiting],
            "threads": sorted(self.trace.read_text().splitlines()),
            "requests": sorted(self.mock.bodies),
            "values": None if asked else values,
        }
        self.trace.unlink()
        self.mock.bodies.clear()
        return seen

    async def answer_all(self, first: int, refusing: int | None):
        """Answers from decision `first` on, with a yes to all but decision `refusing`."""
        moves = []
        while self.waiting:
            key, payload = self.waiting[0]
            moves.append(await self.answer(key, answer_to(payload, first + len(moves) != refusing)))
        return moves


class Plain(Side):
    def __init__(self, mock, trace, process):
        super().__init__(mock, trace)
        self.process = process

    async def start(self, seed):
        return self.send({**INPUT, "program": seed})

    async def answer(self, key, value):
        return self.send({key: value})

    def send(self, move):
        print(json.dumps(move), file=self.process.stdin, flush=True)
        return self.seen(*json.loads(self.process.stdout.readline()))


class Debugged(Side):
    def __init__(self, mock, trace, controller, restarts):
        """With `restarts`, each answer and each replay has a new process."""
        super().__init__(mock, trace)
        self.controller, self.restarts = controller, restarts

    async def restart(self):
        if self.restarts:
            await self.controller.reload()

    async def start(self, seed):
        await self.controller.seek(1, 0)
        await edit(self.controller, f"/program={seed}")
        return await self.run()

    async def answer(self, key, value):
        await self.restart()
        await self.controller.answer(key, value)
        return await self.run()

    async def go_back_to(self, decision: int):
        controller = self.controller
        step, _ = (await controller.history.decisions(controller.branch))[decision]
        await controller.seek(controller.branch, step - 1)
        self.look()

    async def ending_from(self, branch: int, step: int):
        """Replays from a step with a yes to every question, and returns the last values."""
        await self.controller.seek(branch, step, fork=True)
        await self.restart()
        return [await self.run(), *await self.answer_all(0, None)][-1]["values"]

    async def run(self):
        await self.controller.run()
        controller = self.controller
        report = await report_of(controller)
        assert report["error"] is None
        return self.look()

    def look(self):
        head = self.controller.head
        texts = [message["content"] for message in head.state["messages"]]
        asked = {each.id: each.payload for each in head.checkpoint.interrupts}
        return self.seen(asked, [head.state["log"], texts])


@contextlib.contextmanager
def plain_process(folder, trace):
    with subprocess.Popen(
        [sys.executable, PROGRAMS.name],
        cwd=folder,
        env=os.environ | {"TRACE": str(trace)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.sampled("async-seeds1", "sync-seeds5")
@pytest.mark.parametrize(
    ("mode", "seeds", "live", "restarts"),
    [
        ("sync", range(3), True, False),
        pytest.param("async", range(3, 13), True, False, marks=pytest.mark.long),
        pytest.param("sync", range(13, 23), True, False, marks=pytest.mark.long),
        pytest.param("async", range(23, 27), False, False, marks=pytest.mark.long),
        pytest.param("sync", range(27, 31), False, False, marks=pytest.mark.long),
        pytest.param("sync", range(31, 33), True, True, marks=pytest.mark.long),
        pytest.param("async", range(33, 37), True, True, marks=pytest.mark.long),
    ],
)
async def test_a_program_cannot_tell(
    project, open_controller, mock_model, monkeypatch, tmp_path_factory, mode, seeds, live, restarts
):
    traces = tmp_path_factory.mktemp("traces")
    shutil.copy(PROGRAMS, project.folder)
    monkeypatch.setenv("PROGRAMS", json.dumps([list(seeds), mode]))
    monkeypatch.setenv("TRACE", str(traces / "debugged"))
    mock_model.respond = respond
    with plain_process(project.folder, traces / "plain") as process:
        controller = await open_controller(
            f"{PROGRAMS.name}:graph",
            options_with(recordings="fresh" if live else "usual", yes=True),
        )
        await controller.start({**INPUT, "program": -1})
        assert controller.launch.mode == mode
        plain = Plain(mock_model, traces / "plain", process)
        debugged = Debugged(mock_model, traces / "debugged", controller, restarts)
        for seed in seeds:
            expected = [await plain.start(seed), *await plain.answer_all(0, None)]
            actual = [await debugged.start(seed), *await debugged.answer_all(0, None)]
            assert actual == expected, f"seed {seed}"

            branch, tip = controller.branch, controller.head.checkpoint.step
            steps = range(2, tip)
            for step in random.Random(seed).sample(steps, min(2 if restarts else 4, len(steps))):
                ending = await debugged.ending_from(branch, step)
                assert ending == expected[-1]["values"], f"seed {seed}, replayed from step {step}"
            await controller.seek(branch)

            changed = random.Random(seed).randrange(len(expected) - 1)
            await plain.start(seed)
            expected = (await plain.answer_all(0, changed))[changed:]
            await debugged.go_back_to(changed)
            actual = await debugged.answer_all(changed, changed)
            for ours, theirs in zip(actual, expected, strict=True) if not live else ():
                # A call that has a recording is not sent.
                assert set(ours.pop("requests")) <= set(theirs.pop("requests"))
            assert actual == expected, f"seed {seed}, replayed from decision {changed + 1}"


@pytest.mark.long
async def test_our_runtime_sends_what_it_sends_in_a_program(project, open_controller, mock_model):
    source = """
        from graphdebug import Run
        from sample_graphs.bank import graph

        if __name__ == "__main__":
            Run(graph).start({"messages": [{"role": "user", "content": "Hi"}]})
    """
    project.write("flow.py", source)
    mock_model.respond = lambda request: "Hello"
    subprocess.run([sys.executable, "flow.py"], cwd=project.folder, check=True)
    for options in (options_with(), options_with(stream=True)):
        controller = await open_controller("flow.py:graph", options)
        await controller.start("Hi")
        await controller.run()
    assert mock_model.bodies == mock_model.bodies[:1] * 3
