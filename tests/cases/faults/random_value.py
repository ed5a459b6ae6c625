"""A node makes a random ticket number."""

import random
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Ticket(TypedDict, total=False):
    number: str
    verdict: str


def open_ticket(state: Ticket):
    return {"number": f"T-{random.randint(10000, 99999)}"}


def review(state: Ticket):
    return {"verdict": interrupt("Close it?")}


builder = StateGraph(Ticket).add_sequence([open_ticket, review])
graph = builder.add_edge(START, "open_ticket").compile()
