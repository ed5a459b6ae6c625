"""Small LangGraph graphs, written inside the tests that use them."""

import textwrap

from tests.langgraph_engine.cases import straight
from tests.support.controllers import stored_events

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


async def answer(controller, *values, advance=straight):
    """Give each value to the first interrupt that waits. It returns the state at the end."""
    for value in values:
        await controller.answer(controller.waiting().id, value)
        await advance(controller)
    return controller.head.state


async def events_of(controller, kind: str) -> list[tuple[str, dict]]:
    events = await stored_events(controller, kind)
    return [(event.pop("node"), event) for event in events]


async def notices_about(controller, word: str) -> list[str]:
    """A slow machine adds notices of its own, about the import."""
    texts = (event["text"] for _, event in await events_of(controller, "notice"))
    return [text for text in texts if word in text]
