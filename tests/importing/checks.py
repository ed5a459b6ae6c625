"""Holds an imported case to what plain LangGraph does from scratch."""

import datetime
import json
from pathlib import Path

from tests.importing.service import FOLDER
from tests.langgraph_engine.cases import EXPECTED, is_subset, straight
from tests.support.controllers import back_to_decision


async def finish(controller, script: dict, first: int, trace: Path) -> None:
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


async def replay_each_script(controller, name: str, trace: Path) -> None:
    original, *others = EXPECTED[name]["scripts"]
    assert is_subset(original["outcome"], controller.head.state)
    for script in others:
        shared = next(
            n for n, each in enumerate(script["answers"]) if each != original["answers"][n]
        )
        await back_to_decision(controller, shared + 1)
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


def check_finding(project, graph, database) -> None:
    """`graph` is `flows.CHAT`, with a saver on `database`."""

    def say(thread, text, **metadata):
        config = {"configurable": {"thread_id": thread}, "metadata": metadata}
        graph.invoke({"messages": [text]}, config)

    def found(*words):
        listed = project.report("import", "flow.py", "--from", database, *words, status=0)
        return [(each["thread"], each["first_message"]) for each in listed]

    say("a", "Where is my Parcel?", user="ada", tier=2)
    between = datetime.datetime.now(datetime.UTC).isoformat()
    say("b", "Hello", user="bob", tier=2)
    say("b", "A parcel is lost")
    say("c", "Close my account", user="bob", tier=1)
    assert found("--find", "PARCEL", "--limit", 1, "--page", 2) == [("a", "Where is my Parcel?")]
    assert found("--since", between, "--where", "tier=2", "--where", "user=bob") == [("b", "Hello")]
    assert [thread for thread, _ in found("--since", between)] == ["c", "b"]


def _as_words(script: dict) -> list[str]:
    return [word for each in script["answers"] for word in ("--answer", json.dumps(each["answer"]))]
