"""The graph that most benchmarks run: one node in a loop, and then one question."""

import contextlib
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store

COMMAND = [sys.executable, "-m", "graphdebug"]
ITEM_BYTES = 1024

_SOURCE = """
import base64, operator, os
from typing import Annotated, TypedDict

from pydantic import BaseModel

{imports}


class State({base}):
    n: int
    items: Annotated[list[str], operator.add]


def work(state):
    return {{"n": state{n} + 1, {update}}}


def gate(state):
    interrupt(os.getpid())
    return {{}}


def route(state):
    return "work" if state{n} < {steps} else "gate"


graph = StateGraph(State)
graph.add_node("work", work)
graph.add_node("gate", gate)
graph.add_edge(START, "work")
graph.add_conditional_edges("work", route, {{"work": "work", "gate": "gate"}})
graph.add_edge("gate", END)
"""
_ENGINES = {
    "our runtime": {
        "imports": "from graphdebug import END, START, StateGraph, interrupt",
        "base": "BaseModel",
        "n": ".n",
    },
    "LangGraph": {
        "imports": "from langgraph.graph import END, START, StateGraph\n"
        "from langgraph.types import interrupt",
        "base": "TypedDict",
        "n": '["n"]',
    },
}
_UPDATES = {
    "counter": "",
    "growing list": f'"items": [base64.b64encode(os.urandom({ITEM_BYTES * 3 // 4})).decode()]',
}
ENGINES, SHAPES = list(_ENGINES), list(_UPDATES)
INPUT = {"n": 0, "items": []}
CONFIG = {"recursion_limit": 100_000}


@contextlib.contextmanager
def project(source: str) -> Iterator[Path]:
    """Makes a new folder, with `source` as flow.py."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "flow.py").write_text(source)
        yield Path(name)


def loop(engine: str, shape: str, steps: int) -> str:
    return _SOURCE.format(**_ENGINES[engine], update=_UPDATES[shape], steps=steps)


@contextlib.asynccontextmanager
async def loaded(folder: Path) -> AsyncIterator[Controller]:
    """Yields a controller whose worker has imported the folder's graph."""
    launch = new_launch("flow.py", Overrides(config=CONFIG), folder)
    async with (
        await Store.open(folder / "runs.db") as store,
        Controller(store, launch, Options(max_steps=100_000)) as controller,
    ):
        await controller.load()
        yield controller


async def run_to_the_question(controller: Controller) -> None:
    await controller.start(INPUT)
    if (stop := await controller.run()).reason != "paused":
        raise AssertionError(f"{stop}: {controller.head.checkpoint.failure}")
