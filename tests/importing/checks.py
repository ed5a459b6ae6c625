"""Holds an imported case to what plain LangGraph does from scratch."""

import json
from pathlib import Path

from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.session.controller import Controller
from tests.importing.service import FOLDER
from tests.langgraph_engine.cases import EXPECTED, is_subset, straight


async def finish(controller: Controller, script: dict, first: int, trace: Path) -> None:
    """Give the answers from number `first` on. Nothing may run that a plain run would not."""
    for answer, ran in zip(script["answers"][first:], script["ran"][first + 1 :], strict=True):
        trace.write_text("")
        waiting = controller.head.checkpoint.interrupts
        [asked] = [i for i in waiting if is_subset(answer.get("payload", i.payload), i.payload)]
        await controller.answer(asked.id, answer["answer"])
        await straight(controller)
        assert sorted(trace.read_text().splitlines()) == ran
    assert controller.head.checkpoint.status == "done"
    assert is_subset(script["outcome"], controller.head.state), controller.head.state


async def replay_each_script(controller: Controller, name: str, trace: Path) -> None:
    original, *others = EXPECTED[name]["scripts"]
    assert is_subset(original["outcome"], controller.head.state)
    for script in others:
        shared = next(
            n for n, each in enumerate(script["answers"]) if each != original["answers"][n]
        )
        step, _ = await find_decision(controller.history, 1, shared + 1)
        await controller.seek(1, step, fork=True)
        await finish(controller, script, shared, trace)


def check_both_threads(project, database) -> None:
    words = ("import", FOLDER / "route.py", "--from", database, "--thread")
    first, second = EXPECTED["route"]["scripts"][:2]
    [asked] = project.report(*words, "paused-0", status=0)["interrupts"]
    assert asked["form"]["source"] == "inferred"
    resumed = project.report("resume", "1", *_as_words(first), status=0)
    assert is_subset(first["outcome"], resumed["state"])
    finished = project.report(*words, "finished", status=0)
    assert (finished["state"], finished["decisions"]) == (resumed["state"], resumed["decisions"])
    replayed = project.report("replay", "2", "--decision", 1, *_as_words(second), status=0)
    assert is_subset(second["outcome"], replayed["state"])


def _as_words(script: dict) -> list[str]:
    return [word for each in script["answers"] for word in ("--answer", json.dumps(each["answer"]))]
