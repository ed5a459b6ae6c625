"""Small LangGraph graphs, written inside the tests that use them."""

import textwrap

from tests.langgraph_engine.cases import straight

PRELUDE = """\
import asyncio, dataclasses, operator, threading
from typing import Annotated, Any, Literal, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str


def says(word):
    return lambda state: {"log": [word]}


def gate(state):
    return {"log": [interrupt("Go on?")]}


def chain(state=State, /, **nodes):
    builder = StateGraph(state).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes)))

"""


def write_flow(project, source: str, name: str = "flow.py") -> str:
    project.write(name, PRELUDE + textwrap.dedent(source))
    return name


async def answer(session, *values, advance=straight):
    """Give each value to the first interrupt that waits. It returns the state at the end."""
    for value in values:
        await session.answer(session.waiting().id, value)
        await advance(session)
    return session.head.state


async def events_of(session, kind: str) -> list[tuple[str, dict]]:
    stored = await session.history.events(session.branch)
    return [(event.node, event.data) for _, event in stored if event.kind == kind]
