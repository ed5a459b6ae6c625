"""Run it with an order's number, to leave a paused thread of that name in service.db."""

import sys
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from till import pay_order


class Order(TypedDict, total=False):
    order: int
    verdict: str
    result: str


def review(state: Order):
    return {"verdict": interrupt({"order": state["order"]})}


def pay(state: Order):
    return {"result": pay_order(state["order"]) if state["verdict"] == "approve" else "declined"}


graph = StateGraph(Order).add_sequence([review, pay]).add_edge(START, "review")

if __name__ == "__main__":
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string("service.db") as saver:
        config = {"configurable": {"thread_id": sys.argv[1]}}
        graph.compile(checkpointer=saver).invoke({"order": int(sys.argv[1])}, config)
