import functools
import operator
from typing import Annotated

import desk
from pydantic import BaseModel

from graphdebug import END, Message, Model, StateGraph, interrupt


class State(BaseModel):
    plan: str = ""
    amount: int = 0
    verdict: str = ""
    highest: Annotated[int, desk.higher] = 0
    tags: Annotated[dict[str, int], desk.merged] = {}
    log: Annotated[list[str], operator.add] = []
    messages: Annotated[list[Message], operator.add] = []


def adapt(function, router=False):
    return functools.wraps(function)(lambda state: function(dict(state)))


graph = StateGraph(State)
graph.add_agent_node("clerk", model=Model(), tools=[desk.look_up])
graph.add_edge("clerk", END)
desk.wire(graph, interrupt, adapt)
