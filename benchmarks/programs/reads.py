"""One node that makes N small PostgreSQL reads, and times them."""

import os
import time
from typing import TypedDict

import psycopg
from langgraph.graph import START, StateGraph

shop = psycopg.connect(os.environ["PG"], autocommit=True)


class State(TypedDict, total=False):
    started: float
    node: float
    step: float


def read(state):
    started = time.perf_counter()
    for number in range(int(os.environ["N"])):
        shop.execute("SELECT id, name, price FROM items WHERE id = %s", [number]).fetchone()
    return {"started": started, "node": time.perf_counter() - started}


def after(state):
    return {"step": time.perf_counter() - state["started"]}


graph = StateGraph(State).add_sequence([read, after]).add_edge(START, "read").compile()

if __name__ == "__main__":
    import json

    print(json.dumps({"state": graph.invoke({})}))
