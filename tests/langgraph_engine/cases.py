"""The graphs in tests/cases/langgraph, with what each gave on plain LangGraph."""

import json

from tests.support.commands import CASES
from tests.support.controllers import back_to_decision

EXPECTED = json.loads((CASES / "langgraph" / "expected.json").read_text())


def case_file(name: str) -> str:
    return str(CASES / "langgraph" / f"{name}.py")


class Trace:
    """The nodes, tasks and tools that a case has started."""

    def __init__(self, folder, monkeypatch):
        self._path = folder / "trace"
        self._path.write_text("")
        monkeypatch.setenv("CASE_TRACE", str(self._path))

    def take(self) -> list[str]:
        names = sorted(self._path.read_text().splitlines())
        self._path.write_text("")
        return names


def is_subset(part, whole) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and is_subset(item, whole[key]) for key, item in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(is_subset, part, whole))
    return part == whole


def assert_outcome(state, script):
    assert is_subset(script["outcome"], state), f"{state} is not {script['outcome']}"


def id_for(answer, payloads: dict) -> str:
    """The one waiting interrupt that a script's answer is for."""
    [match] = [
        key for key, sent in payloads.items() if is_subset(answer.get("payload", sent), sent)
    ]
    return match


async def straight(controller):
    while (await controller.run()).reason == "static pause":
        pass


async def stepwise(controller):
    while controller.head.checkpoint.status == "stopped":
        await controller.run(1)


async def restoring_each_step(controller):
    while controller.head.checkpoint.status == "stopped":
        # Moving the head away and back makes the worker drop its run and restore the snapshot.
        branch, step = controller.branch, controller.head.checkpoint.step
        assert step < 200, "restoring makes no progress"
        await controller.seek(branch, 0)
        await controller.seek(branch, step)
        await controller.run(1)


async def play(controller, answers, trace, advance) -> list[list[str]]:
    ran = []
    for answer in answers:
        payloads = {each.id: each.payload for each in controller.head.checkpoint.interrupts}
        await controller.answer(id_for(answer, payloads), answer["answer"])
        await advance(controller)
        ran.append(trace.take())
    assert controller.head.checkpoint.status == "done", controller.head.checkpoint
    return ran


async def check_every_way(controller, case, trace):
    """Each script straight through, stepped, restored at each step, and as a replay of script 0."""
    await controller.start(case["input"])
    for advance in (straight, stepwise, restoring_each_step):
        for script in case["scripts"]:
            await controller.seek(1, 0)
            await advance(controller)
            ran = [trace.take(), *await play(controller, script["answers"], trace, advance)]
            assert_outcome(controller.head.state, script)
            # A function that is restored in its middle starts again from its first line.
            assert advance is restoring_each_step or ran == script["ran"]

    original = case["scripts"][0]["answers"]
    for script in case["scripts"][1:]:
        pairs = zip(original, script["answers"], strict=False)
        edited = next(number for number, (old, new) in enumerate(pairs) if old != new)
        await back_to_decision(controller, edited + 1)
        ran = await play(controller, script["answers"][edited:], trace, straight)
        assert_outcome(controller.head.state, script)
        assert ran == script["ran"][edited + 1 :]
    assert_outcome((await controller.history.load(1)).state, case["scripts"][0])
