"""The time to read, search and jump in a long transcript."""

import asyncio
from functools import partial
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure, medians
from benchmarks.terminal import Terminal, running

_LONG, _SHORT = 5_000, 50
_UP, _END = "\x1b[A", "\x1b[F"

_SOURCE = """
import operator
from typing import Annotated

from pydantic import BaseModel

from graphdebug import END, START, Message, StateGraph

TEXT = "Here is **what I found** about `order %d`:\\n\\n" + "- another thing to know\\n" * 4


class State(BaseModel):
    messages: Annotated[list[Message], operator.add] = []


def say(state):
    number = len(state.messages)
    text = TEXT % number + "a needle" * (number == {count} // 2)
    return {{"messages": [Message(type="ai" if number % 2 else "human", content=text)]}}


graph = StateGraph(State).add_node("say", say).add_edge(START, "say")
graph.add_conditional_edges("say", lambda state: "say" if len(state.messages) < {count} else END)
"""


def measure() -> list[Figure]:
    with (
        loops.project(_SOURCE.format(count=_LONG)) as long,
        loops.project(_SOURCE.format(count=_SHORT)) as short,
    ):
        for folder in (long, short):
            asyncio.run(_store_the_chat(folder))
        *opening, whole = medians(
            partial(_open, long), partial(_open, short), partial(_open, long, f"of {_LONG:,}")
        )
        sizes = f"{_LONG:,} messages against {_SHORT}"
        figures = [
            Figure(f"Opening a transcript, {sizes}", *opening, "ms", 1.5),
            Figure("… until its earlier steps are read too", whole, opening[1], "ms"),
        ]
        command = [*loops.COMMAND, "open", "1.1"]
        with running(command, long) as one, running(command, short) as other:
            for terminal, count in ((one, _LONG), (other, _SHORT)):
                terminal.time("", f"of {count:,}")
            for work, timed in {"A key": _key, "A search": _search, "A jump": _jump}.items():
                times = medians(
                    partial(timed, one, _LONG), partial(timed, other, _SHORT), rounds=11
                )
                figures.append(Figure(f"{work} in a transcript, {sizes}", *times, "ms", 2))
        return figures


async def _store_the_chat(folder: Path) -> None:
    async with loops.loaded(folder) as controller:
        await controller.start({})
        await controller.run()


def _open(folder: Path, text: str = "from step") -> float:
    with running([*loops.COMMAND, "open", "1.1"], folder) as terminal:
        return terminal.time("", text)


def _press(terminal: Terminal, keys: str) -> None:
    terminal.time(keys, "")
    terminal.idle(0.4)


def _key(terminal: Terminal, count: int) -> float:
    _press(terminal, _END)
    return terminal.time(_UP, f"{count - 1:,} of {count:,}")


def _search(terminal: Terminal, count: int) -> float:
    _press(terminal, f"{_END}/needle")
    return terminal.time("\r", f"{count // 2 + 1:,} of {count:,}")


def _jump(terminal: Terminal, count: int) -> float:
    """Jumps from a message in the middle to its step, and then returns to the last step."""
    _press(terminal, "/needle\r")
    jump = terminal.time("g", f"step {count // 2 + 1} of {count}")
    _press(terminal, "}")
    return jump
