"""Eight yes-or-no gates in a row: exploring them, against running each branch from scratch."""

import asyncio
import itertools
import runpy
import time
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure
from graphdebug import Run
from graphdebug.debugger.explore import Explorer
from graphdebug.debugger.replay.policy import Policy

GATES = 8
BRANCHES = 2**GATES
FORKS = 2 * BRANCHES - 2

GRAPH = f"""
import operator
import os
import time
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class State(BaseModel):
    answers: Annotated[list[bool], operator.add] = []


def gate(state):
    return {{"answers": [bool(interrupt("Go on?"))]}}


def work(state):
    time.sleep(0.01)
    with open(Path(__file__).with_name("ran"), "a") as ran:
        print(os.getpid(), file=ran)


graph = StateGraph(State)
last = START
for number in range({GATES}):
    for node in (gate, work):
        graph.add_node(name := f"{{node.__name__}}{{number}}", node)
        graph.add_edge(last, name)
        last = name
graph.add_edge(last, END)
"""


def measure() -> list[Figure]:
    with loops.project(GRAPH) as folder:
        exploring, branches = asyncio.run(_explore(folder))
        ran = (folder / "ran").read_text().split()
        if (branches, len(ran), len(set(ran))) != (BRANCHES, FORKS, 1):
            raise AssertionError(f"{branches} branches, {len(ran)} runs, {len(set(ran))} workers")
        from_scratch = _run_each_from_scratch(folder / "flow.py")
    work = f"Exploring {branches} branches: {len(ran)} runs of a 10 ms node, in one worker"
    return [Figure(work, exploring, from_scratch, "s", limit=0.5)]


async def _explore(folder: Path) -> tuple[float, int]:
    """The time includes starting the worker and storing every step."""
    started = time.perf_counter()
    async with loops.loaded(folder) as controller:
        # As `explore TARGET --yes` does. Each node writes a line, so that its runs can be counted.
        controller.policy = Policy("rerun", yes=True)
        explorer = Explorer(controller, await controller.load())
        await controller.start({})
        found = (await explorer.run()).found
    return time.perf_counter() - started, len({str(each.tip.state) for each in found})


def _run_each_from_scratch(file: Path) -> float:
    """Runs the branches in this process, with no debugger and nothing stored."""
    graph = runpy.run_path(str(file))["graph"]
    started = time.perf_counter()
    for answers in itertools.product((True, False), repeat=GATES):
        run = Run(graph).start({})
        for answer in answers:
            run.answer(answer)
    return time.perf_counter() - started
