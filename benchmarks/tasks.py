"""How soon the table of parallel tasks follows a key, with 500 tasks and with 12."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import loops
from benchmarks.figures import Figure, medians
from benchmarks.terminal import Terminal, running

_FEW, _MANY = 12, 500
_DOWN, _UP, _ESCAPE = "\x1b[B", "\x1b[A", "\x1b"
_FAN_OUT = """
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    count: int
    parts: Annotated[list, operator.add]


graph = StateGraph(State).add_node("write", lambda work: {"parts": [f"About {work['title']}"]})
graph.add_conditional_edges(
    START, lambda state: [Send("write", {"title": f"part{n + 1}"}) for n in range(state["count"])]
)
"""


def measure() -> list[Figure]:
    with _opened(_MANY) as many, _opened(_FEW) as few:

        def figure(work: str, delay: Callable[[Terminal], float], limit: float | None) -> Figure:
            value, baseline = medians(partial(delay, many), partial(delay, few), rounds=21)
            return Figure(f"{work}, {_MANY} against {_FEW}", value, baseline, "ms", limit)

        opening = figure("Opening the table of tasks", _open_and_close, None)
        for terminal in (many, few):
            terminal.time("T", "write #1 part1")
        return [figure("A key in the table of tasks", _down_and_up, 2), opening]


@contextlib.contextmanager
def _opened(count: int) -> Iterator[Terminal]:
    with loops.project(_FAN_OUT) as folder:
        words = ["run", "flow.py", "--input", f'{{"count": {count}}}', "--db", "runs.db"]
        subprocess.run([*loops.COMMAND, *words], cwd=folder, check=True, capture_output=True)
        with running([*loops.COMMAND, "open", "last"], folder) as terminal:
            terminal.time("", "State · step")
            terminal.idle(2)
            yield terminal


def _open_and_close(terminal: Terminal) -> float:
    delay = terminal.time("T", "write #1 part1")
    terminal.time(_ESCAPE, "quit")
    terminal.idle(0.1)
    return delay


def _down_and_up(terminal: Terminal) -> float:
    terminal.idle(0.1)
    delay = terminal.time(_DOWN, "write #2 part2")
    terminal.time(_UP, "write #1 part1")
    return delay
