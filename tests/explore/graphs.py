"""Small graphs on our own runtime, which starts far sooner than LangGraph."""

import textwrap

PRELUDE = """\
import logging, operator, os, time, uuid
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel

from graphdebug import END, START, Model, StateGraph, interrupt


class State(BaseModel):
    log: Annotated[list, operator.add] = []
    verdict: Any = ""


class Review(BaseModel):
    status: Literal["approved", "rejected"]


# A log is no write, so a node that only logs runs in a re-run too.
ran = logging.Logger("ran")
ran.addHandler(logging.FileHandler(Path(__file__).with_name("ran")))


def says(word):
    def node(state):
        ran.info(word)
        return {"log": [word]}

    return node


def review(state):
    return {"verdict": interrupt("Pay?", response_schema=Review).status}


def chain(**nodes):
    graph = StateGraph(State)
    for before, name in zip([START, *nodes], nodes):
        graph.add_node(name, nodes[name])
        graph.add_edge(before, name)
    return graph


def ending_in(graph, **nodes):
    for name, node in nodes.items():
        graph.add_node(name, node)
        graph.add_edge(name, END)
    return graph

"""

GATE = """
graph = ending_in(chain(draft=says("draft"), review=review), pay=says("pay"), drop=says("drop"))
graph.add_conditional_edges("review", lambda s: s.verdict, {"approved": "pay", "rejected": "drop"})
"""


def write_graph(project, source: str = GATE, name: str = "flow.py") -> str:
    project.write(name, PRELUDE + textwrap.dedent(source))
    return name


def nodes_run(project) -> list[str]:
    ran = project.folder / "ran"
    return ran.read_text().splitlines() if ran.exists() else []
