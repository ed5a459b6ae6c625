"""Makes small graphs, and reads their recorded lines."""

import textwrap

from graphdebug.debugger.lines.origins import assignments_of

_GRAPH = """

from typing import Any
from pydantic import BaseModel
from graphdebug import END, START, StateGraph

class State(BaseModel):
    given: Any = None
    out: Any = None

graph = StateGraph(State)
nodes = {names!r}
for name in nodes:
    graph.add_node(name, globals()[name])
for source, target in zip([START, *nodes], [*nodes, END]):
    graph.add_edge(source, target)
"""


def in_a_row(source, names):
    """A graph that runs these functions of `source`, one after another."""
    return textwrap.dedent(source).lstrip("\n") + _GRAPH.format(names=names)


def one_node(source):
    return in_a_row(source, ["work"])


def runs(found, text):
    """The runs of the lines that start with `text`."""
    return [line for line in found.lines if line.text.startswith(text)]


def changes(line):
    return {change.name: change.value for change in assignments_of(line)}


def variables(line):
    return {note.name: note.value for note in line.variables()}
