"""Small graphs that several test files load."""

import textwrap
import time

from tests.support.screen import PATIENCE

_HEAD = """
import operator, os, sys, time
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class State(BaseModel):
    n: int = 0
    value: Any = None
    log: Annotated[list[str], operator.add] = []
"""
_TAIL = """

graph = StateGraph(State)
last = START
for node in [{}]:
    graph.add_node(node.__name__, node)
    graph.add_edge(last, node.__name__)
    last = node.__name__
graph.add_edge(last, END)
"""


def chain(**bodies: str) -> str:
    """The source of a graph that runs these functions of `state`, one after another."""
    functions = (
        f"\n\ndef {name}(state):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
        for name, body in bodies.items()
    )
    return _HEAD + "".join(functions) + _TAIL.format(", ".join(bodies))


def leaves_mark(name: str) -> str:
    """A line for a node, which adds its process's id to the file `name`."""
    return f'print(os.getpid(), file=open("{name}", "a"), flush=True)'


def marks(path) -> list[int]:
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def wait_until(is_so):
    deadline = time.monotonic() + PATIENCE
    while not (result := is_so()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
