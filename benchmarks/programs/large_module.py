"""100 steps that change a global, beside N MB of data. They name it only if REACHED is set."""

import os
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

ROW_BYTES = 350
CATALOG = [
    {"id": n, "name": f"item {n:08}", "tags": ["new", n % 7]}
    for n in range(int(os.environ["N"]) * 10**6 // ROW_BYTES)
]
ACCOUNT = {"balance": 0}


class State(TypedDict):
    n: int


def work(state):
    ACCOUNT["balance"] += 1
    return {"n": state["n"] + 1}


def work_with_catalog(state):
    return work(state) if CATALOG else {}


graph = StateGraph(State).add_node("work", work_with_catalog if os.getenv("REACHED") else work)
graph.add_edge(START, "work")
graph.add_conditional_edges("work", lambda state: "work" if state["n"] < 100 else END)

if __name__ == "__main__":
    graph.compile().invoke({"n": 0}, {"recursion_limit": 200})
