import operator
from typing import Annotated

import till
from pydantic import BaseModel

from graphdebug import START, Message, Model, StateGraph, interrupt


class Sale(BaseModel):
    messages: Annotated[list[Message], operator.add] = []
    row: int = 0


def gate(state):
    interrupt(till.QUESTION)


def book(state):
    return till.book(interrupt("Book it?")["verdict"])


graph = StateGraph(Sale).add_node("gate", gate).add_node("book", book)
graph.add_agent_node("clerk", model=Model(till.MODEL), tools=[till.price, till.pay, till.mail])
graph.add_edge(START, "gate").add_edge("gate", "clerk").add_edge("clerk", "book")
