"""Loads no env file, so it writes sandbox.txt whatever `.env` says of LEDGER."""

import os
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Order(TypedDict, total=False):
    wrote: str


def pay(state: Order):
    name = os.environ.get("LEDGER", "sandbox.txt")
    with open(name, "a") as ledger:
        ledger.write("paid 40\n")
    return {"wrote": name}


graph = StateGraph(Order).add_node(pay).add_edge(START, "pay").compile()

if __name__ == "__main__":
    print(graph.invoke({}))
