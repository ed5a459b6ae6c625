"""A node pays, and then waits while a file `slow` exists, or raises while `broken` does."""

import os
import time
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Order(TypedDict, total=False):
    result: str


def pay(state: Order):
    with open("ledger.txt", "a") as ledger:
        ledger.write("paid 40\n")
    if os.path.exists("slow"):
        time.sleep(60)
    if os.path.exists("broken"):
        raise KeyError("receipt")
    return {"result": "paid"}


graph = StateGraph(Order).add_node(pay).add_edge(START, "pay")
