"""Kills the debugger or the worker at random moments."""

import contextlib
import os
import random
import re
import signal
import sqlite3
import time

import pytest

from tests.support.graphs import marks, wait_until
from tests.support.processes import is_running

ROUNDS, STEPS_A_ROUND = 6, 20

GRAPH = """
import operator, os, time
from typing import Annotated

from pydantic import BaseModel

{imports}

print(os.getpid(), file=open("workers", "a"), flush=True)


class State(BaseModel):
    n: int = 0
    log: Annotated[list[str], operator.add] = []


def work(state):
    time.sleep(0.001)
    return {{"n": state.n + 1, "log": [f"{{state.n}} " * 100]}}


def gate(state):
    return {{"log": [interrupt(state.n)]}}


graph = StateGraph(State)
graph.add_node("work", work)
graph.add_node("gate", gate)
graph.add_edge(START, "work")
routes = {{"work": "work", "gate": "gate", "end": END}}
graph.add_conditional_edges("work", lambda s: "work" if s.n % {steps} else "gate", routes)
graph.add_conditional_edges("gate", lambda s: "work" if s.n < {total} else "end", routes)
"""
NATIVE = "from graphdebug import END, START, StateGraph, interrupt"
LANGGRAPH = (
    "from langgraph.graph import END, START, StateGraph\nfrom langgraph.types import interrupt"
)
ANSWERS = [f"answer {n}" for n in range(ROUNDS)]
LOG = [
    entry
    for turn, answer in enumerate(ANSWERS)
    for entry in [*(f"{turn * STEPS_A_ROUND + n} " * 100 for n in range(STEPS_A_ROUND)), answer]
]


def answers_after(report):
    return [word for answer in ANSWERS[len(report["decisions"]) :] for word in ("--answer", answer)]


def kill_once(project, words, chance):
    """What the command printed before it, or its worker, was killed."""
    with project.start(*words) as command:
        printed = [command.stdout.readline() for _ in range(chance.randrange(1, 40))]
        time.sleep(chance.random() / 200)
        victim = chance.choice([command.pid, marks(project.folder / "workers")[-1]])
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        printed.append(command.stdout.read())
        assert "Traceback" not in command.stderr.read()
    return "".join(printed)


@pytest.mark.sampled("langgraph")
@pytest.mark.parametrize(
    ("imports", "kills"), [(NATIVE, 15), (LANGGRAPH, 4)], ids=["native", "langgraph"]
)
@pytest.mark.long
def test_nothing_reported_is_lost(project, imports, kills):
    source = GRAPH.format(imports=imports, steps=STEPS_A_ROUND, total=ROUNDS * STEPS_A_ROUND)
    project.write("flow.py", source)
    chance, report = random.Random(100), {"status": "done"}
    while kills:
        if report["status"] == "done":
            report = project.report("run", "flow.py", "--input", '{"n": 0}', "--max-steps", 1)
        before = report
        printed = kill_once(project, ["resume", "last", *answers_after(before)], chance)
        with contextlib.closing(sqlite3.connect(project.database)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        report = project.report("show", "last", status=0)
        for kind, key in (("node", "path"), ("decision", "decisions")):
            reported = len(re.findall(rf"(?m)^{kind} ", printed))
            assert len(report[key]) >= len(before[key]) + reported
        assert report["state"]["log"] == LOG[: len(report["state"]["log"])]
        assert report["status"] != "done" or report["state"]["log"] == LOG
        kills -= report["status"] != "done"
    assert project.report("resume", "last", *answers_after(report), status=0)["state"]["log"] == LOG
    wait_until(lambda: not any(map(is_running, marks(project.folder / "workers"))))
