"""`graphs.py:order`, on our own runtime."""

import operator
from typing import Annotated

from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt


class Order(BaseModel):
    price: int = 0
    trail: Annotated[list[str], operator.add] = []


order = StateGraph(Order)
order.add_node("audit", lambda _: {"trail": ["audit"]})
order.add_node("check", lambda s: {"trail": [f"check {interrupt('Ship?')} at {s.price}"]})
order.add_node("ship", lambda _: {"trail": ["ship"]})
order.add_edge(START, "check").add_edge("check", "ship")
order.add_conditional_edges("ship", lambda s: "audit" if s.price > 999 else "__end__")
